package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// A countdown is a context that ends once it has been looked at so many times.
type countdown struct {
	context.Context
	end   context.CancelFunc
	looks atomic.Int64
}

func (c *countdown) Err() error {
	if c.looks.Add(-1) < 0 {
		c.end()
	}
	return c.Context.Err()
}

func (c *countdown) Done() <-chan struct{} {
	_ = c.Err()
	return c.Context.Done()
}

// A lone rank has no exchange that would fail first.
func TestAnEndedContextIsNotTakenForDamage(t *testing.T) {
	s := newSite(t, 1)
	s.do("save:a")
	opts := framework.Options{Sources: []config.Source{config.Values(map[string]string{"crcp": "bkmrk", "btl": "self"})}}
	for looks := range int64(1000) {
		err := job.RunInProcess(t.Context(), 1, opts, func(ctx context.Context, j *job.Job) error {
			c, brief := must(j.OpenCheckpoints(ctx, s.folder)), &countdown{}
			brief.Context, brief.end = context.WithCancel(ctx)
			defer brief.end()
			brief.looks.Store(looks)
			return errorOf(c.Restore(brief, ignoreState))
		})
		if err == nil {
			return
		}
		if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "usable") {
			t.Fatalf("after %d looks: %v", looks, err)
		}
	}
	t.Error("no Restore came to its end")
}

// saveStep saves the number of a step, and checks that a Restore gives the same one on this rank.
func (r rank) saveStep(c *job.Checkpoints, step int) {
	r.must(c.Save(r.ctx, func(w io.Writer) error { return errorOf(fmt.Fprintln(w, step)) }))
	restored := -1
	must(c.Restore(r.ctx, func(from io.Reader) error { return errorOf(fmt.Fscan(from, &restored)) }))
	r.expect(restored == step, "step %d was restored as %d", step, restored)
}

var skipsSaves = newRole(func(r rank) {
	c := r.open()
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	for skippers := 1; skippers < 1<<r.Size(); skippers++ { // each set of ranks, as bits
		ctx, want := r.ctx, job.ErrMismatch
		if skippers>>r.Rank()&1 == 1 {
			ctx, want = ended, context.Canceled
		}
		for range 1 + skippers%2 {
			err := c.Save(ctx, noState)
			r.expect(errors.Is(err, want), "with the ranks %03b skipping, got %v", skippers, err)
		}
		r.saveStep(c, skippers)
	}
})

func TestASkippedSaveFailsOnEveryRankAndPairsWithNoOther(t *testing.T) {
	for _, setting := range []string{"pml_ob1_eager_limit=1k", "pml_ob1_eager_limit=0"} {
		newSite(t, 3).run(skipsSaves, setting).site.holds(5, 6, 7)
	}
}

// skipsDuringASave has a call on rank 1 give up its wait for the one that is running.
var skipsDuringASave = newRole(func(r rank) {
	c := r.open()
	if r.Rank() == 0 {
		r.must(c.Save(r.ctx, noState))
		err := c.Save(r.ctx, noState)
		r.expect(errors.Is(err, job.ErrMismatch), "got %v", err)
	} else {
		r.must(c.Save(r.ctx, func(io.Writer) error {
			ended, cancel := context.WithCancel(r.ctx)
			cancel()
			err := c.Save(ended, noState)
			r.expect(errors.Is(err, context.Canceled), "got %v", err)
			return nil
		}))
	}
	r.must(r.Barrier(r.ctx))
	r.saveStep(c, 1)
})

func TestASaveThatIsSkippedDuringAnotherCounts(t *testing.T) {
	newSite(t, 2).run(skipsDuringASave).site.holds(1, 2)
}

// endsAtEveryPoint lets each rank's context end a little later in each Save, with a message in transit.
var endsAtEveryPoint = newRole(func(r rank) {
	c := r.open()
	next, previous := (r.Rank()+1)%r.Size(), (r.Rank()+r.Size()-1)%r.Size()
	for _, victim := range []int{0, 1} {
		for looks, failures := int64(0), []int{1}; failures[0] > 0; looks++ {
			brief := &countdown{}
			brief.Context, brief.end = context.WithCancel(r.ctx)
			brief.looks.Store(looks)
			ctx := r.ctx
			if r.Rank() == victim {
				ctx = brief
			}
			r.post(next, 0, "kept")
			failures[0] = 0
			if c.Save(ctx, noState) != nil {
				failures[0] = 1
			}
			brief.end()
			r.receives(previous, 0, "kept")
			r.must(job.AllReduce(r.ctx, r.Group, failures, failures, job.Sum))
			r.saveStep(c, int(looks))
			fmt.Println("failed on", failures[0])
		}
	}
})

func TestCheckpointsGoOnAfterAContextEndsAtAnyPoint(t *testing.T) {
	out := newSite(t, 3).run(endsAtEveryPoint)
	if failed := strings.Count(out.text, "failed on 3") / 3; failed < 10 {
		t.Errorf("only %d saves were cut short:\n%s", failed, out.text)
	}
}
