package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"

	"github.com/mca/mca/components/job/internal/element"
)

// An Array lies in the symmetric heap: every rank of the job has a copy, at the same offset, and
// reads and writes the copy of any rank of its host without that rank taking part.
//
// Its calls are safe for concurrent use. [Alloc], [AllocAligned], [Array.Realloc] and [Array.Free]
// are collectives of the whole job, and a failure on one rank is an error on all. Of the others only
// [WaitUntil] blocks. They fail, having touched nothing, with [ErrOutOfBounds], [ErrUnreachable],
// [ErrFreed] or [ErrLeft], which comes in a *[PeerError] if it is the other rank that has left.
// One that is overtaken by Free, Realloc or [Job.Leave] fails too, but may have touched the memory
// that the array had.
type Array[T any] struct {
	_ [0]*T // or an array could be converted to one of larger elements, and reach past its end
	allocation
}

// An allocation is the part of an array that does not depend on its type.
type allocation struct {
	heap *symmetricHeap
	// peers is the heap's, one load nearer.
	peers []atomic.Pointer[attachedHeap]
	// block is this rank's copy. If it is guarded, it faults once the array has ended.
	block          []byte
	guarded        bool
	offset, length int
	element        reflect.Type
	// order is the array's place among those of a checkpoint. Realloc keeps it.
	order int
	freed atomic.Bool
}

// Alloc is a collective that makes an array of n zeros on every rank. T must hold no Go pointers.
// It blocks until every copy may be accessed. The first call opens the memheap framework.
// After an error nothing is allocated.
func Alloc[T any](ctx context.Context, j *Job, n int) (*Array[T], error) {
	return AllocAligned[T](ctx, j, n, reflect.TypeFor[T]().Align())
}

// AllocAligned is [Alloc] at an offset that is a multiple of alignment, a power of two.
// Up to 2 MiB, the address of each copy is such a multiple too.
func AllocAligned[T any](ctx context.Context, j *Job, n, alignment int) (*Array[T], error) {
	h := j.heap
	c, wrong := arrayCall[T](allocCall, n)
	var made *Array[T]
	err := h.collective(ctx, c, wrong, func() error {
		if err := h.same(ctx, "the alignment", alignment); err != nil {
			return err
		}
		if err := h.start(ctx); err != nil {
			return err
		}
		block, err := h.own.Align(alignment, c.size)
		offset, _ := h.own.Offset(block)
		if err := h.concur(ctx, offset, cmp.Or(err, h.own.Clear(block))); err != nil {
			_ = h.own.Free(block) // it fails only if the heap has closed
			return err
		}
		h.allocations++
		made = newArray[T](h, block, offset, n, h.allocations)
		return nil
	})
	return made, err
}

func newArray[T any](h *symmetricHeap, block []byte, offset, n, order int) *Array[T] {
	a := &Array[T]{allocation: allocation{
		heap: h, peers: h.peers, block: block, guarded: h.window.Guards(block),
		offset: offset, length: n, element: reflect.TypeFor[T](), order: order,
	}}
	h.addArray(&a.allocation)
	return a
}

// arrayCall describes a call for n elements, and objects to one that no heap could serve.
func arrayCall[T any](kind callKind, n int) (c call, wrong error) {
	t := reflect.TypeFor[T]()
	size := int(t.Size())
	switch {
	case n < 0:
		wrong = fmt.Errorf("an array cannot have %d elements", n)
	case size > 0 && n > math.MaxInt/size:
		wrong = fmt.Errorf("%w: no room for %d elements of %d bytes", ErrNoSpace, n, size)
	default:
		wrong = element.Check(t)
	}
	return call{kind: kind, size: n * size, element: element.Digest(t)}, wrong
}

// Realloc is a collective that returns an array of n elements in place of a, which is then freed.
// Each copy keeps its elements, and new ones are zero. An array that has to move is aligned as by
// [Alloc]. It blocks until every copy may be accessed.
//
// After an error a is as it was, unless the error also wraps [ErrFreed]: that takes a job that has
// failed, an ended context, or heaps that were used differently through package memheap.
func (a *Array[T]) Realloc(ctx context.Context, n int) (*Array[T], error) {
	h := a.heap
	c, wrong := arrayCall[T](reallocCall, n)
	var made *Array[T]
	err := a.retire(ctx, c, wrong, func() (kept bool, err error) {
		// A size of 0 would free the block.
		block, failure := h.own.Realloc(a.block, max(c.size, 1))
		offset, _ := h.own.Offset(block)
		resized := 0
		if failure == nil {
			resized, block = 1, block[:c.size]
			failure = h.own.Clear(block[min(len(a.block), c.size):])
		} else {
			block = a.block
		}
		if err = h.concur(ctx, offset, failure); err == nil {
			made = newArray[T](h, block, offset, n, a.order)
			return false, nil
		}
		if errors.As(err, new(refusal)) {
			if _, most, lost := h.extremes(ctx, resized); lost != nil {
				err = lost
			} else if most.value == 0 {
				return true, err
			}
		}
		// A block that has moved cannot be put back.
		_ = h.own.Free(block) // it fails only if the heap has closed
		return false, fmt.Errorf("%w; %w", err, ErrFreed)
	})
	return made, err
}

// Free is a collective that gives back the array. It blocks until every rank has called it, so
// the others may access this rank's copy until then. If the ranks disagree, the array stays.
func (a *Array[T]) Free(ctx context.Context) error {
	return a.retire(ctx, call{kind: freeCall}, nil, func() (kept bool, err error) {
		return false, a.heap.concur(ctx, a.offset, a.heap.own.Free(a.block))
	})
}

// retire runs a collective that ends the array, unless it fails before step or step keeps it.
// Accesses are refused from the start, so that none that succeeds comes after the ranks have met.
func (a *allocation) retire(ctx context.Context, c call, wrong error, step func() (kept bool, err error)) error {
	if a.freed.Swap(true) {
		return a.heap.collective(ctx, c, ErrFreed, nil)
	}
	kept := true
	err := a.heap.collective(ctx, c, wrong, func() (err error) {
		if err = a.heap.same(ctx, "the array at offset", a.offset); err == nil {
			kept, err = step()
		}
		if !kept {
			a.heap.removeArray(a)
		}
		return err
	})
	a.freed.Store(!kept)
	return err
}

// Len returns the number of elements in each copy.
func (a *Array[T]) Len() int { return a.length }

// Offset returns the array's distance in bytes from the start of the heap, the same on every rank.
func (a *Array[T]) Offset() int { return a.offset }
