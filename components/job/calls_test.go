package job_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mca/mca/components/job"
)

func onePerRank(g *job.Group) [][]byte { return buffersOf(slices.Repeat([]int{1}, g.Size())...) }

// collectives has a right call of each one that takes more than one transfer, or that picks among several.
var collectives = []struct {
	name string
	call func(context.Context, *job.Group) error
}{
	{"GatherV", func(ctx context.Context, g *job.Group) error { return g.GatherV(ctx, 0, []byte{1}, onePerRank(g)) }},
	{"ScatterV", func(ctx context.Context, g *job.Group) error { return g.ScatterV(ctx, 0, onePerRank(g), []byte{1}) }},
	{"AllGatherV", func(ctx context.Context, g *job.Group) error { return g.AllGatherV(ctx, []byte{1}, onePerRank(g)) }},
	{"AllToAllV", func(ctx context.Context, g *job.Group) error { return g.AllToAllV(ctx, onePerRank(g), onePerRank(g)) }},
	{"Scan", func(ctx context.Context, g *job.Group) error { return job.Scan(ctx, g, []int{1}, []int{0}, job.Sum) }},
	{"ExclusiveScan", func(ctx context.Context, g *job.Group) error {
		long := make([]int, 10_000)
		return job.ExclusiveScan(ctx, g, long, long, job.Sum)
	}},
	{"ReduceScatter", func(ctx context.Context, g *job.Group) error {
		return job.ReduceScatter(ctx, g, make([]int, g.Size()), []int{0}, job.Sum)
	}},
	{"BroadcastValue", func(ctx context.Context, g *job.Group) error { return errorOf(job.BroadcastValue(ctx, g, 0, "x")) }},
	{"GatherValues", func(ctx context.Context, g *job.Group) error { return errorOf(job.GatherValues(ctx, g, 0, "x")) }},
	{"Grid", func(ctx context.Context, g *job.Group) error { return errorOf(g.Grid(ctx, []int{0, 0}, nil)) }},
}

// blocks ends a call once Pending lists its wait, and expects its error to say the same.
func (r rank) blocks(waitsFor string, call func(context.Context) error) {
	ctx, cancel := context.WithCancel(r.ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		r.untilBlocked(waitsFor)
		cancel()
	})
	err := call(ctx)
	watcher.Wait()
	r.expect(errors.Is(err, context.Canceled), "got %v", err)
	r.refused(err, waitsFor)
}

func TestPendingNamesEachCollective(t *testing.T) {
	for _, component := range []string{"sm", "tuned"} {
		onRanks(t, 2, func(r rank) {
			for _, c := range collectives {
				g := r.split(0)
				r.must(g.Barrier(r.ctx))
				if r.Rank() == 0 {
					r.blocks("rank 1 to take part in "+c.name, func(ctx context.Context) error { return c.call(ctx, g) })
				}
			}
			r.must(r.Barrier(r.ctx))
		}, "collective="+component)
	}
}

func TestPendingHasWaitsForValuesAndForManyRequests(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		if r.Rank() == 0 {
			const waitsFor = "a message from rank 1 with tag 5"
			r.blocks(waitsFor, func(ctx context.Context) error {
				_, _, err := job.RecvValue[int](ctx, r.Group, 1, 5)
				return err
			})
			request := r.started(r.PrepareRecv(1, 5, nil))
			r.blocks(waitsFor, func(ctx context.Context) error { return job.WaitAll(ctx, request) })
			r.blocks(waitsFor, func(ctx context.Context) error {
				_, _, err := job.WaitAny(ctx, request)
				return err
			})
			request.Cancel()
		}
		r.must(r.Barrier(r.ctx))
	})
}

func TestEachCollectiveFailsOnALossAndWorksAfterShrink(t *testing.T) {
	for _, settings := range []string{"", "collective=tuned", "crcp=bkmrk"} {
		const victim = 2
		withLosses(t, 4, settings, func(r rank) error {
			// A group that has failed once does not try again, so each call gets its own.
			var groups []*job.Group
			for range collectives {
				g := r.split(0)
				r.must(g.Barrier(r.ctx))
				groups = append(groups, g)
			}
			grid, err := r.Grid(r.ctx, []int{0}, nil)
			r.must(err)
			never, doomed := r.started(r.PrepareRecv(r.Rank(), 0, nil)), r.started(r.PrepareRecv(victim, 0, nil))
			if err := r.crashWhenAllAreReady(victim); err != nil {
				return err
			}
			i, _, err := job.WaitAny(r.ctx, never, doomed)
			r.expect(i == 1, "WaitAny gave request %d", i)
			r.lost(err, victim)
			never.Cancel()
			r.lost(job.WaitAll(r.ctx, doomed), victim)
			_, _, err = job.RecvValue[int](r.ctx, grid.Group, job.AnySource, 0)
			r.lost(err, victim)
			r.lost(job.SendValue(r.ctx, grid.Group, victim, 0, 1), victim)
			for i, c := range collectives {
				r.lost(c.call(r.ctx, groups[i]), victim)
			}
			shrunk, err := grid.Shrink(r.ctx)
			r.must(err)
			for _, c := range collectives {
				r.must(c.call(r.ctx, shrunk))
			}
			return nil
		})
	}
}

func TestAValueInTransitReachesItsGridInALaterJob(t *testing.T) {
	folder := t.TempDir()
	for _, resumes := range []bool{false, true} {
		onRanks(t, 3, func(r rank) {
			grid, err := r.Grid(r.ctx, []int{0}, []bool{true})
			r.must(err)
			from, to := grid.Shift(0, 1)
			checkpoints, err := r.OpenCheckpoints(r.ctx, folder)
			r.must(err)
			if resumes {
				r.must(errorOf(checkpoints.Restore(r.ctx, func(io.Reader) error { return nil })))
			} else {
				r.must(job.SendValue(r.ctx, grid.Group, to, 0, strings.Repeat("x", r.Rank())))
				r.must(errors.Join(grid.Send(r.ctx, to, 1, nil), grid.Send(r.ctx, to, 1, nil)))
				r.must(checkpoints.Save(r.ctx, func(io.Writer) error {
					for _, c := range collectives {
						r.refused(c.call(r.ctx, grid.Group), "in a checkpoint")
					}
					return nil
				}))
			}
			text, _, err := job.RecvValue[string](r.ctx, grid.Group, from, 0)
			r.expect(err == nil && len(text) == from, "got %q, %v", text, err)
			requests := []*job.Request{r.started(grid.PrepareRecv(from, 1, nil)), r.started(grid.PrepareRecv(from, 1, nil))}
			for range requests {
				_, status, err := job.WaitAny(r.ctx, requests...)
				r.gave(from, 1, 0)(status, err)
			}
			for _, c := range collectives {
				r.must(c.call(r.ctx, grid.Group))
			}
		}, "crcp=bkmrk")
	}
}
