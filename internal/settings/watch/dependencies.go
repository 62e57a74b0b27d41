package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// role is what a place is to a target.
type role int

const (
	unrelated role = iota
	onPath         // a folder or link on the way
	content        // a file that is read, or the place where it is missing
)

// dependencies holds every place at which a change can alter what a target holds.
type dependencies struct {
	places    map[place]role
	changedAt map[place]time.Time
	folder    watchID // a Dir target's own folder
	// noEvents says why changes may come without an event.
	noEvents error
	// noWriteEvents is set where a folder that holds content reports no writes.
	noWriteEvents bool
}

func (d dependencies) roleOf(at place) role {
	if at.watch == d.folder && at.name != "" && !skipped(at.name) {
		return content
	}
	return d.places[at]
}

func (d dependencies) holdsContent(at place) bool { return d.roleOf(at) == content }

// A pathWatcher collects dependencies. It watches each folder before it looks inside,
// so that no change falls between the look and the watch.
type pathWatcher struct {
	dependencies
	watches *watchSet
	added   map[request]watchID
}

type request struct {
	path   string
	detail detail
}

// watchTarget watches the places that a target depends on, and returns them.
func watchTarget(watches *watchSet, target Target) dependencies {
	w := pathWatcher{dependencies{places: map[place]role{}, changedAt: map[place]time.Time{}}, watches, map[request]watchID{}}
	end, info := w.follow(".", target.Path, !target.Dir)
	switch {
	case info == nil:
	case !target.Dir && info.Mode().IsRegular():
		// The file itself reports writes through a hard link or from outside a bind mount.
		w.places[place{watch: w.watch(end, writes)}] = content
	case target.Dir && info.IsDir():
		w.folder = w.watch(end, writes)
		w.follow(end, dataLink, false)
		found, _ := members(end, target.Pattern) // reading the target reports the failure
		for name, m := range found {
			if m.link || m.path != rawJoin(end, name) {
				w.follow(".", m.path, true)
			}
		}
	}
	return w.dependencies
}

// follow returns the link-free path that path leads to from folder, and nil if nothing is there.
func (w *pathWatcher) follow(folder, path string, toFile bool) (string, fs.FileInfo) {
	end, info, _ := followPath(folder, path, func(folder, name string, last bool) (fs.FileInfo, error) {
		wanted, holdsContent := names, toFile && last
		if holdsContent {
			wanted = writes
		}
		at := place{w.watch(folder, wanted), name}
		info, err := os.Lstat(filepath.Join(folder, name))
		if holdsContent && (err != nil || info.Mode().IsRegular()) {
			w.places[at] = content
		} else {
			w.places[at] = max(w.places[at], onPath)
		}
		if err == nil {
			w.changedAt[at] = changeTime(info)
		}
		return info, err
	})
	return end, info
}

func (w *pathWatcher) watch(path string, wanted detail) watchID {
	if id, ok := w.added[request{path, wanted}]; ok {
		return id
	}
	id, got, err := w.watches.add(path, wanted)
	w.added[request{path, wanted}] = id
	if id != 0 {
		w.places[place{watch: id}] = onPath
	}
	w.noWriteEvents = w.noWriteEvents || wanted == writes && got != writes
	switch {
	case errors.Is(withoutPath(err), fs.ErrNotExist): // the parent reports its return
	case errors.Is(err, fs.ErrPermission) && wanted == names: // common for ancestors, which rarely change
	case err != nil:
		w.noEvents = err
	case wanted == writes:
		if kind := sharedFileSystem(path); kind != "" {
			w.noEvents = fmt.Errorf("%s: %w", kind, errShared)
		}
	}
	return id
}

var errShared = errors.New("a shared file system reports no changes made elsewhere")
