// Package ptmalloc is memheap's default component: a best-fit allocator that
// rounds blocks up to 8 bytes and merges free neighbours.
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
