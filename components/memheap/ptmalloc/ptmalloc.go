// Package ptmalloc is the default allocator of memheap, the heap of shared memory. It gives each block,
// rounded up to 8 bytes, the free range that fits best, and merges free neighbours. It has the name of
// Open MPI's component for the same job.
package ptmalloc

import (
	"context"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/framework"
)

// Component is memheap's ptmalloc, with priority 100.
var Component = memheap.Framework.Component("ptmalloc", 100, open).Version("1.0.0").CheckpointReady()

func open(_ context.Context, host *framework.Host) (memheap.Heap, error) {
	return memheap.NewHeap(host, newAllocator)
}
