package heap_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
)

// Rank 2 dies while it holds a lock, and while the others put to it.
func TestSurvivorsGoOnWithTheirArrays(t *testing.T) {
	overEachRoute(t, setup{ranks: 3, settings: "rte_base_survive=true"}, func(r rank) {
		const abandoned, shared, count, never = 0, 1, 2, 3
		a := alloc[int64](r, 4)
		if r.Rank() == 2 {
			r.must(job.Lock(r.ctx, a, 0, abandoned))
			r.must(errorOf(job.WaitUntil(r.ctx, a, 2, count, func(v int64) bool { return v == 2 })))
			r.die()
		}
		_, err := job.Add(a, 2, count, 1)
		for err == nil {
			err = errors.Join(a.Put(2, never, []int64{1}), r.ctx.Err())
		}
		r.refused(err, nil, "rank 2 was lost")
		r.must(errorOf(job.Add(a, 1-r.Rank(), count, 1)))
		survivors, err := r.Shrink(r.ctx)
		r.must(err)

		isSet := func(v int64) bool { return v != 0 }
		r.refused(errorOf(job.WaitUntil(r.ctx, a, 0, never, isSet)), nil, "rank 2 was lost")
		r.refused(errorOf(job.WaitUntil(r.briefly(), a, 0, never, isSet)), context.DeadlineExceeded, "in WaitUntil")

		r.refused(job.Lock(r.ctx, a, 0, abandoned), nil, "holder is gone: rank 2")
		r.must(job.Lock(r.ctx, a, 0, shared))
		r.refused(job.Lock(r.briefly(), a, 0, shared), context.DeadlineExceeded, "in Lock")
		r.must(job.Unlock(a, 0, shared))
		r.must(survivors.Barrier(r.ctx))

		r.must(errorOf(job.CompareAndSwap(a, 0, abandoned, 2+1, 0)))
		r.must(errors.Join(job.Lock(r.ctx, a, 0, abandoned), job.Unlock(a, 0, abandoned)))
		r.must(survivors.Barrier(r.ctx))
		r.must(r.Leave(r.ctx))
	})
}

// briefly returns a context that ends soon.
func (r rank) briefly() context.Context {
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Millisecond)
	r.t.Cleanup(cancel)
	return ctx
}
