// Package onesided lets a rank (a process of a job) read and write arrays of another rank, without
// that rank taking part. Every rank allocates the same arrays in the same order, so each array lies at
// the same offset in every rank's heap, which is therefore called symmetric.
//
// Programs allocate and use arrays through package job.
package onesided

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/config"
)

var (
	// ErrFreed means that an array has been given to [Array.Free] or [Array.Realloc].
	ErrFreed = errors.New("the array has been freed")
	// ErrOutOfBounds means that an access names an element or a rank that an array does not have.
	ErrOutOfBounds = errors.New("out of bounds")
	// ErrUnreachable means that a rank's heap cannot be mapped, as when it is on another host.
	ErrUnreachable = errors.New("unreachable")

	errHeapLeft = fmt.Errorf("this rank %w", pml.ErrLeft)
)

// A Heap is one rank's view of the heaps of a job. It is empty until the first allocation.
// Its methods are safe for concurrent use.
type Heap struct {
	group   *collective.Group
	roster  *rte.Roster
	openOwn OpenFunc
	left    atomic.Bool

	// These are set inside collectives, and stay as they are once an array exists.
	own     memheap.Heap
	window  memheap.Window
	info    heapInfo
	infos   []heapInfo // by rank
	started bool

	// allocations counts the arrays that Alloc has made. It changes inside collectives.
	allocations int
	arraysMu    sync.Mutex
	arrays      map[*allocation]struct{} // the live ones

	// peers has each rank's heap, this one's too, once it is attached.
	peers     []atomic.Pointer[attachedHeap]
	attaching sync.Mutex
}

// An OpenFunc opens this rank's own heap, and returns it with the name of its allocator.
type OpenFunc func(context.Context) (heap memheap.Heap, allocator string, err error)

// NewHeap takes the group of all the job's ranks. The first allocation calls open.
func NewHeap(all *collective.Group, roster *rte.Roster, open OpenFunc) *Heap {
	return &Heap{group: all, roster: roster, openOwn: open, arrays: map[*allocation]struct{}{}}
}

// An attachedHeap is a rank's heap as this process maps it.
type attachedHeap struct {
	base unsafe.Pointer
	// left lies in the heap's private area. Its rank sets it before any message can say that it has left.
	left *atomic.Uint32
}

// leftFlagSize keeps a library's busy block out of the flag's cache line.
const leftFlagSize = 128

func newAttachedHeap(memory []byte, leftFlag int) *attachedHeap {
	return &attachedHeap{unsafe.Pointer(&memory[0]), (*atomic.Uint32)(unsafe.Pointer(&memory[leftFlag]))}
}

func (p *attachedHeap) hasLeft() bool { return p.left.Load() != 0 }

// heapInfo is what a rank tells the others of its heap.
type heapInfo struct {
	Layout heapLayout
	Key    string
	// LeftFlag is the offset of attachedHeap.left.
	LeftFlag int
}

// A heapLayout must be the same on all ranks, or the same calls would give different offsets.
type heapLayout struct {
	Allocator string
	Size      int
}

func differentLayouts(first heapLayout, rank int, other heapLayout) error {
	if other.Allocator != first.Allocator {
		return fmt.Errorf("%w: rank 0 has the allocator %s, and rank %d has %s; set memheap alike on all ranks",
			collective.ErrMismatch, first.Allocator, rank, other.Allocator)
	}
	return fmt.Errorf("%w: rank 0 has a heap of %v, and rank %d one of %v; set memheap_base_size alike on all ranks",
		collective.ErrMismatch, config.Size(first.Size), rank, config.Size(other.Size))
}

// sentinels are the causes that a program may branch on, so every rank must see them.
var sentinels = []error{memheap.ErrNoSpace, ErrUnreachable}

// start opens the heaps and tells each rank of the others'. After an error it can be called again.
func (h *Heap) start(ctx context.Context) error {
	if h.started {
		return nil
	}
	failure := h.open(ctx)
	infos, err := agree.Gather(ctx, h.group, h.info, failure, sentinels...)
	if err != nil {
		return err
	}
	var layouts []heapLayout
	for _, info := range infos {
		layouts = append(layouts, info.Layout)
	}
	if err := agree.Same(layouts, differentLayouts); err != nil {
		return err
	}
	h.infos = infos
	if h.window.AttachesAtStart() {
		for _, rank := range h.roster.LocalRanks() {
			failure = cmp.Or(failure, h.attach(rank))
		}
	}
	err = agree.Succeeded(ctx, h.group, failure, sentinels...)
	h.started = err == nil
	return err
}

func (h *Heap) open(ctx context.Context) error {
	if h.window != nil {
		return nil
	}
	own, allocator, err := h.openOwn(ctx)
	if err != nil {
		return err
	}
	flag, err := own.PrivateAlloc(leftFlagSize)
	if err != nil {
		return err
	}
	if err := own.Clear(flag); err != nil {
		return errors.Join(err, own.PrivateFree(flag))
	}
	window, err := own.Share(len(h.roster.LocalRanks())-1, h.Leave)
	if err != nil {
		return errors.Join(err, own.PrivateFree(flag))
	}
	leftFlag, _ := own.Offset(flag)
	h.own, h.window, h.info = own, window, heapInfo{heapLayout{allocator, own.Size()}, window.Key(), leftFlag}
	h.arraysMu.Lock() // Leave may be running
	defer h.arraysMu.Unlock()
	h.peers = make([]atomic.Pointer[attachedHeap], h.group.Size())
	h.peers[h.group.Rank()].Store(newAttachedHeap(h.window.Own(), leftFlag))
	return nil
}

// Leave makes all later calls fail, and so too the other ranks' accesses to this heap. It waits for
// a running SaveArrays or RestoreArrays, as the heap may be unmapped next.
func (h *Heap) Leave() {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	h.left.Store(true)
	if h.peers != nil {
		h.peers[h.group.Rank()].Load().left.Store(1)
	}
}

func (h *Heap) addArray(a *allocation) {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	h.arrays[a] = struct{}{}
}

func (h *Heap) removeArray(a *allocation) {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	delete(h.arrays, a)
}

// withLiveArrays calls use with the live arrays in the order of allocation. The heap stays mapped meanwhile.
func (h *Heap) withLiveArrays(use func([]*allocation) error) error {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	if h.left.Load() {
		return errHeapLeft
	}
	return use(slices.SortedFunc(maps.Keys(h.arrays), func(a, b *allocation) int { return cmp.Compare(a.order, b.order) }))
}

// attach maps a rank's heap, unless it is mapped.
func (h *Heap) attach(rank int) error {
	h.attaching.Lock()
	defer h.attaching.Unlock()
	if h.peers[rank].Load() != nil {
		return nil
	}
	if !h.roster.Local(rank) {
		return fmt.Errorf("the heap of %s is %w: that rank is on another host, or in another network namespace, and heaps are shared only within one",
			h.roster.Describe(rank), ErrUnreachable)
	}
	peer, err := h.window.Attach(h.infos[rank].Key)
	switch {
	case h.left.Load():
		return errHeapLeft
	case err != nil:
		return fmt.Errorf("the heap of %s is %w: %w", h.roster.Describe(rank), ErrUnreachable, err)
	}
	h.peers[rank].Store(newAttachedHeap(peer, h.infos[rank].LeftFlag))
	return nil
}

// jobFailure returns why the job has failed, if it has. The messenger learns of a lost rank first.
func (h *Heap) jobFailure(ctx context.Context) error {
	_, _, err := h.group.Messenger.Probe(ctx, h.group.Envelope(h.group.Rank(), collective.Tag), false)
	return err
}
