// Package blob is a library that keeps named blobs. This is its second release, which has renamed a
// component and a parameter, and removed another parameter.
package blob

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// A Store keeps blobs. Other packages can add their own to [Storage].
type Store interface {
	Put(name string, data []byte) error
	Get(name string) ([]byte, error)
}

// Storage is the framework of stores.
var Storage = framework.NewOne[Store]("storage", "keeps blobs")

var (
	folder  = config.New("storage_disk_folder", "blobs", "where the blobs are")
	maxSize = config.New("storage_disk_max_size", 64*config.MiB, "size of the largest blob").
		DeprecatedAs("storage_disk_max_mb", fromMegabytes)
	buffers = config.Retired("storage_disk_buffers", "the system does the buffering; delete the line")

	disk = Storage.Component("disk", 10, openDisk).Params(folder, maxSize, buffers).Deprecated("fs")
)

// Components returns the library's components, for the program to open.
func Components() []*framework.Component { return []*framework.Component{disk} }

func fromMegabytes(text string) (string, error) {
	if _, err := strconv.ParseUint(text, 10, 32); err != nil {
		return "", fmt.Errorf("want a whole number of megabytes: %w", err)
	}
	return text + "MiB", nil
}

type diskStore struct {
	root    *os.Root
	maxSize config.Size
}

func openDisk(_ context.Context, h *framework.Host) (Store, error) {
	if h.DryRun() {
		return diskStore{}, nil
	}
	path := folder.Get(h.Snapshot())
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	h.OnClose(func(context.Context) error { return root.Close() })
	return diskStore{root, maxSize.Get(h.Snapshot())}, nil
}

func (d diskStore) Put(name string, data []byte) error {
	if config.Size(len(data)) > d.maxSize {
		return fmt.Errorf("%s is larger than %v", name, d.maxSize)
	}
	return d.root.WriteFile(name, data, 0o600)
}

func (d diskStore) Get(name string) ([]byte, error) { return d.root.ReadFile(name) }
