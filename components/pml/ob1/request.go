package ob1

import (
	"context"
	"sync"
	"time"

	"github.com/mca/mca/components/pml"
)

// A request outlives its operation, which goes back to its free list as soon as it is done.
type request struct {
	result
	messenger *messenger
	// One of these is set until it is done.
	receive *receive
	send    *send
}

var freeRequests = sync.Pool{New: func() any { return new(request) }}

func (m *messenger) newRequest() *request {
	r, _ := freeRequests.Get().(*request)
	r.messenger = m
	return r
}

func (r *request) Free() {
	*r = request{}
	freeRequests.Put(r)
}

func (m *messenger) StartSend(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) (pml.Request, error) {
	m.loop.Lock()
	defer m.loop.Unlock()
	s, err := m.senderFor(ctx, to, mode)
	if err != nil {
		return nil, err
	}
	held := false
	if s.out.batcher() != nil && (mode == pml.Standard || mode == pml.Ready) {
		held = s.burst.holds(time.Now(), len(data))
		defer func() { s.burst.lastEnd = time.Now() }()
	}
	if !held && s.sendAtOnce(to, data, mode) {
		return pml.Sent, nil
	}
	r := m.newRequest()
	op, err := m.queueSend(ctx, s, to, data, mode, &r.result)
	if err != nil {
		return nil, err
	}
	r.send, r.done = op, op == nil
	if held {
		s.out.markBusy()
	} else {
		s.sendOrMarkBusy()
	}
	return r, nil
}

func (m *messenger) StartRecv(ctx context.Context, from pml.Envelope, buf []byte) (pml.Request, error) {
	r := m.newRequest()
	m.loop.Lock()
	defer m.loop.Unlock()
	op, err := m.beginRecv(ctx, from, buf, &r.result)
	if err != nil {
		return nil, err
	}
	r.receive = op
	return r, nil
}

func (m *messenger) AwaitRequests(ctx context.Context, seen uint64) (uint64, error) {
	m.loop.Lock()
	defer m.loop.Unlock()
	count := func() uint64 { return 1 + m.completions }
	m.waitsForAny++
	err := m.loop.Await(ctx, &m.completed, func() bool { return count() != seen })
	m.waitsForAny--
	return count(), err
}

func (r *request) Wait(ctx context.Context) (pml.Status, error) {
	m := r.messenger
	m.loop.Lock()
	defer m.loop.Unlock()
	r.waiters++
	err := m.loop.Await(ctx, &r.Signal, r.isDone)
	r.waiters--
	switch {
	case r.done:
		return r.status, r.err
	case r.receive != nil:
		return pml.Status{}, m.explain(err, m.pendingReceive(r.receive))
	}
	return pml.Status{}, m.explain(err, m.pendingSend(r.send))
}

func (r *request) Finish() (pml.Status, error) {
	m := r.messenger
	m.loop.Lock()
	if !r.done && r.receive != nil && r.receive.from != nil {
		m.awaitTransfer(r.receive.from.rank, r.receive.from.out, &r.result)
	}
	m.loop.Unlock()
	return r.Wait(context.Background())
}

func (r *request) Done() bool {
	loop := r.messenger.loop
	loop.Lock()
	defer loop.Unlock()
	loop.TryAwait(r.isDone)
	return r.done
}

func (r *request) Cancel() bool {
	m := r.messenger
	m.loop.Lock()
	defer m.loop.Unlock()
	return !r.done && r.receive != nil && m.matcher.withdraw(r.receive, pml.ErrCanceled)
}
