// Package settings holds the Go samples of docs/settings.md, so that they are compiled.
package settings

import (
	"context"

	"github.com/mca/mca/config"
)

var size = config.New("cache_size", 64*config.MiB, "bytes to keep").Min(config.KiB)

// Read opens a store and reads one value.
func Read(ctx context.Context) error {
	store, err := config.Open(ctx, config.Options{Params: []config.Descriptor{size}, Watch: true})
	if err != nil {
		return err
	}
	defer store.Close()
	size.Get(store.Snapshot()) // no lock, no allocation

	return nil
}
