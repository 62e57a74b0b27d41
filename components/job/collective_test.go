package job_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/job"
)

// patterns joins those of the seeds from first on.
func patterns(first, count, size int) []byte {
	var all []byte
	for i := range count {
		all = append(all, pattern(first+i, size)...)
	}
	return all
}

func (r rank) checkRooted(root, size int) {
	buf := pattern(r.Rank(), size)
	r.must(r.Broadcast(r.ctx, root, buf))
	r.expect(bytes.Equal(buf, pattern(root, size)), "broadcast of %d from %d", size, root)

	var all []byte
	var sums []int64
	count := words(size)
	if r.Rank() == root {
		all, sums = make([]byte, r.Size()*size), make([]int64, count)
	}
	r.must(r.Gather(r.ctx, root, pattern(r.Rank(), size), all))
	r.expect(r.Rank() != root || bytes.Equal(all, patterns(0, r.Size(), size)), "gather of %d to %d", size, root)

	clear(buf)
	r.must(r.Scatter(r.ctx, root, all, buf))
	r.expect(bytes.Equal(buf, pattern(r.Rank(), size)), "scatter of %d from %d", size, root)

	values := terms(1<<r.Rank(), count)
	r.must(job.Reduce(r.ctx, r.Group, root, values, sums, job.Sum))
	r.expect(r.Rank() != root || slices.Equal(sums, terms(1<<r.Size()-1, count)), "reduction of %d to %d", size, root)
	r.expect(slices.Equal(values, terms(1<<r.Rank(), count)), "the reduction changed its values")
}

// words gives few values for a small size, and for a large one enough to go round a ring of 9.
func words(size int) int { return (size + 2) / 3 }

func terms(factor int64, count int) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = factor * int64(i+1)
	}
	return values
}

func (r rank) checkUnrooted(size int) {
	all := make([]byte, r.Size()*size)
	r.must(r.AllGather(r.ctx, pattern(r.Rank(), size), all))
	r.expect(bytes.Equal(all, patterns(0, r.Size(), size)), "all-gather of %d", size)

	r.must(r.AllToAll(r.ctx, patterns(16*r.Rank(), r.Size(), size), all))
	for from := range r.Size() {
		r.expect(bytes.Equal(all[from*size:][:size], pattern(16*from+r.Rank(), size)), "all-to-all of %d from %d", size, from)
	}

	count := words(size)
	sums := make([]int64, count)
	r.must(job.AllReduce(r.ctx, r.Group, terms(1<<r.Rank(), count), sums, job.Sum))
	r.expect(slices.Equal(sums, terms(1<<r.Size()-1, count)), "all-reduce of %d", size)
}

// large is past every eager limit.
const large = 70_001

func TestCollectivesOfEverySizeAndRoot(t *testing.T) {
	for ranks := 1; ranks <= 9; ranks++ {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			onRanks(t, ranks, func(r rank) {
				for root := range ranks {
					r.checkRooted(root, 3)
				}
				r.checkRooted(0, 0)
				r.checkRooted(ranks/2, large)
				for _, size := range []int{0, 1, large} {
					r.checkUnrooted(size)
				}
			})
		})
	}
}

func TestCollectivesUnderTightSettings(t *testing.T) {
	for _, settings := range [][]string{
		{"pml_ob1_free_list_max=2"},
		{"pml_ob1_eager_limit=0"},
		{"btl=sm"},
		{"btl=tcp", "pml_ob1_eager_limit=0", "pml_ob1_free_list_max=1"},
	} {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			for _, ranks := range []int{1, 2, 5} {
				onRanks(t, ranks, func(r rank) {
					r.must(r.Barrier(r.ctx))
					r.must(errorOf(r.Split(r.ctx, r.Rank()%2, 0)))
					for _, size := range []int{0, 3, large} {
						r.checkRooted(ranks/2, size)
						r.checkUnrooted(size)
					}
				}, settings...)
			}
		})
	}
}

func TestBarrierWaitsForEveryRank(t *testing.T) {
	var arrived atomic.Int64
	onRanks(t, 7, func(r rank) {
		for round := 1; round <= 20; round++ {
			arrived.Add(1)
			r.must(r.Barrier(r.ctx))
			r.expect(arrived.Load() >= int64(7*round), "passed barrier %d early", round)
		}
	})
}

func TestOperations(t *testing.T) {
	type celsius float64
	largestMagnitude := func(acc, next []celsius) {
		for i, v := range next {
			if v*v > acc[i]*acc[i] {
				acc[i] = v
			}
		}
	}
	onRanks(t, 3, func(r rank) {
		for i, c := range []struct {
			op   job.Op[celsius]
			want celsius
		}{{job.Sum[celsius], -2}, {job.Product[celsius], -42}, {job.Min[celsius], -7}, {job.Max[celsius], 3}, {largestMagnitude, -7}} {
			value := []celsius{[]celsius{2, -7, 3}[r.Rank()]}
			r.must(job.AllReduce(r.ctx, r.Group, value, value, c.op))
			r.expect(value[0] == c.want, "operation %d gave %v, want %v", i, value[0], c.want)
		}
		turn := []complex128{1i}
		r.must(job.Reduce(r.ctx, r.Group, 1, turn, turn, job.Product))
		r.expect(r.Rank() != 1 || turn[0] == -1i, "the cube of i is %v", turn[0])
	})
}

func TestAllReduceIsTheSameBitForBit(t *testing.T) {
	onRanks(t, 6, func(r rank) {
		for _, count := range []int{100, words(large)} {
			values := make([]float64, count)
			for i := range values {
				values[i] = math.Sin(float64(i+7*r.Rank())) * math.Pow(1000, float64((i+r.Rank())%4))
			}
			r.must(job.AllReduce(r.ctx, r.Group, values, values, job.Sum))
			first := slices.Clone(job.Bytes(values))
			r.must(r.Broadcast(r.ctx, 0, first))
			r.expect(bytes.Equal(first, job.Bytes(values)), "%d sums differ from those of rank 0", count)
		}
	})
}

func TestSharesInPlace(t *testing.T) {
	onRanks(t, 5, func(r rank) {
		all := make([]byte, 5*4)
		share := all[4*r.Rank():][:4]
		copy(share, pattern(r.Rank(), 4))
		r.must(r.Gather(r.ctx, 3, share, all))
		r.must(r.Scatter(r.ctx, 3, all, share))
		r.must(r.AllGather(r.ctx, share, all))
		r.expect(bytes.Equal(all, patterns(0, 5, 4)), "got %v", all)
	})
}

func TestMismatchesFailEveryRankAndSpoilNothing(t *testing.T) {
	onRanks(t, 5, func(r rank) {
		odd := r.Rank() == 3
		pick := func(usual, unusual int) int {
			if odd {
				return unusual
			}
			return usual
		}
		mismatch := func(err error, says ...string) {
			t.Helper()
			r.expect(errors.Is(err, job.ErrMismatch), "got %v, want a mismatch", err)
			r.refused(err, says[pick(0, len(says)-1)])
		}
		buf := func(size int) []byte { return make([]byte, size) }
		const blamed = "rank 3 gave wrong arguments"

		mismatch(r.Broadcast(r.ctx, 0, buf(pick(8, 9))), "rank 0 gave 8 bytes, and rank 3 gave 9")
		mismatch(r.Broadcast(r.ctx, 0, buf(pick(8, 7))), "rank 3 gave 7 bytes")
		mismatch(r.Broadcast(r.ctx, pick(0, 1), nil), "rank 3 the root 1")
		mismatch(r.Broadcast(r.ctx, pick(0, 5), nil), blamed, "no rank 5 in a group of 5")
		mismatch(r.Gather(r.ctx, -1, nil, nil), "no rank -1")
		mismatch(r.Gather(r.ctx, 3, buf(2), buf(9)), blamed, "need a buffer of 10, not 9")
		mismatch(r.Scatter(r.ctx, 3, buf(11), buf(2)), blamed, "need a buffer of 10, not 11")
		mismatch(r.AllGather(r.ctx, buf(pick(2, 3)), buf(pick(10, 15))), "rank 3 gave 3")
		mismatch(r.AllToAll(r.ctx, buf(pick(10, 11)), buf(10)), blamed, "11 bytes do not make 5 equal parts")
		mismatch(r.AllToAll(r.ctx, buf(10), buf(5)), "need a buffer of 10, not 5")
		both := buf(19)
		mismatch(r.AllToAll(r.ctx, both[:10], both[9:]), "overlap")
		mismatch(job.Reduce(r.ctx, r.Group, 3, buf(2), buf(1), job.Sum), blamed, "2 values need a result of that length")
		mismatch(job.AllReduce(r.ctx, r.Group, buf(1), buf(1), nil), "the operation is nil")
		// Left to themselves, these ranks would choose different algorithms.
		values := make([]int64, pick(1, large))
		mismatch(job.AllReduce(r.ctx, r.Group, values, values, job.Sum), "rank 0 gave 8 bytes")
		floats := []float64{1}
		if odd {
			mismatch(job.AllReduce(r.ctx, r.Group, floats, floats, job.Sum), "different types")
			mismatch(r.Broadcast(r.ctx, 0, nil), "rank 0 called Barrier, and rank 3 Broadcast")
		} else {
			mismatch(job.AllReduce(r.ctx, r.Group, values, values, job.Sum), "different types")
			mismatch(r.Barrier(r.ctx), "rank 0 called Barrier, and rank 3 Broadcast")
		}
		ops := []job.Op[int64]{job.Sum[int64], job.Max[int64], func(_, _ []int64) {}}
		one := []int64{1}
		mismatch(job.AllReduce(r.ctx, r.Group, one, one, ops[pick(0, 1)]), "different operations")
		mismatch(job.Reduce(r.ctx, r.Group, 0, one, one, ops[pick(0, 2)]), "different operations")
		type count int64
		counts := []count{1}
		if odd {
			mismatch(job.AllReduce(r.ctx, r.Group, counts, counts, job.Sum), "different types")
		} else {
			mismatch(job.AllReduce(r.ctx, r.Group, one, one, job.Sum), "different types")
		}
		type named struct{ Name string }
		names := make([]named, 1)
		mismatch(job.AllReduce(r.ctx, r.Group, names, names, func(_, _ []named) {}), "holds Go pointers, in a string")
		r.checkUnrooted(3)
	})
}

func TestOwnOperationsGetWholeSlicesOfAnyPlainType(t *testing.T) {
	type located struct {
		Value float64
		Rank  int8
	}
	onRanks(t, 3, func(r rank) {
		const count = 10_001 // enough for the ring, which would cut the slice
		values := make([]located, count)
		for i := range values {
			values[i] = located{float64((i + r.Rank()) % 3), int8(r.Rank())}
		}
		r.must(job.AllReduce(r.ctx, r.Group, values, values, func(acc, next []located) {
			r.expect(len(acc) == count && len(next) == count, "the operation got %d and %d values", len(acc), len(next))
			for i, v := range next {
				if v.Value > acc[i].Value {
					acc[i] = v
				}
			}
		}))
		for i, v := range values {
			if want := (located{2, int8(2 - i%3)}); v != want {
				r.must(fmt.Errorf("value %d is %v, want %v", i, v, want))
			}
		}
	})
}

func TestSkippedCollectiveFailsEveryRankAndPairsWithNoOther(t *testing.T) {
	for _, settings := range []string{"pml_ob1_eager_limit=1k", "pml_ob1_eager_limit=0"} {
		onRanks(t, 5, func(r rank) {
			ended, cancel := context.WithCancel(r.ctx)
			cancel()
			for skippers := 1; skippers < 1<<r.Size(); skippers++ { // each set of ranks, as bits
				ctx, want := r.ctx, job.ErrMismatch
				if skippers>>r.Rank()&1 == 1 {
					ctx, want = ended, context.Canceled
				}
				value := []int{1}
				for range 1 + skippers%2 {
					err := job.AllReduce(ctx, r.Group, value, value, job.Sum)
					r.expect(errors.Is(err, want), "with the ranks %05b skipping, got %v", skippers, err)
				}
				value[0] = 1000
				r.must(job.AllReduce(r.ctx, r.Group, value, value, job.Sum))
				r.expect(value[0] == 5000, "with the ranks %05b skipping, the next sum is %d", skippers, value[0])
			}
		}, settings)
	}
}

func TestCollectivesCalledAtOnceFailTheLaterOnesOnEveryRank(t *testing.T) {
	refused := make(chan struct{})
	onRanks(t, 2, func(r rank) {
		if r.Rank() == 1 {
			<-refused
			r.must(r.Barrier(r.ctx))
			r.refused(r.Barrier(r.ctx), "rank 0 skipped the call")
			r.must(r.Send(r.ctx, 0, 0, nil))
			return
		}
		results := make(chan error)
		for range 2 {
			go func() { results <- r.Barrier(r.ctx) }()
		}
		r.refused(<-results, "in another collective")
		close(refused)
		r.must(<-results)
		r.refused(r.Barrier(r.ctx), "two collectives of the group at once")
		r.gave(1, 0, 0)(r.Recv(r.ctx, 1, 0, nil))
	})
}

func TestWildcardsDoNotTakeACollectivesMessages(t *testing.T) {
	onRanks(t, 3, func(r rank) {
		greedy, err := r.StartRecv(r.ctx, job.AnySource, job.AnyTag, nil)
		r.must(err)
		r.checkUnrooted(3)
		r.expect(greedy.Cancel(), "the receive matched")
		r.must(r.Barrier(r.ctx)) // the receive would fail once the others had left
	})
}

func TestInterruptedCollective(t *testing.T) {
	over := make(chan struct{})
	onRanks(t, 2, func(r rank) {
		ctx, cancel := context.WithCancel(r.ctx)
		cancel()
		r.expect(errors.Is(r.Barrier(ctx), context.Canceled), "a barrier ignored its context")
		r.must(r.Barrier(r.ctx)) // that one had not begun
		if r.Rank() == 1 {
			<-over
			return
		}
		defer close(over)
		ctx, cancel = context.WithCancel(r.ctx)
		results := make(chan error)
		for range 2 {
			go func() { results <- r.Barrier(ctx) }()
		}
		r.refused(<-results, "in another collective")
		for sentBy(r) < 3 {
			r.must(r.ctx.Err())
		}
		cancel()
		r.expect(errors.Is(<-results, context.Canceled), "the barrier did not end with its context")
		r.refused(r.Barrier(r.ctx), "an earlier collective of the group was interrupted")
	})
}

func sentBy(r rank) (messages uint64) {
	for _, path := range r.Stats().Paths {
		messages += path.Eager + path.Rendezvous + path.SingleCopy
	}
	return messages
}
