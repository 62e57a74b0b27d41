package job

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mca/mca/components/pml"
)

// A Request is a send or a receive that goes on while its caller does other work. Leave its buffer
// alone from each start until it is done. Its methods are safe for concurrent use.
type Request struct {
	group     *Group
	buf       []byte
	rank, tag int
	mode      Mode
	sends     bool

	mu                sync.Mutex
	starting, started bool
	// picked says that WaitAny has returned the latest start.
	picked bool
	// version changes with latest.
	version uint32
	// borrowers counts the calls that are using latest. It may be freed only when there are none.
	borrowers int32
	// latest is nil before the first start, and once the latest start is known to have succeeded.
	latest pml.Request
	// received describes the message of a receive that has succeeded.
	received struct {
		source, tag int32
		size        int
	}
}

// StartSend is [Group.PrepareSend] and [Request.Start]. After an error there is no request.
func (g *Group) StartSend(ctx context.Context, to, tag int, data []byte, mode Mode) (*Request, error) {
	return g.PrepareSend(to, tag, data, mode).startNew(ctx)
}

// StartRecv is [Group.PrepareRecv] and [Request.Start]. After an error there is no request.
func (g *Group) StartRecv(ctx context.Context, from, tag int, buf []byte) (*Request, error) {
	return g.PrepareRecv(from, tag, buf).startNew(ctx)
}

// startNew needs no lock, as nobody else has the request yet.
func (r *Request) startNew(ctx context.Context) (*Request, error) {
	latest, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	r.latest, r.started = latest, true
	return r, nil
}

// PrepareSend returns a request that does a [Group.SendMode] each time it is started, of what data
// then holds. It does not block, and [Request.Start] reports wrong arguments.
// Starting it and waiting for it allocate nothing.
func (g *Group) PrepareSend(to, tag int, data []byte, mode Mode) *Request {
	return &Request{group: g, buf: data, rank: to, tag: tag, mode: mode, sends: true}
}

// PrepareRecv is as [Group.PrepareSend], for a [Group.Recv].
func (g *Group) PrepareRecv(from, tag int, buf []byte) *Request {
	return &Request{group: g, buf: buf, rank: from, tag: tag}
}

// begin returns no request if it has succeeded already.
func (r *Request) begin(ctx context.Context) (pml.Request, error) {
	g := r.group
	if g.profiled() {
		defer r.recordStart(time.Now())
	}
	switch {
	case r.sends && g.canSend(r.rank, r.tag):
		request, err := g.group.Messenger.StartSend(ctx, g.group.Envelope(r.rank, r.tag), r.buf, r.mode)
		if request == pml.Sent {
			return nil, err
		}
		return request, err
	case !r.sends && g.canReceive(r.rank, r.tag):
		return g.group.Messenger.StartRecv(ctx, g.group.Envelope(r.rank, r.tag), r.buf)
	}
	if r.sends {
		return nil, g.sendNowhere(r.rank, r.tag)
	}
	_, err := g.recvNothing(r.rank, r.tag)
	return nil, err
}

func (r *Request) recordStart(began time.Time) {
	if r.sends {
		r.group.record("StartSend", len(r.buf), began)
	} else {
		r.group.record("StartRecv", 0, began)
	}
}

var (
	errUnderWay   = errors.New("the request is still under way")
	errNotStarted = errors.New("the request has not been started")
)

// Start begins a request that is new or done. It blocks, and uses ctx, only while
// pml_ob1_free_list_max allows no more. After an error the request is as it was.
func (r *Request) Start(ctx context.Context) error {
	r.mu.Lock()
	if r.starting || r.latest != nil && !r.latest.Done() {
		r.mu.Unlock()
		return errUnderWay
	}
	r.starting = true
	r.mu.Unlock()

	next, err := r.begin(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.starting = false
	if err != nil {
		return err
	}
	r.replaceLatest(next)
	r.started, r.picked = true, false
	return nil
}

// replaceLatest takes the place of a request that is done. One that is borrowed is left to the garbage collector.
func (r *Request) replaceLatest(next pml.Request) {
	if r.latest != nil && r.borrowers == 0 {
		r.latest.Free()
	}
	r.latest, r.borrowers = next, 0
	r.version++
}

// Wait blocks until the request is done, and returns the result of its latest start, as often as it
// is called. If ctx ends first, the request goes on.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	var bytes int
	if r.group.profiled() {
		defer r.group.recordCounted("Wait", &bytes, time.Now())
	}
	return r.wait(ctx, &bytes)
}

// wait adds to bytes the size of a received message, unless an earlier call has seen it.
func (r *Request) wait(ctx context.Context, bytes *int) (Status, error) {
	r.mu.Lock()
	latest, version := r.latest, r.version
	if latest == nil {
		defer r.mu.Unlock()
		if !r.started {
			return Status{}, errNotStarted
		}
		return r.status(Status{Source: int(r.received.source), Tag: int(r.received.tag), Size: r.received.size}), nil
	}
	r.borrowers++
	r.mu.Unlock()

	result, err := latest.Wait(ctx)
	received := r.group.status(result)
	*bytes += received.Size

	r.mu.Lock()
	if r.version == version {
		r.borrowers--
		if err == nil {
			r.received.source, r.received.tag, r.received.size = int32(received.Source), int32(received.Tag), received.Size
			r.replaceLatest(nil)
		}
	}
	r.mu.Unlock()
	return r.status(received), err
}

// status describes this request's own message if it is a send.
func (r *Request) status(received Status) Status {
	if r.sends {
		return Status{Source: r.group.Rank(), Tag: r.tag, Size: len(r.buf)}
	}
	if r.rank == NoRank {
		return fromNoRank
	}
	return received
}

// Done reports whether [Request.Wait] would return at once. It does not block.
func (r *Request) Done() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest == nil || r.latest.Done()
}

// Cancel ends a receive that has not matched, with [ErrCanceled], and reports whether it did.
// It does nothing to any other request, and does not block.
func (r *Request) Cancel() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest != nil && r.latest.Cancel()
}
