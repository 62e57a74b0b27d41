package job_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
)

func (r rank) started(request *job.Request) *job.Request {
	r.must(request.Start(r.ctx))
	return request
}

func TestWaitAnyReturnsEachStartOnce(t *testing.T) {
	for _, crcp := range []string{"none", "bkmrk"} {
		onRanks(t, 2, func(r rank) {
			other, err := r.Split(r.ctx, 0, 0)
			r.must(err)
			groups, order := []*job.Group{r.Group, other, r.Group}, []int{2, 0, 1}
			if r.Rank() == 1 {
				for _, i := range append(order, order...) {
					r.must(errorOf(r.Recv(r.ctx, 0, 9, nil)))
					r.must(groups[i].Send(r.ctx, 0, i, nil))
				}
				return
			}
			var requests []*job.Request
			for i, g := range groups {
				requests = append(requests, g.PrepareRecv(1, i, nil))
			}
			list := append(requests, nil, r.PrepareRecv(1, 8, nil))
			for range 2 {
				for _, request := range requests {
					r.started(request)
				}
				short, cancel := context.WithTimeout(r.ctx, time.Millisecond)
				i, _, err := job.WaitAny(short, list...)
				cancel()
				r.expect(i == -1 && errors.Is(err, context.DeadlineExceeded), "got %d, %v", i, err)
				r.refused(err, "rank 1")
				for _, want := range order {
					r.must(r.Send(r.ctx, 1, 9, nil))
					i, status, err := job.WaitAny(r.ctx, list...)
					r.gave(1, want, 0)(status, err)
					r.expect(i == want, "got request %d, want %d", i, want)
				}
				i, _, err = job.WaitAny(r.ctx, list...)
				r.expect(i == -1 && errors.Is(err, job.ErrNoRequests), "got %d, %v", i, err)
			}
		}, "crcp="+crcp)
	}
}

func TestWaitAnySeesARequestFail(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		if r.Rank() == 0 {
			i, _, err := job.WaitAny(r.ctx, r.started(r.PrepareRecv(0, 0, nil)), r.started(r.PrepareRecv(1, 0, nil)))
			r.expect(i == 1 && errors.Is(err, job.ErrLeft), "got %d, %v", i, err)
		}
	})
}

func TestWaitAnyRefusesRequestsOfTwoJobs(t *testing.T) {
	onRanks(t, 1, func(outer rank) {
		onRanks(t, 1, func(r rank) {
			_, _, err := job.WaitAny(r.ctx, outer.PrepareRecv(0, 0, nil), r.PrepareRecv(0, 0, nil))
			r.refused(err, "different jobs")
		})
	})
}

func TestWaitAllGoesOnPastAFailure(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		tooShort, late := r.started(r.PrepareRecv(0, 0, nil)), r.started(r.PrepareRecv(0, 1, nil))
		r.must(r.Send(r.ctx, 0, 0, []byte{1}))
		short, cancel := context.WithTimeout(r.ctx, time.Millisecond)
		defer cancel()
		err := job.WaitAll(short, tooShort, nil, late)
		r.expect(errors.Is(err, job.ErrTruncated) && errors.Is(err, context.DeadlineExceeded), "got %v", err)
		r.refused(err, "request 2: ")
		r.must(job.WaitAll(r.ctx, late, r.started(r.PrepareSend(0, 1, nil, job.Synchronous))))
		r.refused(job.WaitAll(r.ctx, r.PrepareRecv(0, 0, nil)), "not been started")
	})
}
