package job_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/mca/mca/components/job"
)

type sums struct{ calls, bytes int64 }

func (r rank) profiled() map[string]sums {
	all := map[string]sums{}
	for _, c := range r.Profile() {
		all[c.Name] = sums{c.Calls, c.Bytes}
		r.expect(c.Time > 0, "%s took no time", c.Name)
	}
	return all
}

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

			got, want := r.profiled(), map[string]sums{
				"Split": {1, 0}, "Send": {2, 7}, "Probe": {1, 0}, "Claim": {1, 0}, "Recv": {2, 7}, "SendRecv": {1, 10},
				"StartRecv": {1, 0}, "StartSend": {1, 6}, "Wait": {3, 6}, "AllReduce": {1, 16},
			}
			if !on {
				want = nil
			}
			r.expect(maps.Equal(got, want), "got %v, want %v", got, want)
		}, fmt.Sprint("rte_base_profile=", on))
	}
}

func TestProfileCountsACallOnceThoughItIsMadeOfOthers(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		other, buf := 1-r.Rank(), make([]byte, 100)
		r.must(job.SendValue(r.ctx, r.Group, other, 0, 7))
		_, value, err := job.RecvValue[int](r.ctx, r.Group, other, 0)
		r.must(err)
		r.must(errorOf(r.SendRecv(r.ctx, other, 0, buf[:5], job.NoRank, 0, nil)))
		r.must(errorOf(r.SendRecv(r.ctx, job.NoRank, 0, nil, other, 0, buf)))
		receive, send := r.PrepareRecv(other, 0, buf[50:]), r.PrepareSend(other, 0, buf[:6], job.Synchronous)
		r.must(job.WaitAll(r.ctx, nil, r.started(receive), r.started(send)))
		r.started(receive)
		r.started(send)
		for range 2 {
			_, _, err := job.WaitAny(r.ctx, receive, send)
			r.must(err)
		}
		got := r.profiled()
		want := map[string]sums{
			"SendValue": {1, int64(value.Size)}, "RecvValue": {1, int64(value.Size)}, "SendRecv": {2, 10},
			"StartRecv": {2, 0}, "StartSend": {2, 12}, "WaitAll": {1, 6}, "WaitAny": {2, 6},
		}
		r.expect(maps.Equal(got, want), "got %v, want %v", got, want)
	}, "rte_base_profile=true")
}

func TestProfileHasEachCollectiveUnderItsName(t *testing.T) {
	onRanks(t, 3, func(r rank) {
		for _, c := range collectives {
			r.must(c.call(r.ctx, r.Group))
		}
		got := r.profiled()
		for _, c := range collectives {
			r.expect(got[c.name].calls == 1, "%s is counted as %+v", c.name, got[c.name])
		}
		r.expect(len(got) == len(collectives), "the profile has other calls too: %v", got)
	}, "rte_base_profile=true")
}
