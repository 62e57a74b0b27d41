package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// WaitAll blocks until all the requests are done, even if some fail, and passes over any that are nil. Its
// error has each failure with the request's index. If ctx ends first, the requests go on.
// Afterwards [Request.Wait] gives a request's status at once.
func WaitAll(ctx context.Context, requests ...*Request) error {
	var bytes int
	if i := slices.IndexFunc(requests, func(r *Request) bool { return r != nil }); i >= 0 && requests[i].group.profiled() {
		defer requests[i].group.recordCounted("WaitAll", &bytes, time.Now())
	}
	var failures []error
	for i, r := range requests {
		if r == nil {
			continue
		}
		if _, err := r.wait(ctx, &bytes); err != nil {
			failures = append(failures, fmt.Errorf("request %d: %w", i, err))
			if errors.Is(err, ctx.Err()) {
				break
			}
		}
	}
	return errors.Join(failures...)
}

// ErrNoRequests means that [WaitAny] had no request left to wait for.
var ErrNoRequests = errors.New("no request is left to wait for")

var errSeveralJobs = errors.New("the requests belong to different jobs or ranks")

// WaitAny blocks until one of the requests is done, and returns its index and what [Request.Wait] would.
// It returns each start of a request once, so a loop can give it the same list until [ErrNoRequests]. It passes
// over requests that are nil or have not been started. They may be of different groups of one job. Of several
// that are done, it returns the first in the list.
//
// The index is -1 if the error is not that of a request. If ctx ends first, the requests go on.
func WaitAny(ctx context.Context, requests ...*Request) (int, Status, error) {
	g, err := groupOf(requests)
	var bytes int
	if g != nil && g.profiled() {
		defer g.recordCounted("WaitAny", &bytes, time.Now())
	}
	if err != nil {
		return -1, Status{}, err
	}
	// The count is read before the requests are, so one that ends in between changes it.
	var ended uint64
	for {
		i, picked := pickAny(requests)
		switch {
		case picked:
			status, err := requests[i].wait(ctx, &bytes)
			return i, status, err
		case i < 0:
			return -1, Status{}, ErrNoRequests
		case ctx.Err() != nil:
			// The request's own error says what it waits for.
			if _, err := requests[i].wait(ctx, &bytes); errors.Is(err, ctx.Err()) {
				return -1, Status{}, fmt.Errorf("no request is done, such as request %d: %w", i, err)
			}
			continue
		}
		if ended, err = g.group.Messenger.AwaitRequests(ctx, ended); err != nil && ctx.Err() == nil {
			return -1, Status{}, err
		}
	}
}

// pickAny returns the index of a request that it has picked, or else of one that is under way, or else -1.
func pickAny(requests []*Request) (index int, picked bool) {
	index = -1
	for i, r := range requests {
		picked, underWay := r.pick()
		if picked {
			return i, true
		}
		if underWay && index < 0 {
			index = i
		}
	}
	return index, false
}

// groupOf returns the group of one of the requests, which must all be of one job.
func groupOf(requests []*Request) (g *Group, err error) {
	for _, r := range requests {
		if r == nil {
			continue
		}
		if g != nil && g.group.Messenger != r.group.group.Messenger {
			return nil, errSeveralJobs
		}
		g = r.group
	}
	return g, nil
}

// pick succeeds once for each start, when that is done.
func (r *Request) pick() (picked, underWay bool) {
	if r == nil {
		return false, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.started || r.picked {
		return false, false
	}
	r.picked = r.latest == nil || r.latest.Done()
	return r.picked, !r.picked
}
