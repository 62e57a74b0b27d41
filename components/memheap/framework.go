package memheap

import (
	"context"
	"errors"
	"fmt"

	"github.com/mca/mca/components/memheap/internal/region"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Framework selects one allocator and gives its users the Heap. It is fixed,
// because live blocks cannot move to another heap.
var Framework = framework.NewOne[Heap]("memheap", "allocates the symmetric heap").
	Fixed().
	FromEnv("SHMEM_SYMMETRIC_HEAP_ALLOCATOR").
	Params(heapSize, hugePages, useModex, interleaveFactor)

var (
	heapSize = config.New("memheap_base_size", 256*config.MiB,
		"size of the heap, rounded up to a multiple of 2 MiB, and by buddy to a power of two").
		Min(1).Max(16*1024*config.GiB).
		FromEnv("SHMEM_SYMMETRIC_HEAP_SIZE", "SHMEM_SYMMETRIC_SIZE").Level(2).Fixed()

	hugePages = config.New("shmalloc_use_hugepages", int(region.PreferHugePages),
		"pages under the heap: "+pageModes).
		Check(checkPageMode).Level(4).Fixed()

	useModex = config.New("shmalloc_use_modex", true,
		"exchange the keys of all heaps and map those of this host at the first allocation; false asks a rank for its key on first access").
		Level(5).Fixed()

	interleaveFactor = config.New("memheap_mr_interleave_factor", 2,
		"GiB of addresses from one rank's heap to the next as this process maps them; 0 leaves no gaps").
		Min(0).Max(1024).Level(6).Fixed()
)

const pageModes = "0 for normal pages, 1 for huge pages if there are enough, 2 for huge pages or an error, 5 for pages locked in RAM or an error"

func checkPageMode(mode int) error {
	switch region.Mode(mode) {
	case region.NormalPages, region.PreferHugePages, region.RequireHugePages, region.PinnedPages:
		return nil
	}
	return errors.New("use " + pageModes)
}

// NewHeap is for the open function of a component of Framework. It maps a heap
// as the settings say, to be unmapped when the module closes. newAllocator is
// called for each of the two areas, with the least size that the area may have.
//
// NewHeap does not block and is safe for concurrent use. If it fails, nothing
// stays mapped; on systems other than Linux the error wraps framework.ErrUnavailable.
func NewHeap(host *framework.Host, newAllocator func(size int) Allocator) (Heap, error) {
	size, mode := heapSize.Get(host.Snapshot()), region.Mode(hugePages.Get(host.Snapshot()))
	h, err := mapHeap(int(size), mode, newAllocator, host)
	switch {
	case errors.Is(err, region.ErrNeedsLinux):
		return nil, fmt.Errorf("%w: %w", framework.ErrUnavailable, err)
	case err != nil && mode == region.RequireHugePages:
		return nil, fmt.Errorf("shmalloc_use_hugepages = 2 needs huge pages for memheap_base_size = %v; "+
			"reserve more with the sysctl vm.nr_hugepages, raise the container's limit, or use 1 to allow normal pages: %w", size, err)
	case err != nil && mode == region.PinnedPages:
		return nil, fmt.Errorf("shmalloc_use_hugepages = 5 needs memheap_base_size = %v and 2MiB more locked in RAM; "+
			"raise ulimit -l, lower the size, or use 1 to leave the heap unlocked: %w", size, err)
	case err != nil:
		return nil, fmt.Errorf("cannot map memheap_base_size = %v: %w", size, err)
	}
	h.attachAtStart, h.spacing = useModex.Get(host.Snapshot()), interleaveFactor.Get(host.Snapshot())*int(config.GiB)
	host.OnClose(func(context.Context) error { return h.close() })
	return h, nil
}
