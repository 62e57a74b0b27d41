package job_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mca/mca/components/job"
)

func TestGridNeighbors(t *testing.T) {
	onRanks(t, 6, func(r rank) {
		grid, err := r.Grid(r.ctx, []int{0, 0}, []bool{true, false})
		r.must(err)
		row, column := r.Rank()/2, r.Rank()%2
		r.expect(slices.Equal(grid.Dims(), []int{3, 2}), "dimensions %v", grid.Dims())
		r.expect(slices.Equal(grid.Coords(), []int{row, column}), "coordinates %v", grid.Coords())
		const none = job.NoRank
		for _, c := range []struct {
			dim, by  int
			from, to []int
		}{
			{0, 1, []int{4, 5, 0, 1, 2, 3}, []int{2, 3, 4, 5, 0, 1}},
			{0, -7, []int{2, 3, 4, 5, 0, 1}, []int{4, 5, 0, 1, 2, 3}},
			{1, 0, []int{0, 1, 2, 3, 4, 5}, []int{0, 1, 2, 3, 4, 5}},
			{1, 1, []int{none, 0, none, 2, none, 4}, []int{1, none, 3, none, 5, none}},
			{1, math.MaxInt, slices.Repeat([]int{none}, 6), slices.Repeat([]int{none}, 6)},
		} {
			from, to := grid.Shift(c.dim, c.by)
			r.expect(from == c.from[r.Rank()] && to == c.to[r.Rank()], "Shift(%d, %d) gave %d and %d", c.dim, c.by, from, to)
			got := []int{none}
			status, err := grid.SendRecv(r.ctx, to, 0, job.Bytes([]int{r.Rank()}), from, 0, job.Bytes(got))
			r.must(err)
			r.expect(got[0] == from && status.Source == from, "got %d with %+v from %d", got, status, from)
		}
		_, to := grid.Shift(2, 1)
		r.refused(grid.Send(r.ctx, to, 0, nil), "a dimension that the grid does not have")

		r.must(r.Send(r.ctx, r.Rank(), 1, nil))
		r.must(grid.Send(r.ctx, r.Rank(), 2, nil))
		r.gave(r.Rank(), 2, 0)(grid.Recv(r.ctx, r.Rank(), job.AnyTag, nil))
		r.gave(r.Rank(), 1, 0)(r.Recv(r.ctx, r.Rank(), job.AnyTag, nil))
	})
}

func TestCallsWithNoRankDoNothing(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		buf, nothing := []byte{7}, r.gave(job.NoRank, job.AnyTag, 0)
		r.must(r.SendMode(r.ctx, job.NoRank, 0, buf, job.Synchronous))
		r.must(job.SendValue(r.ctx, r.Group, job.NoRank, 0, "lost"))
		nothing(r.Recv(r.ctx, job.NoRank, 0, buf))
		nothing(r.Probe(r.ctx, job.NoRank, job.AnyTag))
		message, err := r.Claim(r.ctx, job.NoRank, 0)
		r.must(err)
		nothing(message.Recv(r.ctx, buf))
		_, status, err := job.RecvValue[string](r.ctx, r.Group, job.NoRank, 0)
		nothing(status, err)
		send, receive := r.PrepareSend(job.NoRank, 0, buf, job.Standard), r.PrepareRecv(job.NoRank, 0, buf)
		r.must(send.Start(r.ctx))
		r.must(receive.Start(r.ctx))
		r.must(job.WaitAll(r.ctx, send, receive))
		nothing(receive.Wait(r.ctx))
		r.expect(buf[0] == 7 && sentBy(r) == 0, "the buffer is %v after %d messages", buf, sentBy(r))
		r.refused(r.Send(r.ctx, job.NoRank, -2, nil), "no tag -2")
		r.refused(errorOf(r.SendRecv(r.ctx, 0, 0, nil, job.NoRank, -2, nil)), "no tag -2")
	})
}
