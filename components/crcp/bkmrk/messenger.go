package bkmrk

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte"
)

// messenger counts the messages that pass through a pml, holds new ones back during a pause, and
// answers receives from the drained messages first.
type messenger struct {
	pml.Messenger
	log     *zerolog.Logger
	rank    int
	control *control // nil until Connect
	// sent is by destination. received is by source, with a last one for receives from any.
	sent, received []counter

	// These mirror fields under mu, so that a usual call takes no lock. Receives need it during a pause,
	// and while there are drained messages.
	pausing, receivesNeedLock atomic.Bool
	sendEnded                 chan struct{}
	// held counts the calls that wait for a pause to end.
	held atomic.Int64

	mu      sync.Mutex
	resumed chan struct{} // nil unless a pause is on
	drained drainedList
	// claimed has the drained messages that have been claimed, and not yet received.
	claimed map[*replayed]struct{}
	probes  map[*probeInProgress]struct{}
}

// A counter counts one peer's messages, and in its low bits the calls in progress, so that
// one atomic step ends a call and counts its message.
type counter struct {
	word atomic.Uint64
	_    [56]byte
}

const callBits = 24

func (t *counter) begin()           { t.word.Add(1) }
func (t *counter) abandon()         { t.word.Add(^uint64(0)) }
func (t *counter) complete()        { t.word.Add(1<<callBits - 1) }
func (t *counter) count()           { t.word.Add(1 << callBits) }
func (t *counter) calls() uint64    { return t.word.Load() % (1 << callBits) }
func (t *counter) messages() uint64 { return t.word.Load() >> callBits }

func (t *counter) end(passed bool) {
	if passed {
		t.complete()
	} else {
		t.abandon()
	}
}

func (m *messenger) Connect(ctx context.Context, job *rte.Roster) error {
	if m.sent == nil {
		m.rank, m.sent, m.received = job.Rank(), make([]counter, job.Size()), make([]counter, job.Size()+1)
		m.control = &control{messenger: m.Messenger, rank: job.Rank(), size: job.Size(), unread: map[int]controlMessage{}}
	}
	return m.Messenger.Connect(ctx, job)
}

// lockUnpaused takes the lock at a moment when no pause is on.
func (m *messenger) lockUnpaused(ctx context.Context) error {
	for {
		m.mu.Lock()
		resumed := m.resumed
		if resumed == nil {
			return nil
		}
		m.mu.Unlock()
		if err := m.awaitResume(ctx, resumed); err != nil {
			return err
		}
	}
}

// beginSend counts a call before it looks for a pause, so that a pause either sees it or is seen.
// Unless it reports true, waitForResume must follow. The two are separate so that this one is inlined.
func (m *messenger) beginSend(t *counter) bool {
	t.begin()
	return !m.pausing.Load()
}

// waitForResume puts a send off until the pause is over.
func (m *messenger) waitForResume(ctx context.Context, t *counter) error {
	t.abandon()
	m.notifySendEnded()
	if err := m.lockUnpaused(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	t.begin()
	return nil
}

func (m *messenger) notifySendEnded() {
	if m.pausing.Load() {
		select {
		case m.sendEnded <- struct{}{}:
		default:
		}
	}
}

func (m *messenger) Send(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) error {
	if uint(to.Rank) >= uint(len(m.sent)) {
		return m.Messenger.Send(ctx, to, data, mode) // which says what is wrong
	}
	t := &m.sent[to.Rank]
	if !m.beginSend(t) {
		if err := m.waitForResume(ctx, t); err != nil {
			return err
		}
	}
	err := m.Messenger.Send(ctx, to, data, mode)
	t.end(err == nil)
	m.notifySendEnded()
	return err
}

func (m *messenger) StartSend(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) (pml.Request, error) {
	if uint(to.Rank) >= uint(len(m.sent)) {
		return m.Messenger.StartSend(ctx, to, data, mode)
	}
	t := &m.sent[to.Rank]
	if !m.beginSend(t) {
		if err := m.waitForResume(ctx, t); err != nil {
			return nil, err
		}
	}
	request, err := m.Messenger.StartSend(ctx, to, data, mode)
	t.end(err == nil)
	m.notifySendEnded()
	return request, err
}

// receiving returns the counter of the receives from a rank, or from any.
func (m *messenger) receiving(rank int) *counter {
	return &m.received[min(uint(rank), uint(len(m.received)-1))]
}

// beginDirect counts a receive as open, if it can go straight to the pml.
func (m *messenger) beginDirect(t *counter) bool {
	// The first look keeps a call that a pause holds back from counting as open, even for a moment.
	if !m.receivesNeedLock.Load() {
		t.begin()
		if !m.receivesNeedLock.Load() {
			return true
		}
		t.abandon()
	}
	return false
}

// beginRecv counts a receive as open, and returns the drained message that answers it, if any.
func (m *messenger) beginRecv(ctx context.Context, from pml.Envelope) (*replayed, error) {
	t := m.receiving(from.Rank)
	if m.beginDirect(t) {
		return nil, nil
	}
	if err := m.lockUnpaused(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.begin()
	return m.takeDrained(from), nil
}

func (m *messenger) takeDrained(from pml.Envelope) *replayed {
	found := m.drained.find(from)
	if found == nil {
		return nil
	}
	m.drained.remove(found)
	m.receivesNeedLock.Store(len(m.drained) > 0)
	return &replayed{found.Message}
}

// endRecv closes a receive from the pml, and credits its message to the rank that sent it.
func (m *messenger) endRecv(from int, status pml.Status, err error) {
	switch t := m.receiving(from); {
	case err != nil && !errors.Is(err, pml.ErrTruncated):
		t.abandon()
	case from == status.Rank:
		t.complete()
	default:
		m.received[status.Rank].count()
		t.abandon()
	}
}

func (m *messenger) Recv(ctx context.Context, from pml.Envelope, buf []byte) (pml.Status, error) {
	if m.received == nil {
		return m.Messenger.Recv(ctx, from, buf)
	}
	t := m.receiving(from.Rank)
	if !m.beginDirect(t) {
		old, err := m.beginRecv(ctx, from)
		switch {
		case err != nil:
			return pml.Status{}, err
		case old != nil:
			status, err := old.copyTo(buf)
			t.abandon() // it was counted when it was drained
			return status, err
		}
	}
	status, err := m.Messenger.Recv(ctx, from, buf)
	if err == nil && status.Rank == from.Rank {
		t.complete() // the usual case, without a call
	} else {
		m.endRecv(from.Rank, status, err)
		m.addDrained(err)
	}
	return status, err
}

func (m *messenger) StartRecv(ctx context.Context, from pml.Envelope, buf []byte) (pml.Request, error) {
	if m.received == nil {
		return m.Messenger.StartRecv(ctx, from, buf)
	}
	old, err := m.beginRecv(ctx, from)
	if err != nil {
		return nil, err
	}
	if old != nil {
		status, err := old.copyTo(buf)
		return m.newOpenReceive(finished{status, err}, from.Rank), nil
	}
	request, err := m.Messenger.StartRecv(ctx, from, buf)
	if err != nil {
		m.endRecv(from.Rank, pml.Status{}, err)
		return nil, err
	}
	return m.newOpenReceive(request, from.Rank), nil
}

// An openReceive stays open until the program has seen it end.
type openReceive struct {
	pml.Request
	owner *messenger
	from  int
	ended sync.Once
}

var freeReceives = sync.Pool{New: func() any { return new(openReceive) }}

func (m *messenger) newOpenReceive(request pml.Request, from int) *openReceive {
	r := freeReceives.Get().(*openReceive)
	r.Request, r.owner, r.from = request, m, from
	return r
}

func (r *openReceive) Free() {
	r.Request.Free()
	*r = openReceive{}
	freeReceives.Put(r)
}

func (r *openReceive) end(status pml.Status, err error) {
	if _, drained := r.Request.(finished); drained {
		r.owner.receiving(r.from).abandon() // it was counted when it was drained
	} else {
		r.owner.endRecv(r.from, status, err)
	}
}

func (r *openReceive) Wait(ctx context.Context) (pml.Status, error) {
	status, err := r.Request.Wait(ctx)
	if err != nil && !r.Request.Done() {
		r.owner.addDrained(err)
		return status, err
	}
	if err != nil {
		// The error may have been the context's, with the receive ending just after.
		status, err = r.Request.Wait(context.WithoutCancel(ctx))
	}
	r.ended.Do(func() { r.end(status, err) })
	return status, err
}

func (r *openReceive) Finish() (pml.Status, error) {
	status, err := r.Request.Finish()
	r.ended.Do(func() { r.end(status, err) })
	return status, err
}

func (r *openReceive) Done() bool   { return r.seen(r.Request.Done()) }
func (r *openReceive) Cancel() bool { return r.seen(r.Request.Cancel()) }

func (r *openReceive) seen(ended bool) bool {
	if ended {
		_, _ = r.Wait(context.Background()) // returns at once, and the program gets the result from its own Wait
	}
	return ended
}

// finished is a request that a drained message has answered.
type finished struct {
	status pml.Status
	err    error
}

func (f finished) Wait(context.Context) (pml.Status, error) { return f.status, f.err }
func (f finished) Finish() (pml.Status, error)              { return f.status, f.err }
func (finished) Done() bool                                 { return true }
func (finished) Free()                                      {}
func (finished) Cancel() bool                               { return false }
