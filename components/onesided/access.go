package onesided

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/pml"
)

// An access takes no lock and counts nothing, either of which would cost more than an atomic add
// does. It is safe because a heap's addresses stay mapped while an array can be reached. It checks
// the array before and after, so that it fails if the array was freed meanwhile.

// Local returns this rank's copy, to use in place. The slice lasts as long as the array: touching it
// after [Array.Free], [Array.Realloc] or the end of the job is a fault that ends the process. To keep the
// values, copy them first, as [Array.Get] does.
//
// It fails with [memheap.ErrNoSpace] for an array that was made when the process had no mapping to spare.
func (a *Array[T]) Local() ([]T, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	if !a.guarded {
		return nil, fmt.Errorf("%w: the process had no mapping to spare for this array; use Get and Put, keep fewer arrays, or raise the sysctl vm.max_map_count",
			memheap.ErrNoSpace)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.block))), a.length), nil
}

// Put copies values into a rank's copy, from index on. See [Heap.Fence] for when others see them.
func (a *Array[T]) Put(rank, index int, values []T) error {
	there, err := a.elements(rank, index, len(values))
	if err != nil {
		return err
	}
	copy(there, values)
	return a.check()
}

// Get fills values from a rank's copy, from index on.
func (a *Array[T]) Get(rank, index int, values []T) error {
	there, err := a.elements(rank, index, len(values))
	if err != nil {
		return err
	}
	copy(values, there)
	return a.check()
}

// Fence makes the calling goroutine's earlier accesses visible before its later ones.
func (h *Heap) Fence() error {
	// No processor lets a load pass a store when both are atomic, nor anything cross the pair.
	var barrier atomic.Uint32
	barrier.Store(1)
	if h.left.Load() {
		return errHeapLeft
	}
	return nil
}

func (a *Array[T]) elements(rank, index, count int) ([]T, error) {
	start, err := a.copyOf(rank, index, count)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Add(start, index*int(unsafe.Sizeof(*new(T))))), count), nil
}

// copyOf returns the start of a rank's copy, which must have count elements from index on.
//
// It asks only before the access whether that rank has left, since the access may be what lets it leave.
func (a *allocation) copyOf(rank, index, count int) (unsafe.Pointer, error) {
	peer, err := a.heapOf(rank, index, count)
	if err != nil {
		return nil, err
	}
	if peer.hasLeft() {
		return nil, cmp.Or(a.check(), error(&pml.PeerError{Rank: rank, Err: pml.ErrLeft})) // it may be this rank
	}
	return unsafe.Add(peer.base, a.offset), nil
}

// heapOf checks an access, and attaches the rank's heap if it must.
func (a *allocation) heapOf(rank, index, count int) (*attachedHeap, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	switch {
	case uint(rank) >= uint(len(a.peers)):
		return nil, fmt.Errorf("%w: %w", ErrOutOfBounds, a.heap.group.NoSuchRank(rank))
	case index < 0 || count > a.length-index:
		return nil, fmt.Errorf("%w: a run of %d from index %d, in an array of %d", ErrOutOfBounds, count, index, a.length)
	case a.peers[rank].Load() == nil:
		if err := a.heap.attach(rank); err != nil {
			return nil, err
		}
	}
	return a.peers[rank].Load(), nil
}

// attached returns a rank's heap if heapOf would only have to load it, and else nil.
// It is small enough to be inlined.
func (a *allocation) attached(rank, index int) *attachedHeap {
	if uint(rank) >= uint(len(a.peers)) || uint(index) >= uint(a.length) || a.freed.Load() || a.heap.left.Load() {
		return nil
	}
	return a.peers[rank].Load()
}

func (a *allocation) check() error {
	if a.heap.left.Load() {
		return errHeapLeft
	}
	if a.freed.Load() {
		return ErrFreed
	}
	return nil
}
