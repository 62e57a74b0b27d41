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

	"github.com/mca/mca/components/crcp"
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

func rankFileName(rank int) string { return "rank-" + strconv.Itoa(rank) }

func (f folder) rankFile(checkpoint string, rank int) string {
	return f.path(checkpoint, rankFileName(rank))
}

// isCheckpoint catches a user who names the checkpoint to resume from, and would get a fresh start.
// It may be half copied, so its name or any one of its files gives it away.
func (f folder) isCheckpoint() bool {
	items, _ := os.ReadDir(string(f)) // list reports the error
	if slices.ContainsFunc(items, func(item os.DirEntry) bool { return committedName.MatchString(item.Name()) }) {
		return false
	}
	target, _ := filepath.EvalSymlinks(string(f)) // the folder need not exist
	name := filepath.Base(cmp.Or(target, string(f)))
	return committedName.MatchString(name) || temporaryName.MatchString(name) || hasCheckpointFile(string(f), items)
}

// temporaryFor is new each time, so that a dying rank of an earlier job cannot write into it.
func temporaryFor(name string) string { return name + "." + rand.Text()[:16] + ".tmp" }

// An entry is a committed checkpoint.
type entry struct {
	Name string
	// Ranks is from its manifest, or else Damage says why not.
	Ranks    []fileSum
	Damage   string
	number   int64
	settings map[string]string
}

// list returns the committed checkpoints, newest first. It fails for one that is not this job's to use or remove.
func (f folder) list(program string) ([]entry, error) {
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
		m, err := readManifest(f.path(e.Name, manifestName))
		e.Ranks, e.settings = m.Ranks, m.Settings
		switch {
		case isDamage(err):
			e.Damage = err.Error()
		case err != nil:
			return nil, err
		case m.Program != "" && m.Program != program:
			return nil, fmt.Errorf("%q is from the program %q, and this is %q; use another folder, or to resume from it all the same, set %s = %[2]q",
				f.path(e.Name), m.Program, program, crcp.Program.Name())
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.number, a.number) })
	return entries, nil
}

// newestNumber returns 0 for no entries.
func newestNumber(entries []entry) int64 {
	if len(entries) == 0 {
		return 0
	}
	return entries[0].number
}

// A draft is a checkpoint that is being written.
type draft struct {
	Name, Temporary string
	Older           []entry
	Keep            int
	number          int64
}

func (f folder) newDraft(older []entry, keep int) (draft, error) {
	number := newestNumber(older) + 1
	name := fmt.Sprintf("mca-checkpoint-%08d", number)
	if !committedName.MatchString(name) {
		return draft{}, fmt.Errorf("no number is left after %q", f.path(older[0].Name))
	}
	return draft{Name: name, Temporary: temporaryFor(name), Older: older, Keep: keep, number: number}, nil
}

// commit puts the manifest in place together with the files. A checkpoint that lacks its manifest
// has thus lost it, and is never mistaken for one that was not finished.
func (f folder) commit(d draft, m manifest, sync func(folder string) error) error {
	if err := writeManifest(f.path(d.Temporary, manifestName), m); err != nil {
		return err
	}
	if err := sync(f.path(d.Temporary)); err != nil {
		return err
	}
	if err := os.Rename(f.path(d.Temporary), f.path(d.Name)); err != nil {
		return err
	}
	if err := sync(string(f)); err != nil {
		// The program hears that it has not saved, so a later run must not resume from here.
		return errors.Join(err, os.Rename(f.path(d.Name), f.path(d.Temporary)))
	}
	return nil
}

// expectedPrefix returns how a file of ours with that name begins, or nothing for what cannot be ours.
func expectedPrefix(item os.DirEntry) string {
	switch {
	case !item.Type().IsRegular():
		return ""
	case item.Name() == manifestName:
		return manifestPrefix
	case rankName.MatchString(item.Name()):
		return rankPrefix
	}
	return ""
}

// hasCheckpointFile reports whether an item of a folder is a checkpoint's file, even one that is cut short.
func hasCheckpointFile(path string, items []os.DirEntry) bool {
	return slices.ContainsFunc(items, func(item os.DirEntry) bool {
		prefix := expectedPrefix(item)
		if prefix == "" {
			return false
		}
		start, err := readStart(filepath.Join(path, item.Name()), int64(len(prefix)))
		return err == nil && strings.HasPrefix(prefix, string(start))
	})
}
