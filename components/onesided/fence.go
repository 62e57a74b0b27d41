package onesided

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/mca/mca/components/pml"
)

// Fence makes the calling goroutine's earlier accesses visible before its later ones. It blocks until
// this rank's puts have arrived.
func (h *Heap) Fence() error {
	// No processor lets a load pass a store when both are atomic, nor anything cross the pair.
	var barrier atomic.Uint32
	barrier.Store(1)
	if h.left.Load() {
		return errHeapLeft
	}
	if err := h.Complete(context.Background()); err != nil {
		return err
	}
	if lost := h.puts.lost.Swap(nil); lost != nil {
		return lost
	}
	return nil
}

// Complete blocks until the puts that have returned are in their heaps. It fails if ctx ends or the job
// has failed. If the job survives the loss of a rank with puts under way, only [Heap.Fence] reports that.
func (h *Heap) Complete(ctx context.Context) error {
	if !h.puts.pending.Load() {
		return nil
	}
	latest := h.puts.latest()
	for _, m := range h.modules {
		err := m.Fence(ctx)
		if lost, ok := errors.AsType[*pml.PeerError](err); ok {
			h.puts.lost.Store(lost)
			err = cmp.Or(ctx.Err(), h.jobFailure(ctx))
		}
		if err != nil {
			return err
		}
	}
	h.puts.arrived(latest)
	return nil
}

// A putCounter knows whether any put through an endpoint may still be on its way. It numbers them from 1.
type putCounter struct {
	// pending is sent > confirmed, for those who take no lock.
	pending atomic.Bool
	lost    atomic.Pointer[pml.PeerError]

	mu              sync.Mutex
	sent, confirmed uint64
	// target is the rank of all the pending puts, or severalRanks.
	target int
}

const severalRanks = -1

// add counts a put that its endpoint has taken.
func (c *putCounter) add(rank int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sent > c.confirmed && c.target != rank {
		rank = severalRanks
	}
	c.target = rank
	c.sent++
	c.pending.Store(true)
}

func (c *putCounter) latest() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sent
}

// allTo reports whether puts are pending and all go to rank, and returns the latest.
func (c *putCounter) allTo(rank int) (latest uint64, ok bool) {
	if !c.pending.Load() {
		return 0, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sent, c.target == rank
}

// arrived notes that the puts up to a number are in their heaps.
func (c *putCounter) arrived(number uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.confirmed = max(c.confirmed, number)
	c.pending.Store(c.sent > c.confirmed)
}
