package main

import (
	"fmt"
	"slices"

	"github.com/mca/mca/framework"
)

// A Store keeps values by key. Its methods are safe for concurrent use, and nobody changes
// a value once it is stored.
type Store interface {
	// Get fails with fs.ErrNotExist for a key that has no value.
	Get(key string) ([]byte, error)
	Put(key string, value []byte) error
	// Delete does nothing for a key that has no value.
	Delete(key string) error
	Keys() ([]string, error)
	// Folders holds the folders that have held these entries. Each store hands them to the next.
	Folders() *folders
}

// The components are stateful: requests wait while the entries move, so no write misses the copy.
// Neither touches any data in a dry run, so the commands may open them beside a running service.
var (
	stores = framework.NewOne[Store]("store", "keeps the entries")
	memory = stores.Component("memory", 50, openMemory).Stateful().DryRunSafe()
	disk   = stores.Component("disk", 10, openDisk).Params(diskFolder).Stateful().DryRunSafe()
)

// takeOver makes next hold just what the store that it replaces holds. That store is only
// read, because it goes on serving if the reload fails.
func takeOver(h *framework.Host, next Store) error {
	previous, ok := stores.Previous(h)
	if !ok {
		return nil
	}
	keys, err := previous.Keys()
	if err != nil {
		return err
	}
	for _, key := range keys {
		value, err := previous.Get(key)
		if err == nil {
			err = next.Put(key, value)
		}
		if err != nil {
			return fmt.Errorf("copying %q: %w", key, err)
		}
	}

	// A folder that served before still has the entries that were deleted since.
	held, err := next.Keys()
	if err != nil {
		return err
	}
	slices.Sort(keys)
	for _, key := range held {
		if _, live := slices.BinarySearch(keys, key); !live {
			if err := next.Delete(key); err != nil {
				return err
			}
		}
	}
	return nil
}
