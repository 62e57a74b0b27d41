package ob1

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/match"
	"github.com/mca/mca/config"
)

// check checks a call and its envelope. Wildcards are for receives.
func (m *messenger) check(ctx context.Context, env pml.Envelope, receiving bool) error {
	switch {
	case m.refusal != nil:
		return m.refusal
	case uint(env.Rank) >= uint(len(m.peers.ranks)) && (!receiving || env.Rank != pml.AnySource):
		return fmt.Errorf("there is no rank %d in a job of %d", env.Rank, len(m.peers.ranks))
	case env.Tag < math.MinInt32 || env.Tag > math.MaxInt32 || env.Tag == pml.AnyTag && !receiving:
		return fmt.Errorf("a message cannot have the tag %d", env.Tag)
	case env.Context == pml.AnyContext:
		return errors.New("only a probe can take any context")
	}
	return ctx.Err()
}

// reserve takes an object from a free list, waiting for one if as many are in use as is allowed.
func reserve[T any](ctx context.Context, m *messenger, list *freeList[T]) (*T, error) {
	if list.exhausted(m.pools) {
		wait := otherWait(pml.AnySource, "one of this rank's requests to end, as they have reached the limit "+freeListMax.Name())
		if err := m.awaitListed(ctx, wait, &list.returned, func() bool { return !list.exhausted(m.pools) || m.refusal != nil }); err != nil {
			return nil, err
		}
		if m.refusal != nil {
			return nil, m.refusal
		}
	}
	return list.take(m.pools), nil
}

// silenceLimit is how long a call whose context has ended waits for a peer that does nothing.
const silenceLimit = 5 * time.Second

var errSilent = errors.New("it stopped answering in the middle of a message")

// awaitTransfer waits for an operation that is past calling off, because a rank has or is using
// its buffer. The only other way out is to give that rank up.
func (m *messenger) awaitTransfer(rank int, out *outbox, r *result) {
	for !r.done {
		before := out.activity
		ctx, cancel := context.WithTimeout(context.Background(), silenceLimit)
		err := m.loop.Await(ctx, &r.Signal, r.isDone)
		cancel()
		if err != nil && out.activity == before {
			m.peers.lose(rank, errSilent)
		}
	}
}

func (m *messenger) Send(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) error {
	m.loop.Lock()
	s, err := m.senderFor(ctx, to, mode)
	if err != nil || s.sendAtOnce(to, data, mode) {
		m.loop.Unlock()
		return err
	}
	op, err := m.queueSend(ctx, s, to, data, mode, nil)
	s.sendOrMarkBusy()
	if op != nil {
		// Even a wait that fails may finish the send, as it hands the polling over.
		if err := m.loop.Await(ctx, &op.own.Signal, op.own.isDone); err != nil && !op.own.done {
			s.retract(op, m.explain(err, m.pendingSend(op)))
			m.awaitTransfer(to.Rank, s.out, &op.own)
		}
		err = op.own.err
		s.release(op)
	}
	m.loop.Unlock()
	return err
}

// senderFor checks a send, and returns the sender to its rank.
func (m *messenger) senderFor(ctx context.Context, to pml.Envelope, mode pml.Mode) (*sender, error) {
	if err := m.check(ctx, to, false); err != nil {
		return nil, err
	}
	if err := m.peers.losses.failsCollective(to.Context, to.Tag); err != nil {
		return nil, err
	}
	state := &m.peers.ranks[to.Rank]
	switch {
	case state.ended != nil:
		return nil, state.ended
	case mode < pml.Standard || mode > pml.Ready:
		return nil, fmt.Errorf("there is no send mode %d", mode)
	case state.peer != nil:
		return &state.peer.sender, nil
	}
	p, err := m.peers.peer(to.Rank)
	if err != nil {
		m.peers.noteMiss(to.Rank)
		return nil, err
	}
	return &p.sender, nil
}

// queueSend sends nothing yet. It returns no send if the caller has nothing to wait for. A nil result means that the call blocks.
func (m *messenger) queueSend(ctx context.Context, s *sender, to pml.Envelope, data []byte, mode pml.Mode, r *result) (*send, error) {
	// A rank that only sends has not looked at the credit that came back.
	m.loop.TryAwait(func() bool { return s.balance.Bytes >= min(len(data), m.eagerLimit)+flow.MessageOverhead })
	op, err := reserve(ctx, m, &m.sends)
	if err != nil {
		return nil, err
	}
	lost := m.peers.losses.failsCollective(to.Context, to.Tag)
	switch ended := m.peers.ranks[to.Rank].ended; {
	case m.refusal != nil:
		err = m.refusal
	case lost != nil:
		err = lost
	case ended != nil:
		err = ended
	case mode == pml.Buffered && config.Size(m.bufferedBytes+len(data)) > m.bufferSize:
		err = fmt.Errorf("%w of %d bytes: %d are waiting, and pml_ob1_buffer_size is %s", pml.ErrBufferFull, len(data), m.bufferedBytes, m.bufferSize)
	case mode == pml.Buffered:
		r = nil
	case r == nil:
		r = &op.own
	}
	if err != nil {
		m.freeSend(op)
		return nil, err
	}
	op.to, op.data, op.mode, op.result = to, data, mode, r
	// A rank with receives of its own, or without a CPU of its own, has no time to spare.
	op.canHelp = r == &op.own && !m.loop.Oversubscribed() && m.receives.inUse() == 0
	s.enqueue(op)
	if r == nil {
		return nil, nil
	}
	return op, nil
}

func (m *messenger) Recv(ctx context.Context, from pml.Envelope, buf []byte) (status pml.Status, err error) {
	m.loop.Lock()
	op, err := m.beginRecv(ctx, from, buf, nil)
	if err == nil {
		status, err = m.awaitRecv(ctx, op)
	}
	m.loop.Unlock()
	return status, err
}

func (m *messenger) awaitRecv(ctx context.Context, op *receive) (pml.Status, error) {
	if err := m.loop.Await(ctx, &op.own.Signal, op.own.isDone); err != nil && !op.own.done {
		if op.from == nil {
			m.matcher.withdraw(op, m.explain(err, m.pendingReceive(op)))
		} else {
			m.awaitTransfer(op.from.rank, op.from.out, &op.own)
		}
	}
	status, err := op.own.status, op.own.err
	m.freeReceive(op)
	return status, err
}

// beginRecv matches or posts a receive. A nil result means that the call blocks.
func (m *messenger) beginRecv(ctx context.Context, from pml.Envelope, buf []byte, r *result) (*receive, error) {
	if err := m.check(ctx, from, true); err != nil {
		return nil, err
	}
	op, err := reserve(ctx, m, &m.receives)
	if err != nil {
		return nil, err
	}
	if r == nil {
		r = &op.own
	}
	key := match.KeyOf(from)
	op.posted.Key, op.buf, op.result = key, buf, r
	if err := m.peers.losses.failsCollective(from.Context, from.Tag); err != nil {
		m.finishReceive(op, err)
	} else if stored := m.matcher.unexpected.Find(key); stored != nil {
		m.matcher.receive(op, stored)
	} else if loss := m.peers.losses.nextFor(key); loss.hasCome() {
		m.finishReceive(op, loss.tell())
	} else if err := m.peers.cannotMatch(key); err != nil {
		m.finishReceive(op, err)
	} else {
		m.matcher.posted.Add(&op.posted, op)
	}
	return op, nil
}

func (m *messenger) Probe(ctx context.Context, from pml.Envelope, wait bool) (pml.Status, bool, error) {
	m.loop.Lock()
	defer m.loop.Unlock()
	found, err := m.probe(ctx, from, wait)
	if found == nil {
		return pml.Status{}, false, err
	}
	return found.status(), true, nil
}

func (m *messenger) Claim(ctx context.Context, from pml.Envelope, wait bool) (pml.Message, error) {
	m.loop.Lock()
	defer m.loop.Unlock()
	found, err := m.probe(ctx, from, wait)
	if found == nil {
		return nil, err
	}
	c := &claim{messenger: m, status: found.status()}
	m.matcher.claim(found, c)
	return c, nil
}

func (m *messenger) probe(ctx context.Context, from pml.Envelope, wait bool) (*message, error) {
	checked := from
	if from.Context == pml.AnyContext {
		from.Rank, checked = pml.AnySource, pml.Envelope{}
	}
	if err := m.check(ctx, checked, true); err != nil {
		return nil, err
	}
	key := match.KeyOf(from)
	loss := m.peers.losses.nextFor(key)
	answer := func() (*message, error) {
		if m.refusal != nil {
			return nil, m.refusal
		}
		if err := m.peers.losses.failsCollective(from.Context, from.Tag); err != nil {
			return nil, err
		}
		switch found := m.matcher.unexpected.Find(key); {
		case found != nil:
			return found, nil
		case loss.hasCome():
			return nil, loss.peek()
		case !wait: // only a call that would wait for ever needs to hear that its source has left
			return nil, m.peers.whyLost(from.Rank)
		}
		return nil, m.peers.cannotMatch(key)
	}
	answered := func() bool {
		found, err := answer()
		return found != nil || err != nil
	}
	var err error
	switch {
	case !wait:
		m.loop.TryAwait(answered)
	case from.Context == pml.AnyContext || answered(): // the former is a layer's, and no call of the program
		err = m.loop.Await(ctx, &m.matcher.arrival, answered)
	default:
		err = m.awaitListed(ctx, m.waitForMatch(from), &m.matcher.arrival, answered)
	}
	if err != nil {
		return nil, err
	}
	found, err := answer()
	if found != nil {
		found.probed = true
	} else if loss.hasCome() {
		loss.markTold()
	}
	return found, err
}

// A claim is a message that Claim took.
type claim struct {
	messenger *messenger
	message   *message // nil once it is received
	status    pml.Status
}

func (c *claim) Status() pml.Status { return c.status }

func (c *claim) Recv(ctx context.Context, buf []byte) (pml.Status, error) {
	m := c.messenger
	m.loop.Lock()
	defer m.loop.Unlock()
	if err := m.check(ctx, c.status.Envelope, true); err != nil {
		return pml.Status{}, err
	}
	op, err := reserve(ctx, m, &m.receives)
	if err != nil {
		return pml.Status{}, err
	}
	op.buf, op.result = buf, &op.own
	if c.message == nil {
		m.finishReceive(op, errors.New("the claimed message has already been received"))
	} else {
		m.matcher.receive(op, c.message)
	}
	return m.awaitRecv(ctx, op)
}
