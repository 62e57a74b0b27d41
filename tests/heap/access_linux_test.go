package heap_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
)

func TestAtomics(t *testing.T) {
	overEachRoute(t, setup{ranks: 3}, func(r rank) {
		atomics[int32](r)
		atomics[uint32](r)
		atomics[int64](r)
		atomics[time.Duration](r)
		floats[float32](r)
		floats[float64](r)
	})
}

func atomics[T job.Integer](r rank) {
	const added, exchanged, swapped, untouched, rounds = 0, 1, 2, 3, 100
	a, total := alloc[T](r, 4), T(rounds*r.Size())
	var taken T
	for range rounds {
		r.must(errorOf(job.Add(a, 0, added, 1)))
		for done := false; !done; {
			old, err := job.WaitUntil(r.ctx, a, 0, exchanged, anyValue)
			r.must(err)
			done, err = job.CompareAndSwap(a, 0, exchanged, old, old+1)
			r.must(err)
		}
		old, err := job.Swap(a, 0, swapped, T(r.Rank()))
		r.must(err)
		taken += old
	}
	// What the swaps took out, and what they left, is what they put in: each rank's number, rounds times.
	r.must(errorOf(job.Add(a, 1, swapped, taken)))
	r.barrier()
	got, others := make([]T, 4), make([]T, 4)
	r.must(errors.Join(a.Get(0, 0, got), a.Get(1, 0, others)))
	got[swapped] += others[swapped]
	r.expect(slices.Equal(got, []T{total, total, total, 0}), "%T: got %v, want three times %d", total, got, total)
	r.barrier()

	minusOne := ^T(0)
	sum, err := job.Add(a, r.next(), untouched, minusOne)
	did, casErr := job.CompareAndSwap(a, r.next(), untouched, 0, 5)
	r.expect(sum == minusOne && !did && errors.Join(err, casErr) == nil, "%T: got %v and %t (%v, %v)", sum, sum, did, err, casErr)
	r.must(a.Free(r.ctx))
}

func floats[T job.Float](r rank) {
	const rounds = 100
	a := alloc[T](r, 3)
	for range rounds {
		r.must(errorOf(job.AddFloat(a, 0, 1, 0.25)))
	}
	r.must(job.Store(a, r.next(), 2, -1.5))
	r.barrier()
	total, err := job.Load(a, 0, 1)
	r.expect(total == T(rounds*r.Size())/4 && err == nil, "%T: the adds came to %v (%v)", total, total, err)
	sum, addErr := job.AddFloat(a, r.next(), 2, 4)
	old, swapErr := job.Swap(a, r.next(), 2, 0)
	r.expect(sum == 2.5 && old == 2.5 && errors.Join(addErr, swapErr) == nil, "%T: got %v and %v (%v, %v)", sum, sum, old, addErr, swapErr)
	r.expect(local(r, a)[0] == 0, "%T: an access reached the element before its own", sum)
	r.must(a.Free(r.ctx))
}

func TestPutAndGetOfManySizes(t *testing.T) {
	overEachRoute(t, setup{ranks: 3}, func(r rank) {
		const most = 2*mib + 5
		a := alloc[byte](r, most+4)
		noiseOf := func(rank, size int) []byte {
			data := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(rank), byte(size)}).Read(data)
			return data
		}
		for _, size := range []int{0, 1, 64, 4097, mib, most} {
			sent, got := noiseOf(r.Rank(), size), make([]byte, size)
			r.must(a.Put(r.next(), 3, sent))
			r.must(a.Get(r.next(), 3, got))
			r.expect(bytes.Equal(got, sent), "a Get of %d bytes did not see the Put before it", size)
			r.barrier()
			want := slices.Concat(make([]byte, 3), noiseOf(r.previous(), size), []byte{0})
			r.expect(bytes.Equal(local(r, a)[:len(want)], want), "a Put of %d bytes arrived wrongly", size)
			r.barrier()
		}
	})
}

func TestPutAndGetWithinTheLocalCopy(t *testing.T) {
	setup{ranks: 1}.run(t, func(r rank) {
		const n = mib / 4
		a, want := alloc[int64](r, n), make([]int64, n)
		mine := local(r, a)
		for i := range want {
			mine[i], want[i] = int64(i), int64(i)
		}
		for _, shift := range [][2]int{{0, 100}, {100, 0}} {
			from, to := shift[0], shift[1]
			r.must(a.Put(0, to, mine[from:][:n-100]))
			r.must(a.Get(0, from, mine[to:][:n-100]))
			for range 2 {
				copy(want[to:], want[from:][:n-100])
			}
			r.expect(slices.Equal(mine, want), "a move from %d to %d differs from copy's", from, to)
		}
	})
}

func TestFenceAndWaitUntilPassDataRoundARing(t *testing.T) {
	type sample struct {
		Lap    int16
		Values [100]float64
	}
	overEachRoute(t, setup{ranks: 3}, func(r rank) {
		data, flag := alloc[sample](r, 2), alloc[int32](r, 1)
		for lap := int32(1); lap <= 50; lap++ {
			sent := sample{Lap: int16(lap), Values: [100]float64{99: float64(lap)}}
			receive := func() {
				r.must(errorOf(job.WaitUntil(r.ctx, flag, r.Rank(), 0, func(v int32) bool { return v == lap })))
				r.expect(local(r, data)[1] == sent, "the flag of lap %d came before its data", lap)
			}
			if r.Rank() != 0 {
				receive()
			}
			r.must(errors.Join(data.Put(r.next(), 1, []sample{sent}), r.Fence(), flag.Put(r.next(), 0, []int32{lap})))
			if r.Rank() == 0 {
				receive()
			}
		}
	})
}

// accesses has every kind of access to one element.
func accesses(r rank, a *job.Array[int64], rank, index int) []func() error {
	value := make([]int64, 1)
	return []func() error{
		func() error { return a.Put(rank, index, value) },
		func() error { return a.Get(rank, index, make([]int64, 1)) },
		func() error { return errorOf(job.Add(a, rank, index, 1)) },
		func() error { return errorOf(job.Swap(a, rank, index, 1)) },
		func() error { return errorOf(job.CompareAndSwap(a, rank, index, 0, 1)) },
		func() error { return errorOf(job.Load(a, rank, index)) },
		func() error { return job.Store(a, rank, index, 1) },
		func() error { return errorOf(job.WaitUntil(r.ctx, a, rank, index, anyValue)) },
	}
}

func TestBounds(t *testing.T) {
	setup{ranks: 2}.run(t, func(r rank) {
		a, empty, after := alloc[int64](r, 4), alloc[int64](r, 0), alloc[int64](r, 4)
		for _, at := range [][2]int{{-1, 0}, {2, 0}, {math.MinInt, 0}, {1, -1}, {1, 4}, {1, 1 << 61}, {1, math.MaxInt}, {1, math.MinInt}} {
			for _, access := range accesses(r, a, at[0], at[1]) {
				r.refused(access(), job.ErrOutOfBounds, "")
			}
		}
		r.refused(a.Put(1, 2, []int64{1, 1, 1}), job.ErrOutOfBounds, "3 from index 2, in an array of 4")
		r.refused(errorOf(job.Add(empty, 1, 0, 1)), job.ErrOutOfBounds, "array of 0")
		r.must(errors.Join(a.Put(1, 4, nil), empty.Get(1, 0, nil), alloc[struct{}](r, 9).Put(1, 8, make([]struct{}, 1))))
		r.barrier()
		r.expect(slices.Equal(slices.Concat(local(r, a), local(r, after)), make([]int64, 8)), "a refused access wrote")
	})
}

func TestAnArrayKeepsItsElementType(t *testing.T) {
	if reflect.TypeFor[*job.Array[byte]]().ConvertibleTo(reflect.TypeFor[*job.Array[string]]()) {
		t.Error("a conversion would get round the checks of bounds and pointers")
	}
}

func TestAccessesDoNotAllocate(t *testing.T) {
	setup{ranks: 2}.run(t, func(r rank) {
		for i, access := range append(accesses(r, alloc[int64](r, 1), r.next(), 0), r.Fence) {
			r.expect(testing.AllocsPerRun(100, func() { r.must(access()) }) == 0, "access %d allocates", i)
		}
	})
}

func TestAccessesRaceWithTheEndOfTheArray(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(r rank, a *job.Array[int64]) error
		want error
	}{
		"Free":    {func(r rank, a *job.Array[int64]) error { return a.Free(r.ctx) }, job.ErrFreed},
		"Realloc": {func(r rank, a *job.Array[int64]) error { return errorOf(a.Realloc(r.ctx, 1)) }, job.ErrFreed},
		"Leave":   {func(r rank, _ *job.Array[int64]) error { return r.Leave(r.ctx) }, job.ErrLeft},
	} {
		t.Run(name, func(t *testing.T) {
			overEachRoute(t, setup{ranks: 2}, func(r rank) {
				a := alloc[int64](r, mib)
				large := make([]int64, mib)
				all := append(accesses(r, a, r.next(), 0),
					func() error { return a.Put(r.next(), 0, large) },
					func() error { return errorOf(a.Local()) },
					func() error {
						return errorOf(job.WaitUntil(r.ctx, a, r.Rank(), 1, func(v int64) bool { return v != 0 }))
					})
				var begun, users sync.WaitGroup
				for _, access := range all {
					begun.Add(1)
					users.Go(func() {
						begun.Done()
						for access() == nil {
							runtime.Gosched()
						}
					})
				}
				begun.Wait()
				r.must(c.end(r, a))
				users.Wait()
				for _, access := range all {
					r.refused(access(), c.want, "")
				}
			})
		})
	}
}

func TestAfterLeaving(t *testing.T) {
	setup{ranks: 2}.run(t, func(r rank) {
		a := alloc[int64](r, 1)
		mine := local(r, a)
		r.must(r.Leave(r.ctx))
		r.expect(len(r.heaps()) == 0, "heaps are still mapped: %v", r.heaps())
		for _, err := range []error{r.Fence(), a.Free(r.ctx), errorOf(a.Realloc(r.ctx, 2)), errorOf(job.Alloc[byte](r.ctx, r.Job, 1))} {
			r.refused(err, job.ErrLeft, "this rank has left")
		}
		r.expect(faults(&mine[0]), "the local copy can still be touched")
	})
}

func TestLocalSliceEndsWithItsArray(t *testing.T) {
	underEachAllocator(t, setup{ranks: 2}, func(r rank) {
		for i, end := range []func(*job.Array[int64]) error{
			func(a *job.Array[int64]) error { return a.Free(r.ctx) },
			func(a *job.Array[int64]) error { return errorOf(a.Realloc(r.ctx, 1000)) },
			func(a *job.Array[int64]) error { return errorOf(a.Realloc(r.ctx, 1)) },
		} {
			a, neighbour := alloc[int64](r, 4), alloc[int64](r, 4)
			stale, kept := local(r, a), local(r, neighbour)
			r.refused(errorOf(a.Realloc(r.ctx, gib)), job.ErrNoSpace, "")
			r.expect(!faults(&stale[3]), "a Realloc that failed ended the slice")
			r.must(end(a))
			next := local(r, alloc[int64](r, 4))
			r.expect(faults(&stale[0]) && faults(&stale[3]), "end %d left the slice accessible", i)
			r.expect(!faults(&kept[0]) && !faults(&next[0]), "end %d took another array's slice", i)
		}
	})
}

func TestAccessesToARankThatHasLeft(t *testing.T) {
	setup{ranks: 3}.run(t, func(r rank) {
		a := alloc[int64](r, 2)
		if r.Rank() == 1 {
			r.must(errorOf(job.WaitUntil(r.ctx, a, 1, 0, func(v int64) bool { return v == 2 })))
			r.must(r.Leave(r.ctx))
			return
		}
		r.must(errorOf(job.Add(a, 1, 0, 1)))
		never := func() error { return errorOf(job.WaitUntil(r.ctx, a, 1, 1, func(v int64) bool { return v != 0 })) }
		for _, access := range slices.Concat([]func() error{never}, accesses(r, a, 1, 0)[:7]) {
			err := access()
			peer, ok := errors.AsType[*job.PeerError](err)
			r.expect(ok && peer.Rank == 1 && errors.Is(err, job.ErrLeft), "got %v, want that rank 1 has left", err)
		}
		last, err := job.WaitUntil(r.ctx, a, 1, 0, anyValue)
		r.expect(last == 2 && err == nil, "the last value is %d (%v)", last, err)
		r.must(a.Put(r.Rank(), 0, []int64{1}))
		r.must(r.Leave(r.ctx))
	})
}

func TestWaitUntilGivesUp(t *testing.T) {
	setup{ranks: 3}.run(t, func(r rank) {
		a, looks := alloc[int64](r, 1), 0
		never := func(int64) bool { looks++; return false }
		brief, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
		defer cancel()
		r.refused(errorOf(job.WaitUntil(brief, a, r.Rank(), 0, never)), context.DeadlineExceeded, "")
		r.expect(looks < 5000, "it looked %d times, and so did not sleep", looks)
		r.barrier()
		if r.Rank() == 1 {
			// A rank that closes without leaving is lost, once the others are out of the barrier.
			r.must(errorOf(job.WaitUntil(r.ctx, a, 1, 0, func(v int64) bool { return v == 2 })))
			r.must(r.Runtime().Close(r.ctx))
			r.refused(errorOf(job.Add(a, 0, 0, 1)), job.ErrLeft, "")
			return
		}
		r.must(errorOf(job.Add(a, 1, 0, 1)))
		err := errorOf(job.WaitUntil(r.ctx, a, r.Rank(), 0, never))
		lost, ok := errors.AsType[*job.PeerError](err)
		r.expect(ok && lost.Rank == 1, "got %v, want rank 1 lost", err)
	})
}
