package samples

import (
	"context"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/framework"
)

// Count is the sample of arrays in docs/memory.md.
func Count(ctx context.Context, j *job.Job, show func([]int64)) error {
	counts, err := job.Alloc[int64](ctx, j, 100) // on every rank
	if err != nil {
		return err
	}
	if _, err := job.Add(counts, 0, 42, 1); err != nil { // rank 0's element 42
		return err
	}
	if err := j.Barrier(ctx); err != nil {
		return err
	}
	mine, err := counts.Local() // an []int64
	if err != nil {
		return err
	}
	show(mine)
	return counts.Free(ctx) // on every rank
}

// UseHeapAndCache holds the page's other samples.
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
