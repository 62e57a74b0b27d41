package job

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

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	// ErrNoSpace means that the symmetric heap has no room for an array.
	ErrNoSpace = memheap.ErrNoSpace
	// ErrFreed means that an array has been given to [Array.Free] or [Array.Realloc].
	ErrFreed = errors.New("the array has been freed")
	// ErrOutOfBounds means that an access names an element or a rank that an array does not have.
	ErrOutOfBounds = errors.New("out of bounds")
	// ErrUnreachable means that a rank's heap cannot be mapped, as when it is on another host.
	ErrUnreachable = errors.New("unreachable")

	errHeapLeft = fmt.Errorf("this rank %w", ErrLeft)
)

// A symmetricHeap is one rank's view of the heaps of a job. It is empty until the first allocation.
type symmetricHeap struct {
	group   *Group
	roster  *rte.Roster
	runtime *framework.Runtime
	left    atomic.Bool

	// These are set inside collectives, and stay as they are once an array exists.
	own      memheap.Heap
	window   memheap.Window
	cards    []heapCard
	leftFlag int
	started  bool

	// allocations counts the arrays that Alloc has made. It changes inside collectives.
	allocations int
	arraysMu    sync.Mutex
	arrays      map[*allocation]struct{} // the live ones

	// peers has each rank's heap, this one's too, once it is attached.
	peers     []atomic.Pointer[attachedHeap]
	attaching sync.Mutex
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

// A heapCard is what a rank tells the others of its heap.
type heapCard struct {
	Allocator string
	Size      int
	Key       string
	// LeftFlag is the offset of attachedHeap.left.
	LeftFlag int
}

// start opens the heaps and introduces them. After a refusal it can be called again.
func (h *symmetricHeap) start(ctx context.Context) error {
	if h.started {
		return nil
	}
	if err := h.concur(ctx, 0, h.open(ctx)); err != nil {
		return err
	}
	cards, err := gatherValues(ctx, h.group, heapCard{h.allocator(), h.own.Size(), h.window.Key(), h.leftFlag})
	if err != nil {
		return err
	}
	for rank, card := range cards {
		if err := cards[0].compare(rank, card); err != nil {
			return refusal{err}
		}
	}
	h.cards = cards
	if h.window.AttachesAtStart() {
		for _, rank := range h.roster.LocalRanks() {
			err = cmp.Or(err, h.attach(rank))
		}
	}
	err = h.concur(ctx, 0, err)
	h.started = err == nil
	return err
}

func (h *symmetricHeap) open(ctx context.Context) (err error) {
	if h.window != nil {
		return nil
	}
	if err := h.runtime.Require(ctx, memheap.Framework); err != nil {
		return err
	}
	if h.own, err = fixedModule(h.runtime, memheap.Framework); err != nil {
		return err
	}
	flag, err := h.own.PrivateAlloc(leftFlagSize)
	if err != nil {
		return err
	}
	if err := h.own.Clear(flag); err != nil {
		return errors.Join(err, h.own.PrivateFree(flag))
	}
	h.leftFlag, _ = h.own.Offset(flag)
	if h.window, err = h.own.Share(len(h.roster.LocalRanks())-1, h.leave); err != nil {
		return errors.Join(err, h.own.PrivateFree(flag))
	}
	h.arraysMu.Lock() // leave may be running
	defer h.arraysMu.Unlock()
	h.peers = make([]atomic.Pointer[attachedHeap], h.group.Size())
	h.peers[h.group.rank].Store(newAttachedHeap(h.window.Own(), h.leftFlag))
	return nil
}

// leave refuses all later calls, and the other ranks' accesses. It waits for withLiveArrays, as the
// heap may be unmapped next.
func (h *symmetricHeap) leave() {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	h.left.Store(true)
	if h.peers != nil {
		h.peers[h.group.rank].Load().left.Store(1)
	}
}

func (h *symmetricHeap) addArray(a *allocation) {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	if h.arrays == nil {
		h.arrays = map[*allocation]struct{}{}
	}
	h.arrays[a] = struct{}{}
}

func (h *symmetricHeap) removeArray(a *allocation) {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	delete(h.arrays, a)
}

// withLiveArrays calls use with the live arrays in the order of allocation. The heap stays mapped meanwhile.
func (h *symmetricHeap) withLiveArrays(use func([]*allocation) error) error {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	if h.left.Load() {
		return errHeapLeft
	}
	return use(slices.SortedFunc(maps.Keys(h.arrays), func(a, b *allocation) int { return cmp.Compare(a.order, b.order) }))
}

func (h *symmetricHeap) allocator() (name string) {
	for _, status := range h.runtime.Components() {
		if status.Framework == memheap.Framework.Name() && status.State == framework.Selected {
			name = status.Component
		}
	}
	return name
}

// compare holds a rank's card against rank 0's.
func (c heapCard) compare(rank int, other heapCard) error {
	switch {
	case other.Allocator != c.Allocator:
		return fmt.Errorf("%w: rank 0 has the allocator %s, and rank %d has %s; set memheap alike on all ranks",
			ErrMismatch, c.Allocator, rank, other.Allocator)
	case other.Size != c.Size:
		return fmt.Errorf("%w: rank 0 has a heap of %v, and rank %d one of %v; set memheap_base_size alike on all ranks",
			ErrMismatch, config.Size(c.Size), rank, config.Size(other.Size))
	}
	return nil
}

// attach maps a rank's heap, unless it is mapped.
func (h *symmetricHeap) attach(rank int) error {
	h.attaching.Lock()
	defer h.attaching.Unlock()
	if h.peers[rank].Load() != nil {
		return nil
	}
	if !h.roster.Local(rank) {
		return fmt.Errorf("the heap of %s is %w: that rank is on another host, or in another network namespace, and heaps are shared only within one",
			h.roster.Describe(rank), ErrUnreachable)
	}
	peer, err := h.window.Attach(h.cards[rank].Key)
	switch {
	case h.left.Load():
		return errHeapLeft
	case err != nil:
		return fmt.Errorf("the heap of %s is %w: %w", h.roster.Describe(rank), ErrUnreachable, err)
	}
	h.peers[rank].Store(newAttachedHeap(peer, h.cards[rank].LeftFlag))
	return nil
}

// health returns why the job has failed, if it has. The messenger learns of a lost rank first.
func (h *symmetricHeap) health(ctx context.Context) error {
	_, _, err := h.group.messenger.Probe(ctx, h.group.envelope(h.group.rank, collectiveTag), false)
	return err
}
