package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2/maybe"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var diskFolder = config.New("store_disk_folder", "data", "folder with a file for each entry").
	Check(func(folder string) error {
		if folder == "" {
			return errors.New("want the path of a folder")
		}
		return nil
	})

const entrySuffix = ".entry"

type diskStore struct {
	folder  string
	folders *folders
	mu      sync.RWMutex // on Windows a file is not replaced in one step
}

func openDisk(_ context.Context, h *framework.Host) (Store, error) {
	folder, err := filepath.Abs(diskFolder.Get(h.Snapshot()))
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", diskFolder.Name(), err)
	}
	s := &diskStore{folder: folder, folders: foldersSoFar(h)}
	// The mounted commands may run beside the service, so a swap in one must not overwrite its folder.
	if h.DryRun() {
		return s, nil
	}
	if !s.folders.has(folder) {
		if err := s.claimFolder(h); err != nil {
			return nil, err
		}
	}
	return s, takeOver(h, s)
}

// claimFolder locks a folder that this run has not used yet.
func (s *diskStore) claimFolder(h *framework.Host) error {
	lock, err := lockFolder(s.folder)
	if err != nil {
		return err
	}
	// A swap overwrites the folder's entries, which is right only if they are an older state of ours.
	keys, err := s.Keys()
	if _, swapping := stores.Previous(h); swapping && len(keys) > 0 {
		err = fmt.Errorf("%q holds the entries of another run; restart to serve those, or change %s", s.folder, diskFolder.Name())
	}
	if err != nil {
		return errors.Join(err, lock.Unlock())
	}
	s.folders.add(s.folder, lock)
	return nil
}

// path spells the key in hex, so that no key can leave the folder, name a device or meet
// another that differs only in case.
func (s *diskStore) path(key string) string {
	return filepath.Join(s.folder, hex.EncodeToString([]byte(key))+entrySuffix)
}

func (s *diskStore) Folders() *folders { return s.folders }

func (s *diskStore) Get(key string) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return os.ReadFile(s.path(key))
}

func (s *diskStore) Put(key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maybe.WriteFile(s.path(key), value, 0o600)
}

func (s *diskStore) Delete(key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Remove(s.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *diskStore) Keys() ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	files, err := os.ReadDir(s.folder)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, file := range files {
		name, isEntry := strings.CutSuffix(file.Name(), entrySuffix)
		if key, err := hex.DecodeString(name); isEntry && err == nil {
			keys = append(keys, string(key))
		}
	}
	return keys, nil
}
