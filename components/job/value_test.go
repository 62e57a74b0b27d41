package job_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/mca/mca/components/job"
)

func TestValuesAsMessages(t *testing.T) {
	type task struct {
		Text   string
		Counts map[string]int
	}
	sent := task{strings.Repeat("long", 50_000), map[string]int{"a": 1}}
	onRanks(t, 2, func(r rank) {
		if r.Rank() == 1 {
			r.refused(job.SendValue(r.ctx, r.Group, 0, 1, make(chan int)), "cannot send a value of type chan int")
			r.must(job.SendValue(r.ctx, r.Group, 0, 2, int32(5)))
			r.must(r.Send(r.ctx, 0, 3, []byte("plain")))
			r.must(job.SendValue(r.ctx, r.Group, 0, 4, &sent))
			return
		}
		_, status, err := job.RecvValue[int](r.ctx, r.Group, 1, job.AnyTag)
		r.refused(err, "from rank 1: the message holds a value of type int32, not int")
		r.expect(status.Tag == 2, "status %+v", status)
		_, _, err = job.RecvValue[string](r.ctx, r.Group, 1, job.AnyTag)
		r.refused(err, "not sent as a value")
		got, status, err := job.RecvValue[task](r.ctx, r.Group, job.AnySource, job.AnyTag)
		r.must(err)
		r.expect(reflect.DeepEqual(got, sent) && status.Source == 1 && status.Tag == 4, "wrong value, or status %+v", status)
	})
}

// An endingContext is canceled once its Err has been called so often.
type endingContext struct {
	context.Context
	calls int
}

func (c *endingContext) Err() error {
	if c.calls--; c.calls < 0 {
		return context.Canceled
	}
	return nil
}

func TestRecvValueLosesNoMessageWhenItsContextEnds(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		for calls := range 4 {
			r.must(job.SendValue(r.ctx, r.Group, 0, 0, calls))
			got, _, err := job.RecvValue[int](&endingContext{r.ctx, calls}, r.Group, 0, 0)
			if errors.Is(err, context.Canceled) {
				got, _, err = job.RecvValue[int](r.ctx, r.Group, 0, 0)
			}
			r.must(err)
			r.expect(got == calls, "got %d, want %d", got, calls)
		}
	})
}
