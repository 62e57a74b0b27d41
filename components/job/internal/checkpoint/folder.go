package checkpoint

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const manifestName = "manifest"

var (
	// A number has one spelling, and fits an int64.
	committedName = regexp.MustCompile(`^mca-checkpoint-(\d{8}|[1-9]\d{8,17})$`)
	temporaryName = regexp.MustCompile(`^mca-checkpoint-\d{8,18}\.[A-Z2-7]{16}\.tmp$`)
	rankName      = regexp.MustCompile(`^rank-(0|[1-9]\d*)$`)
)

// A folder is the absolute path under which checkpoints lie. Only rank 0 changes what is directly in it.
type folder string

func (f folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f folder) rankFile(checkpoint string, rank int) string {
	return f.path(checkpoint, "rank-"+strconv.Itoa(rank))
}

// isCheckpoint catches a user who names the checkpoint to resume from, and would get a fresh start.
func (f folder) isCheckpoint() bool {
	start, _ := readStart(f.path(manifestName), int64(len(manifestWords)))
	return string(start) == manifestWords
}

// temporaryFor is new each time, so that a dying rank of an earlier job cannot write into it.
func temporaryFor(name string) string { return name + "." + rand.Text()[:16] + ".tmp" }

// An entry is a committed checkpoint.
type entry struct {
	Name string
	// Ranks is from its manifest, or else Damage says why not.
	Ranks  []seal
	Damage string
	number int64
}

// list returns the committed checkpoints, newest first. It fails for one that is not this job's to use or remove.
func (f folder) list(ranks int) ([]entry, error) {
	found, err := os.ReadDir(string(f))
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, item := range found {
		match := committedName.FindStringSubmatch(item.Name())
		if match == nil {
			continue
		}
		e := entry{Name: item.Name()}
		e.number, _ = strconv.ParseInt(match[1], 10, 64)
		switch e.Ranks, err = readManifest(f.path(e.Name, manifestName)); {
		case errors.Is(err, errNewer):
			return nil, err
		case err != nil:
			e.Damage = err.Error()
		case len(e.Ranks) != ranks:
			return nil, fmt.Errorf("%q is from a job of size %d, and this job has size %d", f.path(e.Name), len(e.Ranks), ranks)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.number, a.number) })
	return entries, nil
}

// A draft is a checkpoint that is being written.
type draft struct {
	Name, Temporary string
	Older           []entry
	Keep            int
}

func (f folder) begin(older []entry, keep int) (draft, error) {
	var newest int64
	if len(older) > 0 {
		newest = older[0].number
	}
	name := fmt.Sprintf("mca-checkpoint-%08d", newest+1)
	if !committedName.MatchString(name) {
		return draft{}, fmt.Errorf("no number is left after %q", f.path(older[0].Name))
	}
	d := draft{Name: name, Temporary: temporaryFor(name), Older: older, Keep: keep}
	return d, os.Mkdir(f.path(d.Temporary), 0o777)
}

// commit puts the manifest in place together with the files. A checkpoint that lacks its manifest
// has thus lost it, and is never mistaken for one that was not finished.
func (f folder) commit(d draft, ranks []seal) error {
	if err := writeManifest(f.path(d.Temporary, manifestName), ranks); err != nil {
		return err
	}
	if err := syncFolder(f.path(d.Temporary)); err != nil {
		return err
	}
	if err := os.Rename(f.path(d.Temporary), f.path(d.Name)); err != nil {
		return err
	}
	return syncFolder(string(f))
}

// retire makes a leftover of a checkpoint in one step, unless it holds anything that we did not write.
func (f folder) retire(name string) error {
	if info, err := os.Lstat(f.path(name)); err != nil || !info.IsDir() {
		return err
	}
	items, err := os.ReadDir(f.path(name))
	if err != nil {
		return err
	}
	for _, item := range items {
		magic := magicOf(item)
		if magic == "" {
			return nil
		}
		if start, err := readStart(f.path(name, item.Name()), int64(len(magic))); err != nil || !strings.HasPrefix(magic, string(start)) {
			return err
		}
	}
	return os.Rename(f.path(name), f.path(temporaryFor(name)))
}

// magicOf returns how a file of ours with that name begins, or nothing for what cannot be ours.
func magicOf(item os.DirEntry) string {
	switch {
	case !item.Type().IsRegular():
		return ""
	case item.Name() == manifestName:
		return manifestMagic
	case rankName.MatchString(item.Name()):
		return rankMagic
	}
	return ""
}

// sweep removes the leftovers: retired checkpoints, and those that were never committed.
func (f folder) sweep() error {
	found, err := os.ReadDir(string(f))
	for _, item := range found {
		if item.IsDir() && temporaryName.MatchString(item.Name()) {
			err = errors.Join(err, removeOurs(f.path(item.Name())))
		}
	}
	return err
}

func removeOurs(leftover string) error {
	items, err := os.ReadDir(leftover)
	foreign := false
	for _, item := range items {
		if magicOf(item) == "" {
			foreign = true
		} else {
			err = errors.Join(err, os.Remove(filepath.Join(leftover, item.Name())))
		}
	}
	if err != nil || foreign {
		return err
	}
	return os.Remove(leftover)
}
