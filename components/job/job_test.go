package job_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/inprocess"
	"github.com/mca/mca/framework"
)

func selected(j *job.Job, name string) bool {
	return slices.ContainsFunc(j.Runtime().Components(), func(c framework.Status) bool {
		return c.Framework == name && c.State == framework.Selected
	})
}

func TestJoinOpensTheProgramsFrameworksAndNoHeap(t *testing.T) {
	clock := framework.NewOne[int]("clock", "tells the time").
		Component("stopped", 1, func(context.Context, *framework.Host) (int, error) { return 12, nil })
	// Opening this heap would fail.
	j, err := job.Join(t.Context(), only("rte=lone", "shmalloc_use_hugepages=2", "memheap_base_size=16t"), clock)
	if err != nil {
		t.Fatal(err)
	}
	r := rank{j, t, t.Context()}
	r.expect(j.Size() == 1 && selected(j, "clock") && !selected(j, "memheap"), "components: %v", j.Runtime().Components())
	r.must(j.Leave(r.ctx))
}

func TestOnlyOpensTheHeap(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the heap needs Linux")
	}
	opts := only("rte=lone", "shmalloc_use_hugepages=0")
	opts.Only = []string{"memheap"}
	err := job.Run(t.Context(), 1, opts, func(ctx context.Context, j *job.Job) error {
		if !selected(j, "memheap") {
			t.Error("the heap is not open")
		}
		return j.Barrier(ctx)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRanksThatCannotJoin(t *testing.T) {
	for setting, words := range map[string]string{"btl=self": "rank 1", "pml_ob1_eager_limit=lots": "pml_ob1_eager_limit"} {
		err := job.RunInProcess(bounded(t, 2), 2, only(setting), func(context.Context, *job.Job) error {
			t.Error("the body ran with", setting)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gave %v", setting, err)
		}
	}
}

func TestLeaveDeliversAndIsSafeTwice(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		if r.Rank() == 0 {
			r.must(r.SendMode(r.ctx, 1, 0, pattern(0, large), job.Buffered))
			ended, cancel := context.WithCancel(r.ctx)
			cancel()
			r.must(r.Leave(ended))
			r.must(r.Leave(r.ctx))
			r.expect(errors.Is(r.Send(r.ctx, 1, 0, nil), job.ErrLeft), "a send after leaving did not fail")
			r.expect(errors.Is(r.Runtime().Reload(r.ctx), framework.ErrClosed), "the runtime is open")
			return
		}
		r.gave(0, 0, large)(r.Recv(r.ctx, 0, 0, make([]byte, large)))
		_, err := r.Recv(r.ctx, 0, 0, nil)
		peer, _ := errors.AsType[*job.PeerError](err)
		r.expect(errors.Is(err, job.ErrLeft) && peer != nil && peer.Rank == 0, "a receive from a rank that left gave %v", err)
	})
}

func TestLeaveReportsUnreceivedMessagesUnlessThisRunSavedThem(t *testing.T) {
	folder := t.TempDir()
	save := func(r rank, c *job.Checkpoints) error {
		return c.Save(r.ctx, func(io.Writer) error { return nil })
	}
	leaves := func(want error, body func(rank, *job.Checkpoints)) {
		t.Helper()
		err := job.RunInProcess(bounded(t, 2), 2, only("crcp=bkmrk"), func(ctx context.Context, j *job.Job) error {
			r := rank{j, t, ctx}
			c, err := j.OpenCheckpoints(ctx, folder)
			r.must(err)
			body(r, c)
			return j.Barrier(context.WithoutCancel(ctx))
		})
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	send := func(r rank, _ *job.Checkpoints) { r.must(r.Send(r.ctx, 1-r.Rank(), 7, []byte("lost"))) }
	restore := func(r rank, c *job.Checkpoints) {
		r.must(errorOf(c.Restore(r.ctx, func(io.Reader) error { return nil })))
	}
	leaves(job.ErrUnreceived, send)
	leaves(job.ErrUnreceived, func(r rank, c *job.Checkpoints) {
		send(r, c)
		r.refused(c.Save(r.ctx, func(io.Writer) error { return errOwn }), errOwn.Error())
	})
	leaves(nil, func(r rank, c *job.Checkpoints) {
		send(r, c)
		r.must(save(r, c))
	})
	leaves(job.ErrUnreceived, restore)
	leaves(job.ErrUnreceived, func(r rank, c *job.Checkpoints) {
		restore(r, c)
		r.must(errorOf(r.Claim(r.ctx, job.AnySource, 7)))
	})
}

var errOwn = errors.New("the program's own failure")

func TestRunInProcessReturnsTheFirstFailure(t *testing.T) {
	err := job.RunInProcess(bounded(t, 4), 4, only(), func(ctx context.Context, j *job.Job) error {
		switch j.Rank() {
		case 1:
			<-ctx.Done()
			return ctx.Err()
		case 2:
			return errOwn
		}
		return j.Barrier(ctx)
	})
	if !errors.Is(err, errOwn) || !strings.HasPrefix(err.Error(), "rank 2: ") {
		t.Errorf("got %v", err)
	}
}

// Rank 1 returns only after rank 0 has failed because of it.
func TestRunInProcessFindsTheCauseOfTheFirstFailure(t *testing.T) {
	for name, c := range map[string]struct {
		end       func(*job.Job, context.Context) error
		own       error
		wantFirst string
	}{
		"closes, and fails":          {closeRuntime, errOwn, "rank 1: " + errOwn.Error()},
		"leaves, and fails":          {(*job.Job).Leave, errOwn, "rank 1: " + errOwn.Error()},
		"closes, and is canceled":    {closeRuntime, context.Canceled, "rank 0: rank 1 was lost"},
		"leaves, and is canceled":    {(*job.Job).Leave, errors.Join(context.Canceled), "rank 0: rank 1 has left"},
		"leaves, and has not failed": {(*job.Job).Leave, nil, "rank 0: rank 1 has left"},
	} {
		var first error
		err := job.RunInProcess(bounded(t, 2), 2, only(), func(ctx context.Context, j *job.Job) error {
			if j.Rank() == 0 {
				first = errorOf(j.Recv(ctx, 1, 0, nil))
				return first
			}
			_ = c.end(j, ctx)
			<-ctx.Done()
			return c.own
		})
		if !errors.Is(err, first) || errors.Is(err, context.Canceled) || !strings.HasPrefix(err.Error(), c.wantFirst) {
			t.Errorf("rank 1 %s: got %q, want %q first", name, err, c.wantFirst)
		}
	}
}

func closeRuntime(j *job.Job, ctx context.Context) error { return j.Runtime().Close(ctx) }

func TestRunInProcessFindsTheRankThatFailedACheckpoint(t *testing.T) {
	folder := t.TempDir()
	var saving sync.WaitGroup
	saving.Add(1)
	err := job.RunInProcess(bounded(t, 2), 2, only("crcp=bkmrk"), func(ctx context.Context, j *job.Job) error {
		c, err := j.OpenCheckpoints(ctx, folder)
		rank{j, t, ctx}.must(err)
		err = c.Save(ctx, func(io.Writer) error { return []error{nil, errOwn}[j.Rank()] })
		if j.Rank() == 0 {
			saving.Wait()
		} else {
			saving.Done()
			<-ctx.Done()
		}
		return err
	})
	if !errors.Is(err, errOwn) {
		t.Errorf("got %v", err)
	}
}

func TestRunInProcessReturnsWhyARankCouldNotJoin(t *testing.T) {
	for range 30 {
		var opened atomic.Int32
		last := framework.NewOne[int]("last", "opens after the launcher").Component("faulty", 1, func(context.Context, *framework.Host) (int, error) {
			if opened.Add(1) == 4 {
				return 0, errOwn
			}
			return 0, nil
		}).Needs(rte.Framework)
		err := job.RunInProcess(bounded(t, 4), 4, only(), func(context.Context, *job.Job) error { return nil }, last)
		if !errors.Is(err, errOwn) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestAFailedBodyMakesItsRankLost(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errOwn },
		"panic": func() error { panic(errOwn) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, launchers := bounded(t, 2), inprocess.Ranks(2)
			joined := make(chan struct{})
			var failing sync.WaitGroup
			defer failing.Wait()
			failing.Go(func() {
				var err error
				defer func() {
					if panicked, _ := recover().(error); !errors.Is(errors.Join(err, panicked), errOwn) {
						t.Errorf("got the error %v and the panic %v", err, panicked)
					}
				}()
				err = job.Run(ctx, 1, only(), func(context.Context, *job.Job) error {
					<-joined
					return fail()
				}, launchers[1])
			})
			err := job.Run(ctx, 1, only(), func(ctx context.Context, j *job.Job) error {
				close(joined)
				return j.Barrier(ctx)
			}, launchers[0])
			if peer, ok := errors.AsType[*job.PeerError](err); !ok || peer.Rank != 1 || errors.Is(err, job.ErrLeft) {
				t.Errorf("the other rank got %v", err)
			}
		})
	}
}
