// Package inprocess runs the ranks of a job in one process, for tests.
package inprocess

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Ranks makes a job of n ranks, and returns a component for each one's runtime, by rank. They are
// all called rte/inprocess, and outrank the other launchers. Each opens only once. Closing one
// fails the others' pending and later exchanges, with a *[pml.PeerError]. Ranks does not block.
func Ranks(n int) []*framework.Component {
	j := &job{opened: make([]bool, n), current: newRound(n), broken: make(chan struct{})}
	components := make([]*framework.Component, n)
	for rank := range components {
		l := &launcher{job: j, rank: rank, lock: make(chan struct{}, 1)}
		components[rank] = rte.Framework.Component("inprocess", 100, l.open).Version("1.0.0").CheckpointReady()
	}
	return components
}

type job struct {
	mu      sync.Mutex
	opened  []bool
	current *round
	// err is set before broken is closed.
	err    error
	broken chan struct{}
}

type round struct {
	values   [][]byte
	missing  int
	complete chan struct{}
}

func newRound(n int) *round {
	return &round{values: make([][]byte, n), missing: n, complete: make(chan struct{})}
}

func (j *job) fail(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		j.err = err
		close(j.broken)
	}
}

func (j *job) contribute(rank int, value []byte) (*round, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil {
		return nil, j.err
	}
	r := j.current
	r.values[rank] = slices.Clone(value)
	r.missing--
	if r.missing == 0 {
		close(r.complete)
		j.current = newRound(len(r.values))
	}
	return r, nil
}

type launcher struct {
	job  *job
	rank int
	lock chan struct{}
}

func (l *launcher) open(_ context.Context, h *framework.Host) (rte.Launcher, error) {
	l.job.mu.Lock()
	defer l.job.mu.Unlock()
	if l.job.opened[l.rank] {
		return nil, fmt.Errorf("rank %d has been opened before: each runtime needs a component of its own", l.rank)
	}
	l.job.opened[l.rank] = true
	h.OnClose(func(context.Context) error {
		l.job.fail(&pml.PeerError{Rank: l.rank, Err: errors.New("it has closed its runtime")})
		return nil
	})
	return l, nil
}

func (l *launcher) Rank() int             { return l.rank }
func (l *launcher) Size() int             { return len(l.job.opened) }
func (l *launcher) Lost() <-chan struct{} { return nil }

func (l *launcher) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, l.giveUp(ctx)
	}
	r, err := l.job.contribute(l.rank, mine)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, l.giveUp(ctx)
	case <-l.job.broken:
	case <-r.complete:
	}
	// A rank may close right after the last round, which has still succeeded.
	select {
	case <-r.complete:
	default:
		return nil, l.job.err
	}
	all := make([][]byte, len(r.values))
	for rank, value := range r.values {
		all[rank] = slices.Clone(value)
	}
	return all, nil
}

func (l *launcher) giveUp(ctx context.Context) error {
	// Not wrapped: to the other ranks it would seem that their own context had ended.
	l.job.fail(&pml.PeerError{Rank: l.rank, Err: errors.New("it gave up an exchange: " + context.Cause(ctx).Error())})
	return context.Cause(ctx)
}
