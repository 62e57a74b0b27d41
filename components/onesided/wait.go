package onesided

import (
	"cmp"
	"context"
	"runtime"
	"time"
)

// WaitUntil blocks until done accepts an element of a rank's copy, and returns that value.
func WaitUntil[T Integer](ctx context.Context, a *Array[T], rank, index int, done func(T) bool) (T, error) {
	load := operation[T](OpLoad, 0)
	var wait backoff
	var failure error
	for {
		p, err := a.peerOf(ctx, rank, index, 1)
		if err != nil {
			return 0, err
		}
		bits, err := p.apply(ctx, a.offset+index*int(load.Size), load)
		if err := cmp.Or(a.check(), err); err != nil {
			return 0, err
		}
		switch value := fromBits[T](bits); {
		case done(value):
			return value, nil
		case failure != nil: // after one more read, as a rank may have written just before it left
			return 0, failure
		case p.hasLeft():
			failure = leftError(rank)
		default:
			failure = wait.pause(ctx, a.heap, p)
		}
	}
}

// A backoff paces the tries on an element: it spins at first, then yields between tries, then sleeps.
type backoff struct {
	tries int
	sleep time.Duration
}

const (
	spinningTries = 1 << 10
	yieldingTries = 1 << 8
	shortestSleep = 20 * time.Microsecond
	longestSleep  = 2 * time.Millisecond
)

func (b *backoff) sleeps() bool { return b.tries > spinningTries+yieldingTries }

// pause waits before the next try on p's heap. It fails if ctx has ended or the job has failed.
func (b *backoff) pause(ctx context.Context, h *Heap, p *peer) error {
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
		b.sleep = min(max(2*b.sleep, shortestSleep), longestSleep)
		select {
		case <-time.After(b.sleep):
		case <-ctx.Done():
		}
	}
	// This also polls the transports, on which the awaited write may be arriving.
	return h.jobFailure(ctx)
}
