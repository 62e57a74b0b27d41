package buddy

import (
	"math/bits"

	"github.com/google/btree"

	"github.com/mca/mca/components/memheap"
)

const (
	minOrder   = 3
	treeDegree = 16
)

// allocator manages blocks of 1<<order bytes, each at a multiple of its size.
// A block's buddy is the other half of the block of the next order.
type allocator struct {
	maxOrder int
	free     []*btree.BTreeG[int] // offsets of the free blocks, by order
	live     map[int]int          // order of each allocated block, by offset
}

// newAllocator rounds size up to a power of two.
func newAllocator(size int) memheap.Allocator {
	a := &allocator{maxOrder: orderOf(size), live: map[int]int{}}
	for range a.maxOrder + 1 {
		a.free = append(a.free, btree.NewOrderedG[int](treeDegree))
	}
	a.free[a.maxOrder].ReplaceOrInsert(0)
	return a
}

func orderOf(size int) int { return max(minOrder, bits.Len(uint(size-1))) }

func (a *allocator) Size() int { return 1 << a.maxOrder }

func (a *allocator) BlockSize(offset int) (int, bool) {
	order, ok := a.live[offset]
	return 1 << order, ok
}

func (a *allocator) Alloc(alignment, size int) (int, bool) {
	want := orderOf(max(size, alignment))
	for order := want; order <= a.maxOrder; order++ {
		offset, ok := a.free[order].DeleteMin()
		if !ok {
			continue
		}
		for half := order - 1; half >= want; half-- {
			a.free[half].ReplaceOrInsert(offset + 1<<half)
		}
		a.live[offset] = want
		return offset, true
	}
	return 0, false
}

func (a *allocator) Free(offset int) {
	order := a.live[offset]
	delete(a.live, offset)
	for ; order < a.maxOrder; order++ {
		_, merged := a.free[order].Delete(offset ^ 1<<order)
		if !merged {
			break
		}
		offset &^= 1 << order
	}
	a.free[order].ReplaceOrInsert(offset)
}

func (a *allocator) Realloc(offset, size int) (int, bool) {
	want := orderOf(size)
	if want <= a.live[offset] {
		return offset, true
	}
	moved, ok := a.Alloc(1<<minOrder, size)
	if ok {
		a.Free(offset)
		return moved, true
	}
	// Free first only when that is sure to make room, so that no block is lost.
	if !a.mergesUpTo(offset, want) {
		return 0, false
	}
	a.Free(offset)
	return a.Alloc(1<<minOrder, size)
}

// mergesUpTo reports whether freeing a block would leave a free one of order want.
func (a *allocator) mergesUpTo(offset, want int) bool {
	for order := a.live[offset]; order < want; order++ {
		if !a.free[order].Has(offset ^ 1<<order) {
			return false
		}
		offset &^= 1 << order
	}
	return true
}
