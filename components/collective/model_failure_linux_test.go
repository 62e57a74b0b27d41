package collective_test

import (
	"context"
	"errors"
	"time"

	"github.com/mca/mca/components/job"
)

// A sizedCall works if all ranks give the same size, and is a mismatch if one does not.
type sizedCall func(ctx context.Context, root, size int) error

func sizedCalls(g *job.Group) []sizedCall {
	buf := func(size int) []byte { return make([]byte, size) }
	whole := func(size int) []byte { return buf(g.Size() * size) }
	each := func(size int) (all [][]byte) {
		for range g.Size() {
			all = append(all, buf(size))
		}
		return all
	}
	return []sizedCall{
		func(ctx context.Context, root, n int) error { return g.Broadcast(ctx, root, buf(n)) },
		func(ctx context.Context, root, n int) error { return g.Gather(ctx, root, buf(n), whole(n)) },
		func(ctx context.Context, root, n int) error { return g.GatherV(ctx, root, buf(n), each(n)) },
		func(ctx context.Context, root, n int) error { return g.Scatter(ctx, root, whole(n), buf(n)) },
		func(ctx context.Context, root, n int) error { return g.ScatterV(ctx, root, each(n), buf(n)) },
		func(ctx context.Context, _, n int) error { return g.AllGather(ctx, buf(n), whole(n)) },
		func(ctx context.Context, _, n int) error { return g.AllGatherV(ctx, buf(n), each(n)) },
		func(ctx context.Context, _, n int) error { return g.AllToAll(ctx, whole(n), whole(n)) },
		func(ctx context.Context, _, n int) error { return g.AllToAllV(ctx, each(n), each(n)) },
		func(ctx context.Context, root, n int) error { return job.Reduce(ctx, g, root, buf(n), buf(n), job.Sum) },
		func(ctx context.Context, _, n int) error { return job.AllReduce(ctx, g, buf(n), buf(n), job.Sum) },
		func(ctx context.Context, _, n int) error { return job.ReduceScatter(ctx, g, whole(n), buf(n), job.Sum) },
		func(ctx context.Context, _, n int) error { return job.Scan(ctx, g, buf(n), buf(n), job.Sum) },
		func(ctx context.Context, _, n int) error { return job.ExclusiveScan(ctx, g, buf(n), buf(n), job.Sum) },
		func(ctx context.Context, root, n int) (err error) {
			if n == 0 {
				_, err = job.BroadcastValue(ctx, g, root, "")
			} else if n < 10 {
				_, err = job.BroadcastValue(ctx, g, root, buf(n))
			} else {
				_, err = job.GatherValues(ctx, g, root, buf(n))
			}
			return err
		},
	}
}

func (m *model) endedContext() context.Context {
	ended, cancel := context.WithCancel(m.ctx)
	cancel()
	return ended
}

// The ways in which one rank differs from the others.
const (
	otherSize = iota
	otherCall
	wrongArguments
	contextEnded
	failures
)

// everyFailure has one rank differ from the others in each call and in each way. A right call often comes between.
func (m *model) everyFailure() {
	if m.group.Size() == 1 {
		return
	}
	calls := sizedCalls(m.group)
	for failure := range failures {
		for call := range calls {
			m.fail(failure, calls, call)
			if m.random.IntN(2) == 0 {
				m.allReduce(2, job.Sum[float64])
			}
		}
	}
	otherRoot := m.group.Broadcast(m.ctx, min(m.group.Rank(), 1), make([]byte, 9001))
	m.expect(errors.Is(otherRoot, job.ErrMismatch), "two roots gave %v", otherRoot)
}

func (m *model) fail(failure int, calls []sizedCall, call int) {
	sizes := []int{0, 5, 9001}
	if m.takesLargeData() && m.random.IntN(2) == 0 {
		sizes[2] = 8 * large
	}
	root, size, odd, step := m.root(), m.random.IntN(len(sizes)), m.root(), m.random.IntN(1<<20)
	ctx, want, perform := m.ctx, job.ErrMismatch, calls[call]
	if m.group.Rank() == odd {
		switch failure {
		case otherSize:
			size = (size + 1 + step%(len(sizes)-1)) % len(sizes)
		case otherCall:
			perform = calls[(call+1+step%(len(calls)-1))%len(calls)]
		case wrongArguments:
			perform = func(ctx context.Context, _, size int) error { return m.group.AllGatherV(ctx, make([]byte, size), nil) }
		case contextEnded:
			ctx, want = m.endedContext(), context.Canceled
		}
	}
	err := perform(ctx, root, sizes[size])
	m.expect(errors.Is(err, want), "failure %d of call %d gave %v, want %v", failure, call, err, want)
}

// skipBarrier is the one failure that a group survives without the check. Its messages must not pass for the next call's.
func (m *model) skipBarrier() {
	ctx, want := m.ctx, job.ErrMismatch
	if m.group.Rank() == m.root() {
		ctx, want = m.endedContext(), context.Canceled
	}
	err := m.group.Barrier(ctx)
	m.expect(errors.Is(err, want), "a skipped barrier gave %v, want %v", err, want)
	m.moveShares(200)
}

// interrupt ends the ranks' contexts at different moments of some calls. Each must return, with an error or the right result.
func (m *model) interrupt() {
	lasting := m.ctx
	for range 2 {
		m.use(m.Group)
		copied, err := m.Split(lasting, 0, 0)
		m.must(err)
		m.must(copied.Barrier(lasting))
		calls := m.calls(1500)
		call := calls[m.random.IntN(len(calls))]
		delay := time.Duration(m.random.IntN(1000)*(m.Rank()%3+1)) * time.Microsecond
		var cancel context.CancelFunc
		m.ctx, cancel = context.WithTimeout(lasting, delay)
		m.group, m.interrupting = copied, true
		call()
		cancel()
		m.ctx, m.interrupting = lasting, false
	}
}
