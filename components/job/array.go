package job

import (
	"context"
	"reflect"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/framework"
)

// An Array has a copy on every rank of the job. A rank reads and writes the copy of any rank, on any
// host, without that rank's program taking part. See [onesided.Array] for its methods and the errors of an access.
type Array[T any] = onesided.Array[T]

var (
	// ErrNoSpace means that the heap has no room for an array.
	ErrNoSpace = memheap.ErrNoSpace
	// ErrFreed means that an array's Free or Realloc has been called.
	ErrFreed = onesided.ErrFreed
	// ErrOutOfBounds means that an access names an element or a rank that an array does not have.
	ErrOutOfBounds = onesided.ErrOutOfBounds
	// ErrUnreachable means that the setting onesided leaves no component that reaches a rank's heap.
	ErrUnreachable = onesided.ErrUnreachable
)

// Alloc is a collective that makes an array of n zeros on every rank. T must hold no Go pointers.
// It blocks until every copy may be accessed. The first call opens the frameworks memheap and onesided.
// After an error nothing is allocated.
func Alloc[T any](ctx context.Context, j *Job, n int) (*Array[T], error) {
	return AllocAligned[T](ctx, j, n, reflect.TypeFor[T]().Align())
}

// AllocAligned is [Alloc] at an offset that is a multiple of alignment, a power of two.
// Up to 2 MiB, the address of each copy is such a multiple too.
func AllocAligned[T any](ctx context.Context, j *Job, n, alignment int) (*Array[T], error) {
	return onesided.Alloc[T](ctx, j.heap, n, alignment)
}

func (j *Job) openHeap(ctx context.Context) (parts onesided.Parts, err error) {
	for _, f := range []framework.Framework{memheap.Framework, onesided.Framework} {
		if err := j.runtime.Require(ctx, f); err != nil {
			return parts, err
		}
	}
	parts.Allocator = selectedComponent(j.runtime, memheap.Framework.Name())
	parts.Heap, err = fixedModule(j.runtime, memheap.Framework)
	if err != nil {
		return parts, err
	}
	err = onesided.Framework.Use(j.runtime, func(providers []onesided.Provider) error {
		parts.Providers = providers // the framework is fixed
		return nil
	})
	return parts, err
}

// Fence orders the calling goroutine's accesses to arrays: a rank that sees a later one sees all
// the earlier ones. It blocks until this rank's puts to other hosts have arrived. Collectives, the
// atomic calls and the calls on locks do the same first.
//
// It fails with [ErrLeft], or with a *[PeerError] if a rank was lost with puts on their way.
func (j *Job) Fence() error { return j.heap.Fence() }
