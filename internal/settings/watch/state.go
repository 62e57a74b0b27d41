package watch

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"
)

// targetState tells versions of a target apart without reading it.
type targetState struct {
	files map[string]fileState // a plain file is under ""
	err   error
}

type fileState struct {
	path string
	info fs.FileInfo // nil with err
	err  error
}

func stateOf(target Target) targetState {
	if !target.Dir {
		info, err := os.Stat(target.Path)
		if err != nil {
			return targetState{err: withoutPath(err)}
		}
		return targetState{files: map[string]fileState{"": {path: target.Path, info: info}}}
	}
	found, err := members(target.Path, target.Pattern)
	if err != nil {
		return targetState{err: withoutPath(err)}
	}
	files := make(map[string]fileState, len(found))
	for name, m := range found {
		if info, err := os.Stat(m.path); err != nil || !info.IsDir() {
			files[name] = fileState{m.path, info, withoutPath(err)}
		}
	}
	return targetState{files: files}
}

func (s targetState) missing() bool { return errors.Is(s.err, fs.ErrNotExist) }

func (s targetState) equal(other targetState) bool { return s.matches(other, sameVersion) }

func (s targetState) matches(other targetState, same func(a, b fs.FileInfo) bool) bool {
	return sameError(s.err, other.err) && maps.EqualFunc(s.files, other.files, func(a, b fileState) bool {
		return sameError(a.err, b.err) && (a.err != nil || same(a.info, b.info))
	})
}

// emptied reports whether a file is gone or empty that was not so in old, as happens in the middle of many saves.
func (s targetState) emptied(old targetState) bool {
	for name := range old.files {
		if s.files[name].info == nil {
			return true
		}
	}
	for name, file := range s.files {
		if was := old.files[name]; file.empty() && !was.empty() {
			return true
		}
	}
	return false
}

func (f fileState) regular() bool { return f.info != nil && f.info.Mode().IsRegular() }

func (f fileState) empty() bool { return f.regular() && f.info.Size() == 0 }

// recentlyModified reports whether a file could change again and keep its time, on a file system with a coarse clock.
func (s targetState) recentlyModified() bool {
	const coarsestTick = 2 * time.Second
	for _, file := range s.files {
		if file.regular() && time.Since(file.info.ModTime()).Abs() < coarsestTick {
			return true
		}
	}
	return false
}

// lastChangeWasWrite reports whether a write was the last thing done to the newest file.
// A write gives both of a file's times one value, and setting its modification time does not.
func (s targetState) lastChangeWasWrite() bool {
	var newest fs.FileInfo
	for _, file := range s.files {
		if file.regular() && (newest == nil || changeTime(file.info).After(changeTime(newest))) {
			newest = file.info
		}
	}
	return newest != nil && newest.ModTime().Equal(changeTime(newest))
}

func (s targetState) changedAfter(moment time.Time) bool {
	for _, file := range s.files {
		if file.regular() && changeTime(file.info).After(moment) {
			return true
		}
	}
	return false
}

func sameVersion(a, b fs.FileInfo) bool {
	if !os.SameFile(a, b) || a.Mode() != b.Mode() {
		return false
	}
	// The times of a pipe or a device move with its use.
	return !a.Mode().IsRegular() ||
		a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && changeTime(a).Equal(changeTime(b))
}

func sameError(a, b error) bool {
	return (a == nil) == (b == nil) && (a == nil || a.Error() == b.Error())
}
