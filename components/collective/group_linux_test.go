package collective_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
)

// sentBy returns how many messages this rank sends in a call, once the group has had time to agree on edits.
func (r rank) sentBy(call func() error) (messages int) {
	for range 3 {
		r.must(r.Barrier(r.ctx))
	}
	count := func() (sent int) {
		for _, path := range r.Stats().Paths {
			sent += int(path.Eager + path.Rendezvous + path.SingleCopy)
		}
		return sent
	}
	before := count()
	r.must(call())
	return count() - before
}

func TestEditsOfRankZeroChooseTheAlgorithm(t *testing.T) {
	onHosts(t, 4, 1, func(r rank) {
		allGather := func() error { return r.AllGather(r.ctx, make([]byte, 100), make([]byte, 400)) }
		for _, edit := range []struct {
			rank        int
			name, value string
			messages    int
		}{
			{0, "collective_tuned_allgather_algorithm", "auto", 0},
			{0, "collective_sm_max_size", "99", 2},
			{0, "collective_tuned_small_size", "199", 2},
			{0, "collective_tuned_block_size", "100", 3},
			{1, "collective_tuned_allgather_algorithm", "bruck", 3},
			{2, "btl", "self,tcp", 2 + 3},
			{0, "collective_tuned_allgather_algorithm", "recursive_doubling", 2},
			{0, "collective_tuned_allgather_algorithm", "bruck", 2 + 2},
			{0, "collective_base_check", "false", 2},
			{0, "collective", "sm", 2}, // which rank 2 cannot use, so nothing changes
		} {
			if r.Rank() == edit.rank {
				r.must(r.Runtime().Set(r.ctx, edit.name, edit.value))
			}
			got := r.sentBy(allGather)
			r.expect(got == edit.messages, "after %v, it sent %d messages", edit, got)
		}
	})
}

func TestTwoRanksSwapLargeSharesAsMessages(t *testing.T) {
	onHosts(t, 2, 1, func(r rank) {
		for _, c := range []struct{ size, messages int }{{100, 0}, {101, 1}} {
			got := r.sentBy(func() error { return r.AllGather(r.ctx, make([]byte, c.size), make([]byte, 2*c.size)) })
			r.expect(got == c.messages, "for %d bytes it sent %d messages", c.size, got)
		}
	}, "collective_sm_max_swap_size=100")
}

func TestOnlyLeadersSendBetweenHosts(t *testing.T) {
	onHosts(t, 6, 2, func(r rank) {
		value := []int{1}
		got := r.sentBy(func() error { return job.AllReduce(r.ctx, r.Group, value, value, job.Sum) })
		r.expect(got == 1 && r.Rank() < 2 || got == 0 && r.Rank() >= 2, "it sent %d messages", got)
	})
}

func TestGroupThatNoComponentSuits(t *testing.T) {
	onHosts(t, 2, 2, func(r rank) {
		err := r.Barrier(r.ctx)
		r.expect(err != nil && strings.Contains(err.Error(), "add tuned"), "got %v", err)
		r.must(r.Runtime().Set(r.ctx, "collective", "sm,tuned"))
		r.must(r.Barrier(r.ctx))
	}, "collective=sm")
}

func TestUncheckedWrongCallEndsTheGroupsCollectives(t *testing.T) {
	onHosts(t, 2, 1, func(r rank) {
		r.must(r.Barrier(r.ctx))
		err := r.Broadcast(r.ctx, 2, nil)
		r.expect(errors.Is(err, job.ErrMismatch), "got %v", err)
		r.expect(r.Barrier(r.ctx) != nil, "the next call worked")
	}, "collective_base_check=false")
}

// A rank is left waiting in a call that the last rank never makes.
func TestWaitingEnds(t *testing.T) {
	for _, v := range []variant{{name: "slots", hosts: 1}, {name: "messages", hosts: 1, settings: []string{"collective=tuned"}}, {name: "two levels", hosts: 2}} {
		t.Run(v.name+" with the context", func(t *testing.T) {
			ended := make(chan struct{})
			onHosts(t, 3, v.hosts, func(r rank) {
				r.must(r.Barrier(r.ctx))
				if r.Rank() != 0 {
					<-ended
					return
				}
				defer close(ended)
				ctx, cancel := context.WithTimeout(r.ctx, 20*time.Millisecond)
				defer cancel()
				err := r.Barrier(ctx)
				r.expect(errors.Is(err, context.DeadlineExceeded), "got %v", err)
			}, v.settings...)
		})
		t.Run(v.name+" when a rank leaves", func(t *testing.T) {
			onHosts(t, 3, v.hosts, func(r rank) {
				r.must(r.Barrier(r.ctx))
				if r.Rank() != 2 {
					err := r.Barrier(r.ctx)
					r.expect(errors.Is(err, job.ErrLeft), "got %v", err)
				}
			}, v.settings...)
		})
		t.Run(v.name+" when a rank is lost", func(t *testing.T) {
			var noticed sync.WaitGroup
			noticed.Add(2)
			err := runOnHosts(t, 3, v.hosts, func(r rank) {
				defer noticed.Wait() // a rank that returns ends the others' context
				r.must(r.Barrier(r.ctx))
				if r.Rank() == 2 {
					for range 2 {
						_, err := r.Recv(r.ctx, job.AnySource, 0, nil)
						r.must(err)
					}
					r.must(r.Runtime().Close(r.ctx))
				} else {
					defer noticed.Done()
					r.must(r.Send(r.ctx, 2, 0, nil))
					lost, ok := errors.AsType[*job.PeerError](r.Barrier(r.ctx))
					r.expect(ok && lost.Rank == 2, "got %v", lost)
				}
			}, v.settings...)
			if err == nil {
				t.Error("the job ended well")
			}
		})
	}
}

func TestRankIdleInSlotsSleeps(t *testing.T) {
	const wait = 500 * time.Millisecond
	used := func() time.Duration {
		var usage unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	onHosts(t, 2, 1, func(r rank) {
		r.must(r.Barrier(r.ctx))
		if r.Rank() == 0 {
			before := used()
			time.Sleep(wait) // the other rank's wait is what is measured
			spent := used() - before
			t.Log(spent)
			r.expect(spent < wait/10, "two idle ranks used %v in %v", spent, wait)
		}
		r.must(r.Barrier(r.ctx))
	})
}
