package bkmrk

import (
	"context"
	"errors"
	"sync"

	"github.com/mca/mca/components/pml"
)

// A probeInProgress is a probe of the pml. A pause interrupts it, since the message that it waits
// for may be drained, and it then begins again.
type probeInProgress struct {
	interrupt func()
	ended     chan struct{}
}

// probe calls inDrained, under the lock, and if that finds nothing, inPML.
func (m *messenger) probe(ctx context.Context, wait bool, inDrained func() bool, inPML func(context.Context) error) error {
	for {
		if err := m.lockUnpaused(ctx); err != nil {
			return err
		}
		if ctx.Err() == nil && inDrained() {
			m.mu.Unlock()
			return nil
		}
		if !wait {
			// The lock holds a pause off for this moment, which spares a rank that polls the allocations below.
			err := inPML(ctx)
			m.mu.Unlock()
			return err
		}
		interruptible, interrupt := context.WithCancel(ctx)
		p := &probeInProgress{interrupt, make(chan struct{})}
		m.probes[p] = struct{}{}
		m.mu.Unlock()

		err := inPML(interruptible)
		interrupt()
		close(p.ended)
		m.mu.Lock()
		delete(m.probes, p)
		m.mu.Unlock()
		if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			m.addDrained(err)
			return err
		}
	}
}

func (m *messenger) Probe(ctx context.Context, from pml.Envelope, wait bool) (status pml.Status, found bool, err error) {
	err = m.probe(ctx, wait, func() bool {
		if old := m.drained.find(from); old != nil {
			status, found = replayed{old.Message}.status(), true
		}
		return found
	}, func(ctx context.Context) (err error) {
		status, found, err = m.Messenger.Probe(ctx, from, wait)
		return err
	})
	return status, found, err
}

func (m *messenger) Claim(ctx context.Context, from pml.Envelope, wait bool) (claimed pml.Message, err error) {
	open := func(c *claim) {
		m.receiving(c.status.Rank).begin()
		claimed = c
	}
	err = m.probe(ctx, wait, func() bool {
		old := m.takeDrained(from)
		if old != nil {
			m.claimed[old] = struct{}{}
			open(&claim{owner: m, status: old.status(), old: old})
		}
		return old != nil
	}, func(ctx context.Context) error {
		message, err := m.Messenger.Claim(ctx, from, wait)
		if message != nil {
			open(&claim{owner: m, status: message.Status(), live: message})
		}
		return err
	})
	return claimed, err
}

// A claim is an open receive of a drained message or of a live one.
type claim struct {
	owner  *messenger
	status pml.Status

	mu   sync.Mutex
	old  *replayed
	live pml.Message
}

func (m *messenger) forgetClaim(old *replayed) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.claimed, old)
}

func (c *claim) Status() pml.Status { return c.status }

func (c *claim) Recv(ctx context.Context, buf []byte) (pml.Status, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.old; old != nil {
		c.old = nil
		c.owner.forgetClaim(old)
		defer c.owner.receiving(c.status.Rank).abandon()
		return old.copyTo(buf)
	}
	if c.live == nil {
		return pml.Status{}, errors.New("the claimed message has already been received")
	}
	status, err := c.live.Recv(ctx, buf)
	if err == nil || errors.Is(err, pml.ErrTruncated) {
		c.live = nil
		c.owner.endRecv(c.status.Rank, status, err)
	}
	return status, err
}
