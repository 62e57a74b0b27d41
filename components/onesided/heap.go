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

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte"
)

var (
	// ErrFreed means that an array has been given to [Array.Free] or [Array.Realloc].
	ErrFreed = errors.New("the array has been freed")
	// ErrOutOfBounds means that an access names an element or a rank that an array does not have.
	ErrOutOfBounds = errors.New("out of bounds")
	// ErrUnreachable means that no component of [Framework] reaches a rank's heap.
	ErrUnreachable = errors.New("unreachable")

	errHeapLeft = fmt.Errorf("this rank %w", pml.ErrLeft)
)

// A Heap is one rank's view of the heaps of a job. It is empty until the first allocation.
// Its methods are safe for concurrent use.
type Heap struct {
	group     *collective.Group
	roster    *rte.Roster
	messenger pml.Messenger
	openParts OpenFunc
	left      atomic.Bool
	puts      putCounter
	// lossesReported counts the survived losses that have ended a WaitUntil.
	lossesReported atomic.Int64

	// These are set inside collectives, and stay as they are once an array exists.
	own     memheap.Heap
	window  memheap.Window
	modules []Module // in the order of info.Components
	info    heapInfo
	infos   []heapInfo // by rank
	started bool

	// allocations counts the arrays that Alloc has made. It changes inside collectives.
	allocations int
	arraysMu    sync.Mutex
	arrays      map[*allocation]struct{} // the live ones

	// peers has the way to each rank's heap, this one's too, once it is known.
	peers []atomic.Pointer[peer]
	// connecting has a lock for each rank, which a caller with a context can stop waiting for.
	connecting []chan struct{}
	keys       keyCache
}

// An OpenFunc opens the frameworks under a rank's arrays.
type OpenFunc func(context.Context) (Parts, error)

// Parts are the modules of those frameworks.
type Parts struct {
	Heap memheap.Heap
	// Allocator is the name of the heap's component.
	Allocator string
	// Providers come with the highest priority first.
	Providers []Provider
}

// NewHeap takes the group of all the job's ranks, and the pml itself, without its wrappers.
// The first allocation calls open. From now on each of the job's collectives begins with [Heap.Complete].
func NewHeap(all *collective.Group, roster *rte.Roster, messenger pml.Messenger, open OpenFunc) *Heap {
	h := &Heap{
		group: all, roster: roster, messenger: messenger, openParts: open,
		arrays: map[*allocation]struct{}{}, peers: make([]atomic.Pointer[peer], all.Size()),
	}
	h.keys.keys = map[int]string{}
	if active, ok := messenger.(pml.ActiveMessenger); ok {
		h.keys.messenger = active
		active.HandleLoss(h.markLost)
	}
	all.BeginEachWith(h.Complete)
	return h
}

// Leave makes all later calls fail, and so too the accesses of the ranks that map this heap. It waits for
// a running SaveArrays or RestoreArrays, as the heap may be unmapped next.
func (h *Heap) Leave() {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	h.left.Store(true)
	if own := h.peers[h.group.Rank()].Load(); own != nil {
		own.left.Store(1)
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

// jobFailure returns why the job has failed, if it has. The messenger learns of a lost rank first.
func (h *Heap) jobFailure(ctx context.Context) error {
	// No message has this envelope. One of a group's would also fail for a loss that the job survives.
	unused := pml.Envelope{Context: pml.ControlContext, Rank: h.group.Rank(), Tag: collective.Tag}
	_, _, err := h.messenger.Probe(ctx, unused, false)
	return err
}
