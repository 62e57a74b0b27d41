package job_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/mca/mca/components/job"
)

func buffersOf(lengths ...int) (all [][]byte) {
	for _, length := range lengths {
		all = append(all, make([]byte, length))
	}
	return all
}

// ifOdd returns wrong on rank 1, and right on the others.
func ifOdd[T any](r rank, wrong, right T) T {
	if r.Rank() == 1 {
		return wrong
	}
	return right
}

func TestWrongArgumentsOfOneRankAreExplainedOnAll(t *testing.T) {
	onRanks(t, 3, func(r rank) {
		const others = "rank 1 gave wrong arguments"
		fails := func(err error, words string) {
			t.Helper()
			r.expect(errors.Is(err, job.ErrMismatch), "got %v", err)
			r.refused(err, words)
		}
		share, all, shared := make([]byte, 2), buffersOf(2, 2, 2), make([]byte, 3)
		overlapping := [][]byte{shared[1:], share, shared[:2]}
		fails(r.GatherV(r.ctx, 0, ifOdd(r, shared, share), all), "rank 1 sends 3 bytes to rank 0, which expects 2")
		fails(r.GatherV(r.ctx, 1, share, buffersOf(1, 2, 3)), "rank 0 sends 2 bytes to rank 1, which expects 1")
		fails(r.GatherV(r.ctx, 1, share, nil), ifOdd(r, "3 ranks need as many buffers, not 0", others))
		fails(r.GatherV(r.ctx, 1, share, overlapping), ifOdd(r, "overlaps", others))
		fails(r.GatherV(r.ctx, ifOdd(r, 3, 0), share, all), ifOdd(r, "no rank 3", others))
		fails(r.ScatterV(r.ctx, 2, all, ifOdd(r, nil, share)), "rank 2 sends 2 bytes to rank 1, which expects 0")
		fails(r.ScatterV(r.ctx, 1, buffersOf(2, 3, 2), share), ifOdd(r, "its own buffer has 3", others))
		fails(r.AllGatherV(r.ctx, share, ifOdd(r, buffersOf(1, 2, 3), all)), "disagree on the lengths")
		fails(r.AllGatherV(r.ctx, share, ifOdd(r, all[:1], all)), ifOdd(r, "not 1", others))
		fails(r.AllToAllV(r.ctx, ifOdd(r, buffersOf(3, 2, 1), all), buffersOf(2, 2, 2)), "rank 1 sends 3 bytes to rank 0")
		fails(r.AllToAllV(r.ctx, ifOdd(r, nil, all), buffersOf(2, 2, 2)), ifOdd(r, "as many parts", others))
		fails(r.AllToAllV(r.ctx, all, ifOdd(r, all, buffersOf(2, 2, 2))), ifOdd(r, "overlaps", others))
		fails(job.Scan(r.ctx, r.Group, share, ifOdd(r, nil, share), job.Sum), ifOdd(r, "need a result of that length", others))
		fails(job.ExclusiveScan(r.ctx, r.Group, share, share, ifOdd(r, nil, job.Sum[byte])), ifOdd(r, "operation is nil", others))
		fails(job.Scan(r.ctx, r.Group, []string{""}, []string{""}, func(_, _ []string) {}), "holds Go pointers")
		fails(job.ReduceScatter(r.ctx, r.Group, shared, share[:ifOdd(r, 2, 1)], job.Sum), "[1 2 1], which add up to 4")
		fails(errorOf(r.Grid(r.ctx, []int{ifOdd(r, 2, 3)}, nil)), ifOdd(r, "3 ranks do not make a grid", others))
		fails(errorOf(r.Grid(r.ctx, []int{3}, make([]bool, ifOdd(r, 2, 1)))), ifOdd(r, "periodic, not 2", others))
		fails(errorOf(r.Grid(r.ctx, []int{3}, []bool{r.Rank() == 1})), "rank 1 the dimensions [3] with periodic [true]")
		fails(errorOf(job.BroadcastValue(r.ctx, r.Group, 1, func() {})), ifOdd(r, "func() means nothing", others))
		fails(errorOf(job.GatherValues(r.ctx, r.Group, 0, ifOdd[any](r, make(chan int), 1))), ifOdd(r, "chan int", others))

		// Parts are only read, so they may be the same memory.
		share[0] = byte(r.Rank())
		r.must(r.AllToAllV(r.ctx, [][]byte{share, share, share}, all))
		r.expect(slices.Equal(slices.Concat(all...), []byte{0, 0, 1, 0, 2, 0}), "got %v", all)
	})
}

func TestScanAndReduceScatterOfAStruct(t *testing.T) {
	type best struct {
		Score float32
		Rank  int8
	}
	keepBest := func(acc, next []best) {
		for i := range acc {
			if next[i].Score > acc[i].Score {
				acc[i] = next[i]
			}
		}
	}
	onRanks(t, 3, func(r rank) {
		values := slices.Repeat([]best{{ifOdd[float32](r, 2, 1), int8(r.Rank())}}, 3)
		result := make([]best, 3)
		r.must(job.Scan(r.ctx, r.Group, values, result, keepBest))
		r.expect(int(result[2].Rank) == min(r.Rank(), 1), "Scan gave %v", result)
		r.must(job.ReduceScatter(r.ctx, r.Group, values, result[:1], keepBest))
		r.expect(result[0] == best{2, 1}, "ReduceScatter gave %v", result)
	})
}
