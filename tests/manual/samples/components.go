package samples

import (
	"context"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

// Cache is the module type of the samples of docs/components.md.
type Cache interface {
	Flush() error
	CopyFrom(Cache)
}

var (
	newLRU func(config.Size) Cache
	fill   func(Cache) error
	none   *framework.Component
)

var (
	caches = framework.NewOne[Cache]("cache", "keeps recent results").Synonym("cache_backend")
	size   = config.New("cache_lru_size", 64*config.MiB, "bytes to keep").Min(config.KiB)
	lru    = caches.Component("lru", 50, openLRU).Params(size).Stateful()
)

func openLRU(_ context.Context, h *framework.Host) (Cache, error) {
	c := newLRU(size.Get(h.Snapshot()))
	h.OnClose(func(context.Context) error { return c.Flush() })
	if old, ok := caches.Previous(h); ok {
		c.CopyFrom(old)
	}
	return c, nil
}

type site struct{ cache Cache }

var (
	sites = framework.NewOne[*site]("site", "renders the pages")
	home  = sites.Component("home", 50, openHome).Needs(caches)
)

func openHome(_ context.Context, h *framework.Host) (*site, error) {
	cache, err := caches.From(h)
	return &site{cache}, err
}

// CheckCache tests the component.
func CheckCache(t *testing.T) {
	rt := frameworktest.Open(t, framework.Options{}, map[string]string{"cache": "lru"}, lru, none, home)
	frameworktest.Set(t, rt, "cache_lru_size", "1MiB")

	frameworktest.Conform(t, nil, func(rt *framework.Runtime) error {
		return caches.Use(rt, fill) // or nil for the function, to open and close only
	}, lru) // then the components that it needs
}
