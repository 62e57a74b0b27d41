package ob1

import (
	"context"
	"errors"

	"github.com/mca/mca/components/pml"
)

func (e *engine) Probe(ctx context.Context, from pml.Envelope, wait bool) (pml.Status, bool, error) {
	e.lock()
	defer e.unlock()
	m, err := e.probe(ctx, from, wait)
	if m == nil {
		return pml.Status{}, false, err
	}
	return m.status(), true, nil
}

func (e *engine) Claim(ctx context.Context, from pml.Envelope, wait bool) (pml.Message, error) {
	e.lock()
	defer e.unlock()
	m, err := e.probe(ctx, from, wait)
	if m == nil {
		return nil, err
	}
	e.unexpected.remove(m)
	e.claimed.push(&m.inOrder, m)
	m.claim = &claim{engine: e, message: m, status: m.status()}
	return m.claim, nil
}

func (m *message) status() pml.Status {
	return pml.Status{Envelope: m.key.envelope(), Size: int(m.header.D)}
}

func (e *engine) probe(ctx context.Context, from pml.Envelope, wait bool) (m *message, err error) {
	checked := from
	if from.Context == pml.AnyContext {
		from.Rank, checked = pml.AnySource, pml.Envelope{}
	}
	if err := e.admit(ctx, checked, true); err != nil {
		return nil, err
	}
	k := keyOf(from)
	answered := func() bool {
		if m, err = nil, e.refusal; err == nil {
			m = e.unexpected.find(k)
		}
		// Only a call that would wait for ever needs to hear that its source has left.
		if m == nil && err == nil && wait {
			err = e.hopeless(k)
		}
		return m != nil || err != nil
	}
	if !wait {
		e.glance(answered)
	} else if ended := e.await(ctx, &e.arrival, answered); ended != nil {
		return nil, ended
	}
	answered()
	if m != nil {
		m.probed = true
	}
	return m, err
}

// A claim is a message that a matched probe took.
type claim struct {
	engine  *engine
	message *message // nil once it is received
	status  pml.Status
}

func (c *claim) Status() pml.Status { return c.status }

func (c *claim) Recv(ctx context.Context, buf []byte) (pml.Status, error) {
	e := c.engine
	e.lock()
	defer e.unlock()
	if err := e.admit(ctx, c.status.Envelope, true); err != nil {
		return pml.Status{}, err
	}
	r, err := reserve(ctx, e, &e.receives)
	if err != nil {
		return pml.Status{}, err
	}
	r.buf, r.result = buf, &r.own
	if m := c.message; m == nil {
		e.finishReceive(r, errors.New("the claimed message has already been received"))
	} else {
		e.matchStored(r, m)
	}
	return e.awaitRecv(ctx, r)
}
