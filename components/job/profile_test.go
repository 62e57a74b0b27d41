package job_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/mca/mca/components/job"
)

func TestProfileCountsCallsAndBytes(t *testing.T) {
	for _, on := range []bool{true, false} {
		onRanks(t, 2, func(r rank) {
			other, buf := 1-r.Rank(), make([]byte, 100)
			sub, err := r.Split(r.ctx, 0, 0)
			r.must(err)
			r.must(r.Send(r.ctx, other, 0, buf[:3]))
			r.must(sub.Send(r.ctx, other, 0, buf[:4]))
			r.must(errorOf(r.Probe(r.ctx, other, 0)))
			r.must(errorOf(r.Recv(r.ctx, other, 0, buf)))
			claimed, err := sub.Claim(r.ctx, other, 0)
			r.must(err)
			r.must(errorOf(claimed.Recv(r.ctx, buf)))
			r.must(errorOf(r.SendRecv(r.ctx, other, 0, buf[:5], other, 0, buf[50:])))
			receive, err := r.StartRecv(r.ctx, other, 0, buf[50:])
			r.must(err)
			send, err := r.StartSend(r.ctx, other, 0, buf[:6], job.Synchronous)
			r.must(err)
			for _, request := range []*job.Request{send, receive, receive} {
				r.must(errorOf(request.Wait(r.ctx)))
			}
			r.must(job.AllReduce(r.ctx, sub, []int64{1, 2}, make([]int64, 2), job.Sum))

			type sums struct{ calls, bytes int64 }
			got, want := map[string]sums{}, map[string]sums{
				"Split": {1, 0}, "Send": {2, 7}, "Probe": {1, 0}, "Claim": {1, 0}, "Recv": {2, 7}, "SendRecv": {1, 10},
				"StartRecv": {1, 0}, "StartSend": {1, 6}, "Wait": {3, 6}, "AllReduce": {1, 16},
			}
			if !on {
				want = nil
			}
			for _, c := range r.Profile() {
				got[c.Name] = sums{c.Calls, c.Bytes}
				r.expect(c.Time > 0, "%s took no time", c.Name)
			}
			r.expect(maps.Equal(got, want), "got %v, want %v", got, want)
		}, fmt.Sprint("rte_base_profile=", on))
	}
}
