package job_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/job"
)

// untilBlocked polls, since a call that begins to wait is no event.
func (r rank) untilBlocked(what string) {
	r.t.Helper()
	for !slices.ContainsFunc(r.Pending(), func(p job.Pending) bool { return p.Blocked && strings.Contains(p.String(), what) }) {
		if r.ctx.Err() != nil {
			r.t.Errorf("rank %d never waited for %q: %v", r.Rank(), what, r.Pending())
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func TestABlockedCallIsListedAndItsErrorSaysTheSame(t *testing.T) {
	const unmatched = "; no receive has matched 3 bytes from rank 1 with tag 7"
	recv := func(ctx context.Context, r rank) error { return errorOf(r.Recv(ctx, 1, 5, nil)) }
	barrier := func(ctx context.Context, r rank) error { return r.Barrier(ctx) }
	for name, c := range map[string]struct {
		call     func(context.Context, rank) error
		waitsFor string
		settings []string
	}{
		"Recv":       {call: recv, waitsFor: "a message from rank 1 with tag 5"},
		"spinning":   {recv, "a message from rank 1 with tag 5", []string{"pml_ob1_spin_time=1h"}},
		"bookmarked": {recv, "a message from rank 1 with tag 5", []string{"crcp=bkmrk"}},
		"Probe": {call: func(ctx context.Context, r rank) error {
			return errorOf(r.Probe(ctx, job.AnySource, 5))
		}, waitsFor: "a message from any rank with tag 5"},
		"Send": {call: func(ctx context.Context, r rank) error {
			return r.Send(ctx, 1, 5, make([]byte, 1<<20))
		}, waitsFor: "rank 1 to receive 1048576 bytes with tag 5"},
		"Wait": {call: func(ctx context.Context, r rank) error {
			request, err := r.StartRecv(ctx, 1, 5, nil)
			r.must(err)
			defer request.Cancel()
			return errorOf(request.Wait(ctx))
		}, waitsFor: "a message from rank 1 with tag 5"},
		"slots":          {call: barrier, waitsFor: "rank 1 to take part in Barrier"},
		"spinning slots": {barrier, "rank 1 to take part in Barrier", []string{"pml_ob1_spin_time=1h"}},
		"messages":       {barrier, "rank 1 to take part in Barrier", []string{"collective=tuned"}},
	} {
		t.Run(name, func(t *testing.T) {
			over := make(chan struct{})
			onRanks(t, 2, func(r rank) {
				r.must(r.Broadcast(r.ctx, 0, nil))
				if r.Rank() == 1 {
					r.must(r.Send(r.ctx, 0, 7, []byte("abc")))
				} else {
					defer close(over)
					r.must(errorOf(r.Probe(r.ctx, 1, 7)))
				}
				if name == "bookmarked" { // which drains the message
					r.must(errorOf(r.OpenCheckpoints(r.ctx, sharedFolder(t))))
				}
				if r.Rank() == 1 {
					<-over
					return
				}
				ctx, cancel := context.WithCancel(r.ctx)
				var watcher sync.WaitGroup
				watcher.Go(func() {
					r.untilBlocked(c.waitsFor)
					cancel()
				})
				err := c.call(ctx, r)
				watcher.Wait()
				r.expect(errors.Is(err, context.Canceled), "got %v", err)
				r.refused(err, "context canceled while waiting for "+c.waitsFor+unmatched)
				r.expect(fmt.Sprint(r.Pending()) == "[3 bytes from rank 1 with tag 7]", "afterwards: %v", r.Pending())
				r.must(errorOf(r.Recv(r.ctx, 1, 7, make([]byte, 3))))
			}, c.settings...)
		})
	}
}

func TestASendInsideSaveSaysWhatHoldsItUp(t *testing.T) {
	const waitsFor = "its own checkpoint call to end"
	onRanks(t, 1, func(r rank) {
		checkpoints, err := r.OpenCheckpoints(r.ctx, t.TempDir())
		r.must(err)
		ctx, cancel := context.WithCancel(r.ctx)
		var watcher sync.WaitGroup
		defer watcher.Wait()
		watcher.Go(func() {
			r.untilBlocked(waitsFor)
			cancel()
		})
		err = checkpoints.Save(r.ctx, func(io.Writer) error { return r.Send(ctx, 0, 0, nil) })
		r.refused(err, "context canceled while waiting for "+waitsFor)
		r.expect(len(r.Pending()) == 0, "afterwards: %v", r.Pending())
	}, "crcp=bkmrk")
}

func TestAWaitInShrinkHasThatName(t *testing.T) {
	const waitsFor = "rank 1 to take part in Shrink"
	over := make(chan struct{})
	onRanks(t, 2, func(r rank) {
		if r.Rank() == 1 {
			<-over
			return
		}
		defer close(over)
		ctx, cancel := context.WithCancel(r.ctx)
		var watcher sync.WaitGroup
		defer watcher.Wait()
		watcher.Go(func() {
			r.untilBlocked(waitsFor)
			cancel()
		})
		_, err := r.Shrink(ctx)
		r.expect(strings.HasSuffix(fmt.Sprint(err), waitsFor), "got %v", err)
	}, "rte_base_survive=true")
}

var sharedFolders sync.Map

// sharedFolder returns the same folder to all ranks of a test.
func sharedFolder(t *testing.T) string {
	folder, _ := sharedFolders.LoadOrStore(t, t.TempDir())
	return folder.(string)
}

func TestPendingHasRequestsAndTheRanksOfTheJob(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		reversed, err := r.Split(r.ctx, 0, -r.Rank())
		r.must(err)
		if r.Rank() == 1 {
			r.must(errorOf(r.Recv(r.ctx, 0, 0, nil)))
			r.must(errorOf(reversed.Recv(r.ctx, 1, 4, make([]byte, 2))))
			return
		}
		request, err := reversed.StartSend(r.ctx, 0, 4, []byte("ab"), job.Synchronous)
		r.must(err)
		all := r.Pending()
		r.expect(len(all) == 1, "got %v", all)
		p := all[0]
		r.expect(p.Kind == job.PendingSend && !p.Blocked && p.Peer == 1 && p.Tag == 4 && p.Size == 2 && p.Group != 0, "got %#v", p)
		r.must(r.Send(r.ctx, 1, 0, nil))
		r.must(errorOf(request.Wait(r.ctx)))
		r.expect(len(r.Pending()) == 0, "afterwards: %v", r.Pending())
	})
}

func TestWaitUntilIsListed(t *testing.T) {
	bounded(t, 2) // arrays need Linux
	onRanks(t, 1, func(r rank) {
		array, err := job.Alloc[int64](r.ctx, r.Job, 4)
		r.must(err)
		ctx, cancel := context.WithCancel(r.ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			r.untilBlocked("element 3 of rank 0's copy")
			cancel()
		})
		_, err = job.WaitUntil(ctx, array, 0, 3, func(int64) bool { return false })
		watcher.Wait()
		r.refused(err, "context canceled while waiting for element 3")
		r.expect(len(r.Pending()) == 0, "afterwards: %v", r.Pending())
	})
}

func TestAHundredThousandSendsMayPrecedeABarrier(t *testing.T) {
	const count = 100_000
	onRanks(t, 2, func(r rank) {
		var last *job.Request
		for i := 0; r.Rank() == 0 && i < count; i++ {
			var err error
			last, err = r.StartSend(r.ctx, 1, 0, nil, job.Standard)
			r.must(err)
		}
		r.must(r.Barrier(r.ctx))
		if r.Rank() == 0 {
			r.must(errorOf(last.Wait(r.ctx)))
			return
		}
		for range count {
			_, err := r.Recv(r.ctx, 0, 0, nil)
			if err != nil {
				r.must(err)
			}
		}
	})
}

func TestAWaitNamesTheLimitThatItMet(t *testing.T) {
	const limit = 16
	var named sync.WaitGroup
	named.Add(2)
	onRanks(t, 2, func(r rank) {
		var watcher sync.WaitGroup
		defer watcher.Wait()
		watcher.Go(func() {
			r.untilBlocked("the limit pml_ob1_unexpected_count")
			named.Done()
			named.Wait()
			for i := 0; r.Rank() == 1 && i < limit; i++ {
				r.expect(errorOf(r.Recv(r.ctx, 0, 0, nil)) == nil, "a receive failed")
			}
		})
		for i := 0; r.Rank() == 0 && i < limit; i++ {
			r.must(errorOf(r.StartSend(r.ctx, 1, 0, nil, job.Synchronous)))
		}
		if r.Rank() == 0 {
			r.must(r.SendMode(r.ctx, 1, 1, nil, job.Synchronous))
		} else {
			r.must(errorOf(r.Recv(r.ctx, 0, 1, nil)))
		}
	}, fmt.Sprint("pml_ob1_unexpected_count=", limit))
}

// A stallLog passes on the warnings of a stall.
type stallLog chan string

func (l stallLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "no traffic") {
		l <- string(line)
	}
	return len(line), nil
}

func TestEachStallIsLoggedOnce(t *testing.T) {
	log := make(stallLog, 100)
	opts := only("pml_base_stall_warning=0")
	opts.Logger = new(zerolog.New(log))
	jobs := make(chan *job.Job, 1)
	err := job.RunInProcess(bounded(t, 2), 2, opts, func(ctx context.Context, j *job.Job) error {
		r := rank{j, t, ctx}
		r.must(r.Barrier(ctx))
		if r.Rank() == 0 {
			jobs <- j
			r.must(errorOf(r.Recv(ctx, 1, 5, nil)))
			r.must(errorOf(r.Recv(ctx, 1, 7, nil)))
			return r.Barrier(ctx)
		}
		wantWarning := func(text string) {
			select {
			case line := <-log:
				r.expect(strings.Contains(line, text) && strings.Contains(line, `"rank":0`), "got %s, want %q", line, text)
			case <-ctx.Done():
			}
			time.Sleep(100 * time.Millisecond) // for a second warning to show
			r.expect(len(log) == 0, "it warned again")
		}
		r.must(r.Send(ctx, 0, 7, nil))
		stalled := rank{<-jobs, t, ctx}
		stalled.untilBlocked("tag 5")
		for len(stalled.Pending()) < 2 {
			time.Sleep(time.Millisecond)
		}
		r.expect(len(log) == 0, "it warned while that was off")
		r.must(stalled.Runtime().Set(ctx, "pml_base_stall_warning", "20ms"))
		wantWarning("no traffic for 20ms while waiting for a message from rank 1 with tag 5; no receive has matched 0 bytes from rank 1 with tag 7")
		r.must(r.Send(ctx, 0, 5, nil))
		wantWarning("waiting for rank 1 to take part in Barrier")
		return r.Barrier(ctx)
	})
	if err != nil {
		t.Fatal(err)
	}
}
