package job_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/framework"
)

const survive = "rte_base_survive=true"

var errCrash = errors.New("crashed on purpose")

// withLosses runs a job that survives, in which a rank is lost by returning errCrash.
func withLosses(t *testing.T, ranks int, settings string, body func(r rank) error, more ...*framework.Component) {
	t.Helper()
	err := job.RunInProcess(bounded(t, ranks), ranks, only(append(strings.Fields(settings), survive)...), func(ctx context.Context, j *job.Job) error {
		r := rank{j, t, ctx}
		if err := body(r); err != nil {
			r.expect(errors.Is(err, errCrash), "%v", err)
			return err
		}
		r.must(j.Leave(ctx))
		return nil
	}, more...)
	if !errors.Is(err, errCrash) {
		t.Fatalf("the job gave %v", err)
	}
}

func (r rank) lost(err error, rank int) {
	r.t.Helper()
	peer, ok := errors.AsType[*job.PeerError](err)
	r.expect(ok && peer.Rank == rank && !errors.Is(err, job.ErrLeft), "got %v, want the loss of rank %d", err, rank)
}

func (r rank) split(color int) *job.Group {
	r.t.Helper()
	g, err := r.Split(r.ctx, color, 0)
	r.must(err)
	return g
}

// crashWhenAllAreReady has the victim wait for word from the others, since a loss may fail a barrier that they are still in.
func (r rank) crashWhenAllAreReady(victim int) error {
	const tag = 99
	if r.Rank() != victim {
		r.must(r.Send(r.ctx, victim, tag, nil))
		return nil
	}
	for range r.Size() - 1 {
		r.must(errorOf(r.Recv(r.ctx, job.AnySource, tag, nil)))
	}
	return errCrash
}

// jobRanks returns the job's numbers for the ranks of g.
func (r rank) jobRanks(g *job.Group) ([]byte, error) {
	all := make([]byte, g.Size())
	return all, g.AllGather(r.ctx, []byte{byte(r.Rank())}, all)
}

func TestALossFailsOnlyTheCallsThatInvolveIt(t *testing.T) {
	for _, settings := range []string{"", "collective=tuned", "btl=self,tcp", "crcp=bkmrk", "pml_ob1_eager_limit=0 collective=tuned"} {
		t.Run(settings, func(t *testing.T) {
			const victim = 3
			withLosses(t, 5, settings, func(r rank) error {
				half := r.split(r.Rank() % 2)
				r.must(half.Barrier(r.ctx))
				if err := r.crashWhenAllAreReady(victim); err != nil {
					return err
				}
				values := make([]int64, 100_000)
				r.lost(job.AllReduce(r.ctx, r.Group, values, values, job.Sum[int64]), victim)
				r.lost(r.Barrier(r.ctx), victim)
				r.lost(r.Send(r.ctx, victim, 0, nil), victim)
				r.lost(errorOf(r.Recv(r.ctx, victim, 0, nil)), victim)
				_, _, err := r.TryProbe(r.ctx, victim, 0)
				r.lost(err, victim)
				r.expect(slices.Equal(r.Lost(), []int{victim}), "the lost ranks are %v", r.Lost())
				if r.Rank()%2 == 1 {
					r.lost(half.Barrier(r.ctx), victim)
					r.expect(slices.Equal(half.Lost(), []int{1}), "the lost ranks of the half are %v", half.Lost())
				} else {
					r.must(job.AllReduce(r.ctx, half, values, values, job.Sum[int64]))
					_, found, err := half.TryProbe(r.ctx, job.AnySource, 0)
					r.expect(!found && err == nil && half.Lost() == nil, "a group without the rank was told: %v, %v", err, half.Lost())
				}
				partner := []int{1, 0, 4, victim, 2}[r.Rank()]
				r.gave(partner, 0, 1<<20)(r.SendRecv(r.ctx, partner, 0, pattern(0, 1<<20), partner, 0, make([]byte, 1<<20)))

				shrunk, err := r.Shrink(r.ctx)
				r.must(err)
				members, err := r.jobRanks(shrunk)
				r.expect(err == nil && slices.Equal(members, []byte{0, 1, 2, 4}), "the new group has %v: %v", members, err)
				return nil
			})
		})
	}
}

func TestAReceiveFromAnySourceIsToldOfEachLossOnce(t *testing.T) {
	withLosses(t, 5, "", func(r rank) error {
		if r.Rank() > 0 {
			r.must(errorOf(r.Recv(r.ctx, 0, 0, nil)))
			if r.Rank() < 4 {
				return errCrash
			}
			return r.Send(r.ctx, 0, 1, nil)
		}
		first, err := r.StartRecv(r.ctx, job.AnySource, 1, nil)
		r.must(err)
		second, err := r.StartRecv(r.ctx, job.AnySource, 2, nil)
		r.must(err)
		r.must(r.Send(r.ctx, 1, 0, nil))
		r.lost(errorOf(first.Wait(r.ctx)), 1)
		r.lost(errorOf(second.Wait(r.ctx)), 1)

		// These two are lost while no such receive waits.
		for _, rank := range []int{3, 2} {
			r.must(r.Send(r.ctx, rank, 0, nil))
			r.lost(errorOf(r.Recv(r.ctx, rank, 0, nil)), rank)
		}
		r.lost(errorOf(r.Probe(r.ctx, job.AnySource, 1)), 3)
		r.lost(errorOf(r.Recv(r.ctx, job.AnySource, 1, nil)), 2)

		r.must(r.Send(r.ctx, 4, 0, nil))
		r.gave(4, 1, 0)(r.Recv(r.ctx, job.AnySource, 1, nil))
		_, err = r.Recv(r.ctx, job.AnySource, 1, nil)
		r.expect(errors.Is(err, job.ErrLeft), "with no other rank left, got %v", err)
		return nil
	})
}

func TestUntilLossEndsAWaitForAHealthyRank(t *testing.T) {
	withLosses(t, 3, "", func(r rank) error {
		pair := r.split(r.Rank() / 2)
		unaffected, cancel := pair.UntilLoss(r.ctx)
		defer cancel()
		work, cancel := r.UntilLoss(r.ctx)
		defer cancel()
		if err := r.crashWhenAllAreReady(2); err != nil {
			return err
		}
		r.must(r.Send(r.ctx, 1-r.Rank(), 7, nil)) // never received, which Leave must forgive
		_, err := r.Recv(work, 1-r.Rank(), 0, nil)
		r.expect(errors.Is(err, context.Canceled) && unaffected.Err() == nil, "got %v and %v", err, unaffected.Err())
		r.lost(context.Cause(work), 2)
		late, cancel := r.UntilLoss(r.ctx)
		defer cancel()
		r.lost(context.Cause(late), 2)
		r.lost(r.Barrier(late), 2)
		return errorOf(r.Shrink(r.ctx))
	})
}

func TestACheckpointFailsAfterALossAndTheJobGoesOn(t *testing.T) {
	folder := t.TempDir()
	withLosses(t, 3, "crcp=bkmrk", func(r rank) error {
		checkpoints, err := r.OpenCheckpoints(r.ctx, folder)
		r.must(err)
		if err := r.crashWhenAllAreReady(1); err != nil {
			return err
		}
		err = checkpoints.Save(r.ctx, func(io.Writer) error { return nil })
		r.expect(err != nil, "a checkpoint without rank 1 was saved")
		shrunk, err := r.Shrink(r.ctx)
		r.must(err)
		return shrunk.Barrier(r.ctx)
	})
}

func TestShrinkLeavesOutARankThatHasLeft(t *testing.T) {
	onRanks(t, 3, func(r rank) {
		if r.Rank() == 0 {
			return
		}
		shrunk, err := r.Shrink(r.ctx)
		r.must(err)
		r.expect(shrunk.Size() == 2 && shrunk.Rank() == r.Rank()-1, "it is rank %d of %d", shrunk.Rank(), shrunk.Size())
	}, survive)
}

func TestShrinkNamesTheSettingThatItNeeds(t *testing.T) {
	onRanks(t, 1, func(r rank) { r.refused(errorOf(r.Shrink(r.ctx)), "rte_base_survive") })
}

// A crasher fails a call of Send or Recv, once its context's count of them has run out.
type crasher struct{ pml.Messenger }

type callsLeftKey struct{}

func crashesNow(ctx context.Context) bool {
	callsLeft, counted := ctx.Value(callsLeftKey{}).(*int)
	if counted {
		*callsLeft--
	}
	return counted && *callsLeft < 0
}

func (c crasher) Send(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) error {
	if crashesNow(ctx) {
		return errCrash
	}
	return c.Messenger.Send(ctx, to, data, mode)
}

func (c crasher) Recv(ctx context.Context, from pml.Envelope, buf []byte) (pml.Status, error) {
	if crashesNow(ctx) {
		return pml.Status{}, errCrash
	}
	return c.Messenger.Recv(ctx, from, buf)
}

var crashing = pml.Wrappers.Component("crashing", 1, func(context.Context, *framework.Host) (pml.Wrapper, error) {
	return func(inner pml.Messenger) pml.Messenger { return crasher{inner} }, nil
})

func TestShrinkAgreesThoughARankIsLostAtAnyStep(t *testing.T) {
	const size, lostBefore = 5, 2
	const steps = 4 * (size - 1) // each rank sends to and receives from each other, twice
	for _, victim := range []int{0, 1, 3, 4} {
		for step := range steps + 1 {
			t.Run(fmt.Sprintf("rank %d at step %d", victim, step), func(t *testing.T) {
				var firstSize atomic.Int64
				withLosses(t, size, "", func(r rank) error {
					switch r.Rank() {
					case lostBefore:
						return errCrash
					case victim:
						_, err := r.Shrink(context.WithValue(r.ctx, callsLeftKey{}, new(step)))
						r.expect((err == nil) == (step == steps), "Shrink gave %v", err)
						return errCrash
					}
					shrunk, err := r.Shrink(r.ctx)
					r.must(err)
					firstSize.CompareAndSwap(0, int64(shrunk.Size()))
					r.expect(firstSize.Load() == int64(shrunk.Size()), "one rank got a group of %d, and another of %d", firstSize.Load(), shrunk.Size())
					members, err := r.jobRanks(shrunk)
					if err != nil {
						r.lost(err, victim)
						shrunk, err = shrunk.Shrink(r.ctx)
						r.must(err)
						members, err = r.jobRanks(shrunk)
					}
					want := slices.DeleteFunc([]byte{0, 1, 3, 4}, func(rank byte) bool { return int(rank) == victim })
					r.expect(err == nil && slices.Equal(members, want), "the new group has %v: %v", members, err)
					return nil
				}, crashing)
			})
		}
	}
}
