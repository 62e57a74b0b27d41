package rcache_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func Example() {
	ctx := context.Background()
	settings := config.Values(map[string]string{"rcache_rb_mru_len": "16"})
	rt, err := framework.Open(ctx, framework.Options{Sources: []config.Source{settings}}, rb.Component)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = rt.Close(ctx) }()

	buf := make([]byte, 16<<10)
	err = rcache.Framework.Use(rt, func(cache rcache.Cache) error {
		for range 100 {
			registration, err := cache.Register(buf)
			if err != nil {
				return err
			}
			registration.Release()
		}
		stats := cache.Stats()
		fmt.Println(stats.Misses, "miss,", stats.Hits, "hits")
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output: 1 miss, 99 hits
}
