package samples

import (
	"context"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

// Cache is the module type of the samples of docs/components.md.
type Cache interface{ Flush() error }

var (
	newLRU func(config.Size) Cache
	fill   func(Cache) error
	none   *framework.Component
)

var (
	caches = framework.NewOne[Cache]("cache", "keeps recent results")
	size   = config.New("cache_lru_size", 64*config.MiB, "bytes to keep").Min(config.KiB)
	lru    = caches.Component("lru", 50, openLRU).Params(size) // name, priority, open
)

func openLRU(_ context.Context, h *framework.Host) (Cache, error) {
	c := newLRU(size.Get(h.Snapshot()))
	h.OnClose(func(context.Context) error { return c.Flush() })
	return c, nil
}

// UseCache opens a runtime and uses its module.
func UseCache(ctx context.Context) error {
	rt, err := framework.Open(ctx, framework.Options{Watch: true}, lru, none)
	if err != nil {
		return err
	}
	defer rt.Close(ctx)
	return caches.Use(rt, fill)
}

// CheckCache tests the component.
func CheckCache(t *testing.T) {
	rt := frameworktest.Open(t, framework.Options{}, map[string]string{"cache": "lru"}, lru, none)
	frameworktest.Set(t, rt, "cache_lru_size", "1MiB")

	frameworktest.Conform(t, nil, func(rt *framework.Runtime) error {
		return caches.Use(rt, fill) // or nil for the function, to open and close only
	}, lru) // then the components that it needs
}
