package checkpoint_test

import (
	"context"
	"errors"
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
