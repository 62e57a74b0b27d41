package samples

import (
	"context"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/framework"
)

// UseHeapAndCache holds the samples of memheap and rcache in docs/memory.md.
func UseHeapAndCache(ctx context.Context, buf []byte, transfer func([]byte) error) error {
	rt, err := framework.Open(ctx, framework.Options{}, ptmalloc.Component, buddy.Component, rb.Component)
	if err != nil {
		return err
	}
	defer rt.Close(ctx)

	err = memheap.Framework.Use(rt, func(heap memheap.Heap) error {
		block, err := heap.Alloc(4096) // a []byte
		if err != nil {
			return err
		}
		copy(block, "hello")
		return heap.Free(block)
	})
	if err != nil {
		return err
	}

	err = rcache.Framework.Use(rt, func(cache rcache.Cache) error {
		registration, err := cache.Register(buf) // pins buf, unless an entry already covers it
		if err != nil {
			return err
		}
		defer registration.Release()
		return transfer(buf)
	})
	return err
}
