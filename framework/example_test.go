package framework_test

import (
	"context"
	"fmt"
	"log"
	"maps"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type Cache interface{ Capacity() config.Size }

type lruCache struct{ capacity config.Size }

func (c *lruCache) Capacity() config.Size { return c.capacity }

func (c *lruCache) Flush() error {
	fmt.Println("flushed")
	return nil
}

type noCache struct{}

func (noCache) Capacity() config.Size { return 0 }

var (
	caches = framework.NewOne[Cache]("cache", "keeps recent results")
	size   = config.New("cache_lru_size", 64*config.MiB, "bytes to keep").Min(config.KiB)
	lru    = caches.Component("lru", 50, openLRU).Params(size)
	none   = caches.Component("none", 0, func(context.Context, *framework.Host) (Cache, error) { return noCache{}, nil })
)

func openLRU(_ context.Context, h *framework.Host) (Cache, error) {
	c := &lruCache{size.Get(h.Snapshot())}
	h.OnClose(func(context.Context) error { return c.Flush() })
	return c, nil
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	rt, err := framework.Open(ctx, framework.Options{Watch: true}, lru, none)
	must(err)
	defer rt.Close(ctx)

	must(caches.Use(rt, func(c Cache) error {
		fmt.Println(int64(c.Capacity()/config.MiB), "MiB")
		return nil
	}))
	must(rt.Reload(ctx))
	// Output:
	// 64 MiB
	// flushed
}

func ExampleRuntime_Components() {
	ctx := context.Background()
	env := config.Env("OMPI_MCA_", []string{"OMPI_MCA_cache=^lru"})
	rt, err := framework.Open(ctx, framework.Options{Sources: []config.Source{env}}, lru, none)
	must(err)
	defer rt.Close(ctx)

	for _, status := range rt.Components() {
		fmt.Println(status.Component, status.State)
	}
	// Output:
	// lru excluded
	// none selected
}

func ExampleComponent_Needs() {
	pages := framework.NewMany[string]("page", "renders pages")
	home := pages.Component("home", 1, func(_ context.Context, h *framework.Host) (string, error) {
		c, err := caches.From(h)
		return fmt.Sprintf("home over %T", c), err
	}).Needs(caches)

	ctx := context.Background()
	rt, err := framework.Open(ctx, framework.Options{Sources: []config.Source{}}, home, lru, none)
	must(err)
	defer rt.Close(ctx)

	must(rt.Set(ctx, "cache", "none")) // reopens home too
	must(pages.Use(rt, func(all []string) error {
		fmt.Println(all)
		return nil
	}))
	// Output:
	// flushed
	// [home over framework_test.noCache]
}

func ExampleOne_Previous() {
	stores := framework.NewOne[map[string]int]("store", "keeps counts")
	open := func(_ context.Context, h *framework.Host) (map[string]int, error) {
		counts := map[string]int{}
		if old, ok := stores.Previous(h); ok {
			maps.Copy(counts, old)
		}
		return counts, nil
	}

	ctx := context.Background()
	rt, err := framework.Open(ctx, framework.Options{Sources: []config.Source{}},
		stores.Component("red", 2, open).Stateful(), stores.Component("blue", 1, open).Stateful())
	must(err)
	defer rt.Close(ctx)

	visit := func(counts map[string]int) error {
		counts["visits"]++
		fmt.Println(counts)
		return nil
	}
	must(stores.Use(rt, visit))
	must(rt.Set(ctx, "store", "blue"))
	must(stores.Use(rt, visit))
	// Output:
	// map[visits:1]
	// map[visits:2]
}
