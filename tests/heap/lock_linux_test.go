package heap_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/mca/mca/components/job"
)

func TestLockExcludes(t *testing.T) { overEachRoute(t, setup{ranks: 3}, locks) }

// locks counts with plain accesses, on another rank than the lock's.
func locks(r rank) {
	const goroutines, rounds = 2, 25
	lock, counter := alloc[int32](r, 2), alloc[int](r, 1)
	var users sync.WaitGroup
	for range goroutines {
		users.Go(func() {
			for range rounds {
				count := []int{0}
				err := errors.Join(job.Lock(r.ctx, lock, 0, 1), counter.Get(1, 0, count))
				count[0]++
				err = errors.Join(err, counter.Put(1, 0, count), job.Unlock(lock, 0, 1))
				r.expect(err == nil, "%v", err)
			}
		})
	}
	users.Wait()
	r.barrier()
	count, err := job.Load(counter, 1, 0)
	r.expect(count == goroutines*rounds*r.Size() && err == nil, "the count is %d (%v)", count, err)
}

func TestLockThatIsHeld(t *testing.T) {
	overEachRoute(t, setup{ranks: 2}, func(r rank) {
		a := alloc[int64](r, 3)
		if r.Rank() == 0 {
			taken, err := job.TryLock(a, 1, 0)
			r.expect(taken && err == nil, "a free lock gave %t (%v)", taken, err)
			r.barrier()
			r.barrier()
			r.must(r.Leave(r.ctx))
			return
		}
		r.barrier()
		taken, err := job.TryLock(a, 1, 0)
		r.expect(!taken && err == nil, "a held lock gave %t (%v)", taken, err)
		r.refused(job.Unlock(a, 1, 0), job.ErrNotLocked, "element 0 of rank 1")
		r.refused(job.Unlock(a, 0, 0), job.ErrNotLocked, "element 0 of rank 0")
		r.refused(job.Lock(r.briefly(), a, 1, 0), context.DeadlineExceeded, "element 0 of rank 1's copy of an array, in Lock")
		r.must(a.Put(0, 1, []int64{-1, 3}))
		r.refused(job.Lock(r.ctx, a, 0, 1), nil, "holds -1, and so is not a lock")
		r.refused(errorOf(job.TryLock(a, 0, 2)), nil, "holds 3")
		r.barrier()
		r.refused(job.Lock(r.ctx, a, 1, 0), job.ErrLeft, "holder is gone: rank 0")
		r.must(r.Leave(r.ctx))
	})
}
