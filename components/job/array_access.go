package job

import (
	"fmt"
	"sync/atomic"
	"unsafe"
)

// An access takes no lock and counts nothing, either of which would cost more than an atomic add
// does. It is safe because a heap's addresses stay mapped while an array can be reached. It looks at
// the array before and after, so that one that was overtaken does not pass for a success.

// Local returns this rank's copy, to use in place. Once the array is freed the slice is some other
// array's memory, and once the rank has left it holds zeros that no other rank sees.
func (a *Array[T]) Local() ([]T, error) { return a.span(a.heap.group.rank, 0, a.length) }

// Put copies values into a rank's copy, from index on. See [Job.Fence] for when others see them.
func (a *Array[T]) Put(rank, index int, values []T) error {
	there, err := a.span(rank, index, len(values))
	if err != nil {
		return err
	}
	copy(there, values)
	return a.check()
}

// Get fills values from a rank's copy, from index on.
func (a *Array[T]) Get(rank, index int, values []T) error {
	there, err := a.span(rank, index, len(values))
	if err != nil {
		return err
	}
	copy(values, there)
	return a.check()
}

// Fence orders the calling goroutine's accesses to arrays: a rank that sees a later one sees all
// the earlier ones. Collectives and the atomic calls order them too. It does not block, and fails
// only with [ErrLeft].
func (j *Job) Fence() error {
	// No processor lets a load pass a store when both are atomic, nor anything cross the pair.
	var barrier atomic.Uint32
	barrier.Store(1)
	if j.heap.left.Load() {
		return errHeapLeft
	}
	return nil
}

func (a *Array[T]) span(rank, index, count int) ([]T, error) {
	start, err := a.reach(rank, index, count)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Add(start, index*int(unsafe.Sizeof(*new(T))))), count), nil
}

// reach returns the start of a rank's copy, which must have count elements from index on.
func (a *allocation) reach(rank, index, count int) (unsafe.Pointer, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	switch {
	case uint(rank) >= uint(len(a.bases)):
		return nil, fmt.Errorf("%w: %w", ErrOutOfBounds, a.heap.group.noSuchRank(rank))
	case index < 0 || count > a.length-index:
		return nil, fmt.Errorf("%w: a run of %d from index %d, in an array of %d", ErrOutOfBounds, count, index, a.length)
	case a.bases[rank].Load() == nil:
		if err := a.heap.attach(rank); err != nil {
			return nil, err
		}
	}
	return unsafe.Add(unsafe.Pointer(a.bases[rank].Load()), a.offset), nil
}

// attached returns the start of a rank's heap if reach would only have to add the offset, and else nil.
// It is small enough to be inlined.
func (a *allocation) attached(rank, index int) unsafe.Pointer {
	if uint(rank) >= uint(len(a.bases)) || uint(index) >= uint(a.length) || a.freed.Load() || a.heap.left.Load() {
		return nil
	}
	return unsafe.Pointer(a.bases[rank].Load())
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
