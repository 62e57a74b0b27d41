package frameworktest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// descriptors holds what each of the process's descriptors refers to, by its path in /dev/fd.
type descriptors map[string]os.FileInfo

func openDescriptors() (descriptors, error) {
	if runtime.GOOS == "windows" {
		return nil, nil
	}
	// Go's poller takes descriptors for good at its first use, which must not count against a component.
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(r.Close(), w.Close()); err != nil {
		return nil, err
	}
	paths, err := filepath.Glob("/dev/fd/*")
	if err != nil || len(paths) == 0 {
		return nil, errors.New("/dev/fd lists none")
	}
	open := descriptors{}
	for _, path := range paths {
		if file, err := os.Stat(path); err == nil { // the listing's own descriptor is gone by now
			open[path] = file
		}
	}
	return open, nil
}

// findNew returns an error for each descriptor that has been opened since, and is still open.
func (before descriptors) findNew() error {
	now, err := openDescriptors()
	errs := []error{err}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if old, held := before[path]; !held || !os.SameFile(old, now[path]) {
			target, _ := os.Readlink(path) // only Linux says
			errs = append(errs, fmt.Errorf("descriptor %s is still open: %s %s", filepath.Base(path), now[path].Mode(), target))
		}
	}
	return errors.Join(errs...)
}
