package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// role is what a place is to a target.
type role int

const (
	unrelated role = iota
	step           // a folder or link on the way
	content        // a file that is read, or the place where it is missing
)

// trail is every place at which a change can alter what a target holds.
type trail struct {
	places    map[place]role
	changedAt map[place]time.Time
	folder    watchID // a Dir target's own folder
	// deaf says why changes may come without an event.
	deaf error
	// partial is set where a folder that holds content reports no writes.
	partial bool
}

func (t trail) roleOf(at place) role {
	if at.watch == t.folder && at.name != "" && !skipped(at.name) {
		return content
	}
	return t.places[at]
}

func (t trail) holdsContent(at place) bool { return t.roleOf(at) == content }

// tracer resolves paths as the kernel does. It watches each folder before it looks inside,
// so that no change falls between the look and the watch.
type tracer struct {
	trail
	watches *watchSet
	added   map[request]watchID
}

type request struct {
	path   string
	detail detail
}

func trace(watches *watchSet, target Target) trail {
	t := tracer{trail{places: map[place]role{}, changedAt: map[place]time.Time{}}, watches, map[request]watchID{}}
	end, info := t.follow(".", target.Path, !target.Dir)
	switch {
	case info == nil:
	case !target.Dir && info.Mode().IsRegular():
		// The file itself reports writes through a hard link or from outside a bind mount.
		t.places[place{watch: t.watch(end, writes)}] = content
	case target.Dir && info.IsDir():
		t.folder = t.watch(end, writes)
		t.follow(end, dataLink, false)
		found, _ := members(end) // reading the target reports the failure
		for name, m := range found {
			if m.link || m.path != inside(end, name) {
				t.follow(".", m.path, true)
			}
		}
	}
	return t.trail
}

// follow returns the link-free path that path leads to from folder, and nil if nothing is there.
func (t *tracer) follow(folder, path string, toFile bool) (string, fs.FileInfo) {
	folder, rest := split(folder, path)
	for links := 0; len(rest) > 0; {
		name := rest[0]
		rest = rest[1:]
		next := filepath.Join(folder, name)
		wanted, last := names, toFile && len(rest) == 0
		if last {
			wanted = writes
		}
		at := place{t.watch(folder, wanted), name}
		info, err := os.Lstat(next)
		if last && (err != nil || info.Mode().IsRegular()) {
			t.places[at] = content
		} else {
			t.places[at] = max(t.places[at], step)
		}
		if err != nil {
			return "", nil
		}
		t.changedAt[at] = changeTime(info)
		if info.Mode()&fs.ModeSymlink == 0 {
			folder = next
			continue
		}
		to, err := os.Readlink(next)
		if links++; err != nil || links > maxLinks {
			return "", nil
		}
		var first []string
		folder, first = split(folder, to)
		rest = append(first, rest...)
	}
	info, _ := os.Lstat(folder)
	return folder, info
}

// split returns the folder at which a path starts, and its parts.
func split(folder, path string) (string, []string) {
	volume := filepath.VolumeName(path)
	path = filepath.ToSlash(path[len(volume):])
	if strings.HasPrefix(path, "/") {
		folder = volume + string(filepath.Separator)
	}
	return folder, strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func (t *tracer) watch(path string, wanted detail) watchID {
	if id, ok := t.added[request{path, wanted}]; ok {
		return id
	}
	id, got, err := t.watches.add(path, wanted)
	t.added[request{path, wanted}] = id
	if id != 0 {
		t.places[place{watch: id}] = step
	}
	t.partial = t.partial || wanted == writes && got != writes
	switch {
	case errors.Is(withoutPath(err), fs.ErrNotExist): // the parent reports its return
	case errors.Is(err, fs.ErrPermission) && wanted == names: // common for ancestors, which rarely change
	case err != nil:
		t.deaf = err
	case wanted == writes:
		if kind := sharedFileSystem(path); kind != "" {
			t.deaf = fmt.Errorf("%s: %w", kind, errShared)
		}
	}
	return id
}

var errShared = errors.New("a shared file system reports no changes made elsewhere")
