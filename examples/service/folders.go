package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/mca/mca/framework"
)

// folders holds a lock on each folder that this run has used. A lock stays while another store
// serves, because a swap back overwrites the folder with the entries of this run.
type folders struct {
	mu     sync.Mutex
	locks  map[string]*flock.Flock // by folder
	stores int                     // how many are open; the last one to close unlocks
}

// foldersSoFar returns the folders of the store that is being replaced, or none at the start.
func foldersSoFar(h *framework.Host) *folders {
	f := &folders{locks: map[string]*flock.Flock{}}
	if previous, ok := stores.Previous(h); ok {
		f = previous.Folders()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stores++
	h.OnClose(f.release)
	return f
}

func (f *folders) release(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stores--
	if f.stores > 0 {
		return nil
	}
	var errs []error
	for _, lock := range f.locks {
		errs = append(errs, lock.Unlock())
	}
	return errors.Join(errs...)
}

func (f *folders) has(folder string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.locks[folder] != nil
}

func (f *folders) add(folder string, lock *flock.Flock) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.locks[folder] = lock
}

// lockFolder fails at once if another copy of the service has the folder.
func lockFolder(folder string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(folder, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another copy of the service uses %q; stop it, or change %s", folder, diskFolder.Name())
	}
	return lock, nil
}
