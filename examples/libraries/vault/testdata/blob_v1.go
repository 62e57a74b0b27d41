// Package blob is the first release of the library, which the test upgrades from.
package blob

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type Store interface {
	Put(name string, data []byte) error
	Get(name string) ([]byte, error)
}

var (
	Storage = framework.NewOne[Store]("storage", "keeps blobs")

	folder  = config.New("storage_fs_folder", "blobs", "where the blobs are")
	maxMB   = config.New("storage_fs_max_mb", 64, "megabytes of the largest blob")
	buffers = config.New("storage_fs_buffers", 4, "buffers for writing")

	fs = Storage.Component("fs", 10, open).Params(folder, maxMB, buffers)
)

func Components() []*framework.Component { return []*framework.Component{fs} }

type store struct {
	folder string
	maxMB  int
}

func open(_ context.Context, h *framework.Host) (Store, error) {
	s := store{folder.Get(h.Snapshot()), maxMB.Get(h.Snapshot())}
	return s, os.MkdirAll(s.folder, 0o700)
}

func (s store) Put(name string, data []byte) error {
	if len(data) > s.maxMB<<20 {
		return fmt.Errorf("%s is larger than %dMiB", name, s.maxMB)
	}
	return os.WriteFile(filepath.Join(s.folder, name), data, 0o600)
}

func (s store) Get(name string) ([]byte, error) { return os.ReadFile(filepath.Join(s.folder, name)) }
