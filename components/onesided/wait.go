package onesided

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/mca/mca/components/pml"
)

// WaitUntil blocks until done accepts an element of a rank's copy, and returns that value.
func WaitUntil[T Integer](ctx context.Context, a *Array[T], rank, index int, done func(T) bool) (T, error) {
	if profile := a.heap.group.Profile; profile != nil {
		defer profile.Record("WaitUntil", 0, time.Now())
	}
	wait := backoff{heap: a.heap, awaited: awaited{"WaitUntil", rank, index}}
	defer wait.end()
	load := operation[T](OpLoad, 0)
	reported := a.heap.lossesReported.Load()
	var failure, loss error
	for {
		p, err := a.peerOf(ctx, rank, index, 1)
		if err != nil {
			return 0, err
		}
		bits, err := p.apply(ctx, a.offset+index*int(load.Size), load)
		if err := cmp.Or(a.check(), err); err != nil {
			return 0, wait.explain(ctx, err)
		}
		switch value := fromBits[T](bits); {
		case done(value):
			return value, nil
		case failure != nil: // after one more read, as a rank may have written just before it left
			return 0, wait.explain(ctx, failure)
		case loss != nil:
			a.heap.lossesReported.CompareAndSwap(reported, reported+1)
			return 0, loss
		case p.hasLeft():
			failure = leftError(rank)
		default:
			failure = wait.pause(ctx, p)
			loss = a.heap.lossAfter(reported)
		}
	}
}

// lossAfter returns the next loss after so many that the job has survived, if there is one. It ends the waits
// that are under way or else the next, since the lost rank may be the one that was to write.
func (h *Heap) lossAfter(count int64) error {
	if losses := h.group.Losses.All(); int64(len(losses)) > count {
		return losses[count]
	}
	return nil
}

// awaited is the element that a call waits for.
type awaited struct {
	call        string
	rank, index int
}

// pending names no peer, since any rank may write the element.
func (a awaited) pending() []pml.Pending {
	what := fmt.Sprintf("element %d of rank %d's copy of an array, in %s", a.index, a.rank, a.call)
	return []pml.Pending{{Kind: pml.PendingOther, Blocked: true, Peer: pml.AnySource, Detail: what}}
}

// explain adds to the context's error what the call waited for.
func (a awaited) explain(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return &pml.WaitError{Err: ctx.Err(), Pending: a.pending()}
	}
	return err
}

// A backoff paces the tries on an element: it spins at first, then yields between tries, then sleeps.
type backoff struct {
	awaited
	heap  *Heap
	tries int
	sleep time.Duration
	// unlist is set once the wait is long enough to be listed as pending.
	unlist func()
}

const (
	spinningTries = 1 << 10
	yieldingTries = 1 << 8
	shortestSleep = 20 * time.Microsecond
	longestSleep  = 2 * time.Millisecond
)

func (b *backoff) sleeps() bool { return b.tries > spinningTries+yieldingTries }

// pause waits before the next try on p's heap. It fails if ctx has ended or the job has failed.
func (b *backoff) pause(ctx context.Context, p *peer) error {
	if p.endpoint != nil {
		b.tries = max(b.tries, spinningTries) // each try has taken a round trip
	}
	b.tries++
	switch {
	case b.tries <= spinningTries:
		return ctx.Err()
	case !b.sleeps():
		runtime.Gosched()
	default:
		if b.unlist == nil {
			b.unlist = b.heap.group.NoteWait(b.pending)
		}
		b.sleep = min(max(2*b.sleep, shortestSleep), longestSleep)
		select {
		case <-time.After(b.sleep):
		case <-ctx.Done():
		}
	}
	// This also polls the transports, on which the awaited write may be arriving.
	return b.heap.jobFailure(ctx)
}

func (b *backoff) end() {
	if b.unlist != nil {
		b.unlist()
	}
}
