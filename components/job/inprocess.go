package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mca/mca/components/rte/inprocess"
	"github.com/mca/mca/framework"
)

var errExited = errors.New("its goroutine exited")

// RunInProcess is [Run] for tests: each rank is a goroutine of this process, with a runtime of its
// own and the real transports. The first failure ends the context of the other ranks, and is
// returned once they have all ended. If it names another rank, and that one failed for a reason of
// its own, the error has both, with that reason first.
//
// Under rte_base_survive, a rank whose body fails is lost to the others, who go on. Its error is still returned.
func RunInProcess(ctx context.Context, ranks int, opts framework.Options, body func(context.Context, *Job) error, more ...*framework.Component) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	failures := &rankFailures{cancel: cancel, byRank: map[int]error{}}
	var running sync.WaitGroup
	for rank, launcher := range inprocess.Ranks(max(ranks, 1)) {
		// The body's failure is recorded before its rank closes, which makes the others fail too.
		recordedBody := func(ctx context.Context, j *Job) error {
			failures.survivable.Store(j.group.Losses != nil)
			err := errExited // stays if body calls testing.T.Fatal
			defer func() { failures.record(rank, err) }()
			err = body(ctx, j)
			return err
		}
		running.Go(func() {
			failures.record(rank, runRank(ctx, rank, opts, recordedBody, append(slices.Clip(more), launcher)))
		})
	}
	running.Wait()
	return failures.firstWithCause()
}

// rankFailures has the first failure of each rank.
type rankFailures struct {
	cancel func()
	// survivable says that the ranks have joined with rte_base_survive.
	survivable atomic.Bool

	mu     sync.Mutex
	byRank map[int]error
	first  int
}

func (f *rankFailures) record(rank int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil || f.byRank[rank] != nil {
		return
	}
	if len(f.byRank) == 0 {
		f.first = rank
	}
	f.byRank[rank] = fmt.Errorf("rank %d: %w", rank, err)
	if !f.survivable.Load() {
		f.cancel()
	}
}

// firstWithCause allows for a rank that reports its failure only after another has seen the effect,
// as when it fails in Join, or leaves in a deferred call.
func (f *rankFailures) firstWithCause() error {
	first := f.byRank[f.first]
	named, found := rankNamedBy(first)
	cause := f.byRank[named]
	if !found || named == f.first || cause == nil || onlyCanceled(cause) {
		return first
	}
	return errors.Join(cause, first)
}

// onlyCanceled reports whether err has no other cause than a canceled context.
func onlyCanceled(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !onlyCanceled(part) })
	}
	if inner := errors.Unwrap(err); inner != nil {
		return onlyCanceled(inner)
	}
	return errors.Is(err, context.Canceled)
}
