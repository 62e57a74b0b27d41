package collective_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/mca/mca/components/job"
)

func TestSteadyCallsDoNotAllocate(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector empties pools at random")
	}
	for _, v := range append([]variant{
		{"checkpoints and slots", 1, []string{"crcp=bkmrk"}, nil},
		{"checkpoints and TCP", 1, []string{"crcp=bkmrk", "btl=self,tcp"}, nil},
	}, variants...) {
		t.Run(v.name, func(t *testing.T) {
			const ranks = 5
			onHosts(t, ranks, v.hosts, func(r rank) {
				share, all, other := make([]byte, 24), make([]byte, 24*ranks), make([]byte, 24*ranks)
				values, counts := make([]float64, 400), make([]int32, 4000)
				parts, bufs := slices.Collect(slices.Chunk(all, 24)), slices.Collect(slices.Chunk(other, 24))
				calls := func() {
					r.must(errors.Join(r.Barrier(r.ctx), r.Broadcast(r.ctx, 1, share),
						r.Gather(r.ctx, 1, share, all), r.Scatter(r.ctx, 1, all, share),
						r.AllGather(r.ctx, share, all), r.AllToAll(r.ctx, all, other),
						job.Reduce(r.ctx, r.Group, 1, values, values, job.Sum), job.AllReduce(r.ctx, r.Group, values, values, job.Sum),
						r.GatherV(r.ctx, 1, share, bufs), r.ScatterV(r.ctx, 1, parts, share),
						r.AllGatherV(r.ctx, share, bufs), r.AllToAllV(r.ctx, parts, bufs),
						job.Scan(r.ctx, r.Group, values, values, job.Min), job.ExclusiveScan(r.ctx, r.Group, counts, counts, job.Max),
						job.ReduceScatter(r.ctx, r.Group, values, values[:80], job.Sum)))
				}
				r.expectNoAllocation(v.name, calls)
			}, append([]string{"pml_ob1_spin_time=1s"}, v.settings...)...)
		})
	}
}

func TestPreparedRequestsDoNotAllocate(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector empties pools at random")
	}
	for _, setting := range []string{"btl=self,sm", "btl=self,tcp", "crcp=bkmrk"} {
		for _, size := range []int{8, 100_000} {
			onHosts(t, 2, 1, func(r rank) {
				requests := []*job.Request{
					r.PrepareRecv(1-r.Rank(), 0, make([]byte, size)), r.PrepareSend(1-r.Rank(), 0, make([]byte, size), job.Standard),
				}
				r.expectNoAllocation(fmt.Sprint(setting, " ", size), func() {
					r.must(errors.Join(requests[0].Start(r.ctx), requests[1].Start(r.ctx)))
					_, _, err := job.WaitAny(r.ctx, requests...)
					r.must(errors.Join(err, job.WaitAll(r.ctx, requests...)))
				})
			}, "pml_ob1_spin_time=1s", setting)
		}
	}
}

// expectNoAllocation has all ranks repeat some calls until the whole process allocates nothing for a stretch, which spans
// a whole round of every rank. In other stretches a pool may still grow, or the machine's load may cause a long wait.
func (r rank) expectNoAllocation(name string, calls func()) {
	const stretches, rounds = 200, 3
	var before, after runtime.MemStats
	allocations := []uint64{1}
	for i := 0; i < stretches && allocations[0] != 0; i++ {
		if r.Rank() == 0 {
			runtime.ReadMemStats(&before)
		}
		for range rounds {
			calls()
		}
		if r.Rank() == 0 {
			runtime.ReadMemStats(&after)
		}
		allocations[0] = after.Mallocs - before.Mallocs
		r.must(r.Broadcast(r.ctx, 0, job.Bytes(allocations)))
	}
	r.expect(allocations[0] == 0, "%s: the ranks made %d allocations in %d rounds of calls", name, allocations[0], rounds)
}
