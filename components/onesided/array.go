package onesided

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/rte/agree"
)

// An Array lies in the symmetric heap: every rank of the job has a copy, at the same offset, and
// reads and writes the copy of any rank without that rank's program taking part.
//
// Its methods are safe for concurrent use. [Alloc], [Array.Realloc] and [Array.Free] are collectives
// of the whole job, and a failure on one rank is an error on all. An access to a heap that is not mapped
// blocks until that rank has answered, or for a put until the data is on its way.
//
// Accesses fail, having touched nothing, with [ErrOutOfBounds], [ErrUnreachable], [ErrFreed] or pml.ErrLeft,
// or with a *pml.PeerError if the other rank has left or is lost. One also fails if the array is freed or
// either rank ends while it runs, but may then have touched the array's memory.
type Array[T any] struct {
	_ [0]*T // or an array could be converted to one of larger elements, and reach past its end
	allocation
}

// An allocation is the part of an array that does not depend on its type.
type allocation struct {
	heap *Heap
	// peers is the heap's slice, kept here to save each access a load.
	peers []atomic.Pointer[peer]
	// block is this rank's copy. If it is guarded, it faults once the array has ended.
	block          []byte
	guarded        bool
	offset, length int
	element        reflect.Type
	// order is the array's place among those of a checkpoint. Realloc keeps it.
	order int
	freed atomic.Bool
}

// Alloc is a collective that makes an array of n zeros on every rank, at an offset that is a
// multiple of alignment.
func Alloc[T any](ctx context.Context, h *Heap, n, alignment int) (*Array[T], error) {
	c := arrayCall[T]("Alloc", n)
	var made *Array[T]
	err := h.collective(ctx, c, func() error {
		if err := h.agreeOnArgument(ctx, "the alignment", alignment); err != nil {
			return err
		}
		if err := h.start(ctx); err != nil {
			return err
		}
		block, err := h.own.Align(alignment, c.Size)
		offset, _ := h.own.Offset(block)
		err = cmp.Or(err, h.own.Clear(block))
		if err := h.agreeOnOffset(ctx, offset, err); err != nil {
			_ = h.own.Free(block) // it fails only if the heap has closed
			return err
		}
		h.allocations++
		made = newArray[T](h, block, offset, n, h.allocations)
		return nil
	})
	return made, err
}

func newArray[T any](h *Heap, block []byte, offset, n, order int) *Array[T] {
	a := &Array[T]{allocation: allocation{
		heap: h, peers: h.peers, block: block, guarded: h.window.Guards(block),
		offset: offset, length: n, element: reflect.TypeFor[T](), order: order,
	}}
	h.addArray(&a.allocation)
	return a
}

func arrayCall[T any](name string, n int) collective.Call {
	t := reflect.TypeFor[T]()
	size := int(t.Size())
	c := collective.Call{Name: name, Size: n * size, Element: t}
	switch {
	case n < 0:
		c.Invalid = fmt.Errorf("an array cannot have %d elements", n)
	case size > 0 && n > math.MaxInt/size:
		c.Invalid = fmt.Errorf("%w: no room for %d elements of %d bytes", memheap.ErrNoSpace, n, size)
	}
	return c
}

// Realloc is a collective that returns an array of n elements in place of a, which is then freed.
// Each copy keeps its elements, and new ones are zero. An array that has to move keeps only the
// alignment of T. It blocks until every copy may be accessed.
//
// After an error a is as it was, unless the error also wraps [ErrFreed]: that takes a job that has
// failed, an ended context, or heaps that were used differently through package memheap.
func (a *Array[T]) Realloc(ctx context.Context, n int) (*Array[T], error) {
	h := a.heap
	c := arrayCall[T]("Realloc", n)
	var made *Array[T]
	err := a.release(ctx, c, func() (kept bool, err error) {
		// A size of 0 would free the block.
		block, failure := h.own.Realloc(a.block, max(c.Size, 1))
		offset, _ := h.own.Offset(block)
		resized := failure == nil
		if resized {
			block = block[:c.Size]
			failure = h.own.Clear(block[min(len(a.block), c.Size):])
		} else {
			block = a.block
		}
		err = h.agreeOnOffset(ctx, offset, failure)
		if err == nil {
			made = newArray[T](h, block, offset, n, a.order)
			return false, nil
		}
		if agree.AllKnow(err) {
			resizedOn, lost := agree.Gather(ctx, h.group, resized, nil)
			if lost == nil && !slices.Contains(resizedOn, true) {
				return true, err
			}
			err = cmp.Or(lost, err)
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
	return a.release(ctx, collective.Call{Name: "Free"}, func() (kept bool, err error) {
		return false, a.heap.agreeOnOffset(ctx, a.offset, a.heap.own.Free(a.block))
	})
}

// release runs a collective that frees the array, unless it fails before step or step keeps the array.
// Accesses are refused from the start, so that none succeeds after the ranks have met.
func (a *allocation) release(ctx context.Context, c collective.Call, step func() (kept bool, err error)) error {
	alreadyFreed := a.freed.Swap(true)
	if alreadyFreed {
		c.Invalid = ErrFreed
		return a.heap.collective(ctx, c, nil)
	}
	kept := true
	err := a.heap.collective(ctx, c, func() error {
		err := a.heap.agreeOnArgument(ctx, "the array at offset", a.offset)
		if err == nil {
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

func (h *Heap) collective(ctx context.Context, c collective.Call, body func() error) error {
	if h.left.Load() {
		return fmt.Errorf("%s: %w", c.Name, errHeapLeft)
	}
	return h.group.Run(ctx, c, body)
}

func (h *Heap) agreeOnArgument(ctx context.Context, argument string, value int) error {
	values, err := agree.Gather(ctx, h.group, value, nil)
	return cmp.Or(err, agree.Same(values, func(first, rank, other int) error {
		return fmt.Errorf("%w: rank 0 gave %s %d, and rank %d %s %d", collective.ErrMismatch, argument, first, rank, argument, other)
	}))
}

// agreeOnOffset fails unless the allocators of all ranks succeeded, with the same offset.
func (h *Heap) agreeOnOffset(ctx context.Context, offset int, failure error) error {
	offsets, err := agree.Gather(ctx, h.group, offset, failure, sentinels...)
	return cmp.Or(err, agree.Same(offsets, func(first, rank, other int) error {
		return fmt.Errorf("%w: rank 0 found room at offset %d, and rank %d at %d; their heaps were used differently through package memheap",
			collective.ErrMismatch, first, rank, other)
	}))
}

// Len returns the number of elements in each copy.
func (a *Array[T]) Len() int { return a.length }

// Offset returns the array's distance in bytes from the start of the heap, the same on every rank.
func (a *Array[T]) Offset() int { return a.offset }
