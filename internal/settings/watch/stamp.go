package watch

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"
)

// stamp tells versions of a target apart without reading it.
type stamp struct {
	files map[string]fileStamp // a plain file is under ""
	err   error
}

type fileStamp struct {
	path string
	info fs.FileInfo // nil with err
	err  error
}

func stampOf(target Target) stamp {
	if !target.Dir {
		info, err := os.Stat(target.Path)
		if err != nil {
			return stamp{err: withoutPath(err)}
		}
		return stamp{files: map[string]fileStamp{"": {path: target.Path, info: info}}}
	}
	found, err := members(target.Path)
	if err != nil {
		return stamp{err: withoutPath(err)}
	}
	files := make(map[string]fileStamp, len(found))
	for name, m := range found {
		if info, err := os.Stat(m.path); err != nil || !info.IsDir() {
			files[name] = fileStamp{m.path, info, withoutPath(err)}
		}
	}
	return stamp{files: files}
}

func (s stamp) missing() bool { return errors.Is(s.err, fs.ErrNotExist) }

func (s stamp) equal(other stamp) bool { return s.matches(other, sameVersion) }

func (s stamp) matches(other stamp, same func(a, b fs.FileInfo) bool) bool {
	return sameError(s.err, other.err) && maps.EqualFunc(s.files, other.files, func(a, b fileStamp) bool {
		return sameError(a.err, b.err) && (a.err != nil || same(a.info, b.info))
	})
}

// hollow reports whether a file is gone or empty that was not so in old, as happens in the middle of many saves.
func (s stamp) hollow(old stamp) bool {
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

func (f fileStamp) regular() bool { return f.info != nil && f.info.Mode().IsRegular() }

func (f fileStamp) empty() bool { return f.regular() && f.info.Size() == 0 }

// young reports whether a file could change again and keep its time, on a file system with a coarse clock.
func (s stamp) young() bool {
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
func (s stamp) lastChangeWasWrite() bool {
	var newest fs.FileInfo
	for _, file := range s.files {
		if file.regular() && (newest == nil || changeTime(file.info).After(changeTime(newest))) {
			newest = file.info
		}
	}
	return newest != nil && newest.ModTime().Equal(changeTime(newest))
}

func (s stamp) changedAfter(moment time.Time) bool {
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
