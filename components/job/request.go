package job

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/mca/mca/components/pml"
)

// A Request is a send or a receive that goes on while its caller does other work. Leave its buffer
// alone from each start until it is done. Its methods are safe for concurrent use.
type Request struct {
	group *Group
	begin func(context.Context) (pml.Request, error)
	// sends says that the status has this rank as its source.
	sends bool

	starting sync.Mutex
	latest   atomic.Pointer[pml.Request]
}

// StartSend is [Group.PrepareSend] and [Request.Start]. After an error there is no request.
func (g *Group) StartSend(ctx context.Context, to, tag int, data []byte, mode Mode) (*Request, error) {
	return started(ctx, g.PrepareSend(to, tag, data, mode))
}

// StartRecv is [Group.PrepareRecv] and [Request.Start]. After an error there is no request.
func (g *Group) StartRecv(ctx context.Context, from, tag int, buf []byte) (*Request, error) {
	return started(ctx, g.PrepareRecv(from, tag, buf))
}

func started(ctx context.Context, r *Request) (*Request, error) {
	if err := r.Start(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// PrepareSend returns a request that does a [Group.SendMode] each time it is started, of what data
// then holds. It does not block, and [Request.Start] reports wrong arguments.
func (g *Group) PrepareSend(to, tag int, data []byte, mode Mode) *Request {
	return &Request{group: g, sends: true, begin: func(ctx context.Context) (pml.Request, error) {
		if !g.canSend(to, tag) {
			return nil, g.badAddress(to, tag)
		}
		return g.group.Messenger.StartSend(ctx, g.group.Envelope(to, tag), data, mode)
	}}
}

// PrepareRecv is as [Group.PrepareSend], for a [Group.Recv].
func (g *Group) PrepareRecv(from, tag int, buf []byte) *Request {
	return &Request{group: g, begin: func(ctx context.Context) (pml.Request, error) {
		if !g.canReceive(from, tag) {
			return nil, g.badAddress(from, tag)
		}
		return g.group.Messenger.StartRecv(ctx, g.group.Envelope(from, tag), buf)
	}}
}

var (
	errUnderWay   = errors.New("the request is still under way")
	errNotStarted = errors.New("the request has not been started")
)

// Start begins a request that is new or done. It blocks, and uses ctx, only while
// pml_ob1_free_list_max allows no more. After an error the request is as it was.
func (r *Request) Start(ctx context.Context) error {
	if !r.starting.TryLock() {
		return errUnderWay
	}
	defer r.starting.Unlock()
	if !r.Done() {
		return errUnderWay
	}
	next, err := r.begin(ctx)
	if err == nil {
		r.latest.Store(&next)
	}
	return err
}

// Wait blocks until the request is done, and returns the result of its latest start, as often as it
// is called. If ctx ends first, the request goes on.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	latest := r.latest.Load()
	if latest == nil {
		return Status{}, errNotStarted
	}
	result, err := (*latest).Wait(ctx)
	status := r.group.status(result)
	if r.sends {
		status.Source = r.group.Rank()
	}
	return status, err
}

// Done reports whether [Request.Wait] would return at once. It does not block.
func (r *Request) Done() bool {
	latest := r.latest.Load()
	return latest == nil || (*latest).Done()
}

// Cancel ends a receive that has not matched, with [ErrCanceled], and reports whether it did.
// It does nothing to any other request, and does not block.
func (r *Request) Cancel() bool {
	latest := r.latest.Load()
	return latest != nil && (*latest).Cancel()
}
