package job

import (
	"context"
	"reflect"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/onesided"
)

// An Array has a copy on every rank of the job. A rank reads and writes the copy of any rank of its
// host without that rank taking part. See [onesided.Array] for its methods and the errors of an access.
type Array[T any] = onesided.Array[T]

// Integer is the types of 32 or 64 bits, whose elements can be accessed atomically.
type Integer = onesided.Integer

var (
	// ErrNoSpace means that the heap has no room for an array.
	ErrNoSpace = memheap.ErrNoSpace
	// ErrFreed means that an array's Free or Realloc has been called.
	ErrFreed = onesided.ErrFreed
	// ErrOutOfBounds means that an access names an element or a rank that an array does not have.
	ErrOutOfBounds = onesided.ErrOutOfBounds
	// ErrUnreachable means that a rank's heap cannot be mapped, as when it is on another host.
	ErrUnreachable = onesided.ErrUnreachable
)

// Alloc is a collective that makes an array of n zeros on every rank. T must hold no Go pointers.
// It blocks until every copy may be accessed. The first call opens the memheap framework.
// After an error nothing is allocated.
func Alloc[T any](ctx context.Context, j *Job, n int) (*Array[T], error) {
	return AllocAligned[T](ctx, j, n, reflect.TypeFor[T]().Align())
}

// AllocAligned is [Alloc] at an offset that is a multiple of alignment, a power of two.
// Up to 2 MiB, the address of each copy is such a multiple too.
func AllocAligned[T any](ctx context.Context, j *Job, n, alignment int) (*Array[T], error) {
	return onesided.Alloc[T](ctx, j.heap, n, alignment)
}

func (j *Job) openHeap(ctx context.Context) (heap memheap.Heap, allocator string, err error) {
	if err := j.runtime.Require(ctx, memheap.Framework); err != nil {
		return nil, "", err
	}
	heap, err = fixedModule(j.runtime, memheap.Framework)
	return heap, selectedComponent(j.runtime, memheap.Framework.Name()), err
}

// Fence orders the calling goroutine's accesses to arrays: a rank that sees a later one sees all
// the earlier ones. Collectives and the atomic calls order them too. It does not block, and fails
// only with [ErrLeft].
func (j *Job) Fence() error { return j.heap.Fence() }

// Add atomically adds delta to an element of a rank's copy, and returns the new value.
func Add[T Integer](a *Array[T], rank, index int, delta T) (T, error) {
	return onesided.Add(a, rank, index, delta)
}

// Swap atomically stores value in an element of a rank's copy, and returns the old one.
func Swap[T Integer](a *Array[T], rank, index int, value T) (T, error) {
	return onesided.Swap(a, rank, index, value)
}

// CompareAndSwap atomically stores value in an element of a rank's copy if that is old, and reports whether it did.
func CompareAndSwap[T Integer](a *Array[T], rank, index int, old, value T) (bool, error) {
	return onesided.CompareAndSwap(a, rank, index, old, value)
}

// WaitUntil blocks until done accepts an element of a rank's copy, and returns that value. It reads
// the element atomically, spinning at first and then with sleeps of up to 2 ms, so it can miss a
// value that does not stay. Besides the errors of an [Array] it fails with the context's, and with
// a *[PeerError] when any rank is lost. A rank that has left is an error only if done refuses the
// element's last value, since that rank may have stored it just before it left.
func WaitUntil[T Integer](ctx context.Context, a *Array[T], rank, index int, done func(T) bool) (T, error) {
	return onesided.WaitUntil(ctx, a, rank, index, done)
}
