// Package buddy is an allocator for memheap, the heap of shared memory. It rounds every block, and
// the heap itself, up to a power of two. It is faster than ptmalloc and wastes more space.
package buddy

import (
	"context"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/framework"
)

// Component is memheap's buddy, with priority 1.
var Component = memheap.Framework.Component("buddy", 1, open).Version("1.0.0").CheckpointReady()

func open(_ context.Context, host *framework.Host) (memheap.Heap, error) {
	return memheap.NewHeap(host, newAllocator)
}
