package onesided

import (
	"cmp"
	"context"
	"fmt"
	"unsafe"

	"github.com/mca/mca/components/internal/raw"
	"github.com/mca/mca/components/memheap"
)

// An access to a mapped heap takes no lock and counts nothing, either of which would cost more than an
// atomic add does. It is safe because a heap's addresses stay mapped while an array can be reached. It
// checks the array before and after, so that it fails if the array was freed meanwhile.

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

// Put copies values into a rank's copy, from index on. It may return before they have arrived, but
// values can be reused at once. See [Heap.Fence] for when others see them.
func (a *Array[T]) Put(rank, index int, values []T) error {
	p, err := a.presentPeer(context.Background(), rank, index, len(values))
	if err != nil {
		return err
	}
	start, data := index*int(unsafe.Sizeof(*new(T))), raw.Bytes(values)
	if p.endpoint == nil {
		raw.Copy(a.mappedCopy(p, rank, data)[start:], data)
		return a.check()
	}
	err = putThrough(p.endpoint, a.offset+start, data)
	a.heap.puts.add(rank) // even after an error, as a part may have gone
	return cmp.Or(a.check(), err)
}

// Get fills values from a rank's copy, from index on.
func (a *Array[T]) Get(rank, index int, values []T) error {
	p, err := a.presentPeer(context.Background(), rank, index, len(values))
	if err != nil {
		return err
	}
	start, buf := index*int(unsafe.Sizeof(*new(T))), raw.Bytes(values)
	if p.endpoint == nil {
		raw.Copy(buf, a.mappedCopy(p, rank, buf)[start:])
		return a.check()
	}
	err = getThrough(p.endpoint, a.offset+start, buf)
	return cmp.Or(a.check(), err)
}

// mappedCopy returns a rank's copy, for copying from or to other. This rank's is mapped twice, so if other
// is a part of [Array.Local], it must come at those addresses for the copying to see an overlap.
func (a *allocation) mappedCopy(p *peer, rank int, other []byte) []byte {
	if raw.Overlap(a.block, other) && rank == a.heap.group.Rank() {
		return a.block
	}
	return p.memory[a.offset:][:len(a.block)]
}

// presentPeer is peerOf for a rank that must not have left.
//
// It asks only before the access, since the access may be what lets that rank leave.
func (a *allocation) presentPeer(ctx context.Context, rank, index, count int) (*peer, error) {
	p, err := a.peerOf(ctx, rank, index, count)
	if err == nil && p.hasLeft() {
		return nil, cmp.Or(a.check(), leftError(rank)) // it may be this rank
	}
	return p, err
}

// peerOf checks an access to count elements from index on, and connects to the rank if it must.
func (a *allocation) peerOf(ctx context.Context, rank, index, count int) (*peer, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	switch {
	case uint(rank) >= uint(len(a.peers)):
		return nil, fmt.Errorf("%w: %w", ErrOutOfBounds, a.heap.group.NoSuchRank(rank))
	case index < 0 || count > a.length-index:
		return nil, fmt.Errorf("%w: a run of %d from index %d, in an array of %d", ErrOutOfBounds, count, index, a.length)
	case a.peers[rank].Load() == nil:
		if err := a.heap.connect(ctx, rank); err != nil {
			return nil, err
		}
	}
	p := a.peers[rank].Load()
	if p.lost != nil {
		// The job's failure may name another rank, which this one only followed.
		return nil, cmp.Or(a.heap.jobFailure(context.WithoutCancel(ctx)), p.lost)
	}
	return p, nil
}

// connected returns a rank's peer if peerOf would only have to load it, and else nil.
// It is small enough to be inlined.
func (a *allocation) connected(rank, index int) *peer {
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
