package heap_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/memheap"
)

func TestRandomSequenceIsSymmetric(t *testing.T) {
	withModexOnAndOff(t, setup{ranks: 4, settings: "memheap_base_size=2M"}, func(t *testing.T, s setup, _ bool) {
		underEachAllocator(t, s, randomSequence)
	})
}

func randomSequence(r rank) {
	random := rand.New(rand.NewPCG(5, 1))
	arrays := make([]*job.Array[byte], 12)
	mark := func(writer, slot int) []byte { return []byte{byte(1 + slot + writer*len(arrays))} }
	var offsets []int64
	for range 60 {
		slot, n := random.IntN(len(arrays)), random.IntN(1<<random.IntN(16))
		a, kept := arrays[slot], 0
		var err error
		switch coin := random.IntN(2) == 0; {
		case a == nil && coin:
			a, err = job.Alloc[byte](r.ctx, r.Job, n)
		case a == nil:
			alignment := 1 << random.IntN(16)
			a, err = job.AllocAligned[byte](r.ctx, r.Job, n, alignment)
			r.must(err)
			r.expect(a.Offset()%alignment == 0 && address(local(r, a))%alignment == 0, "offset %d is not aligned to %d", a.Offset(), alignment)
		case coin:
			kept = min(n, a.Len())
			a, err = a.Realloc(r.ctx, n)
		default:
			r.must(a.Free(r.ctx))
			arrays[slot] = nil
			continue
		}
		r.must(err)
		arrays[slot], offsets = a, append(offsets, int64(a.Offset()))
		want := append(bytes.Repeat(mark(r.previous(), slot), kept), make([]byte, n-kept)...)
		r.expect(bytes.Equal(local(r, a), want), "an array of %d does not hold its %d old elements and then zeros", n, kept)
		r.barrier()
		r.must(a.Put(r.next(), 0, bytes.Repeat(mark(r.Rank(), slot), n)))
		r.barrier()
		// An overlap would have left one array's mark in another.
		for slot, a := range arrays {
			r.expect(a == nil || bytes.Count(local(r, a), mark(r.previous(), slot)) == a.Len(), "array %d lacks what was put into it", slot)
		}
	}
	ofRank0 := slices.Clone(offsets)
	r.must(r.Broadcast(r.ctx, 0, job.Bytes(ofRank0)))
	r.expect(slices.Equal(offsets, ofRank0), "offsets %v, but rank 0 has %v", offsets, ofRank0)
}

func address[T any](values []T) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(values)))) }

func TestBuddyPlacement(t *testing.T) {
	setup{ranks: 2, settings: "memheap=buddy memheap_base_size=6M"}.run(t, func(r rank) {
		arrays := []*job.Array[byte]{alloc[byte](r, 1), alloc[byte](r, 100), alloc[byte](r, 8), alloc[byte](r, 4096)}
		var err error
		arrays[1], err = arrays[1].Realloc(r.ctx, 128)
		r.must(err)
		for i, want := range []int{0, 128, 8, 4096} {
			r.expect(arrays[i].Offset() == want, "offset %d, want %d", arrays[i].Offset(), want)
			r.must(arrays[i].Free(r.ctx))
		}
		r.must(alloc[byte](r, 8*mib).Put(r.next(), 8*mib-1, []byte{1}))
	})
}

func TestWrongCallsLeaveTheHeapAsItWas(t *testing.T) {
	underEachAllocator(t, setup{ranks: 3, settings: "memheap_base_size=2M"}, func(r rank) {
		a, b := alloc[int64](r, 8), alloc[int64](r, 8)
		local(r, a)[7] = 77
		odd := r.Rank() % 2
		either := []*job.Array[int64]{a, b}[odd]
		ctx, j := r.ctx, r.Job

		r.refused(errorOf(job.Alloc[int64](ctx, j, 1+odd)), job.ErrMismatch, "8 bytes, and rank 1 gave 16")
		r.refused(errorOf(job.AllocAligned[byte](ctx, j, 1, 8<<odd)), job.ErrMismatch, "rank 1 the alignment 16")
		r.refused(errorOf(job.Alloc[byte](ctx, j, -odd)), job.ErrMismatch, []string{"rank 1 gave wrong", "-1 elements"}[odd])
		r.refused(errorOf(a.Realloc(ctx, 1+odd)), job.ErrMismatch, "rank 1 gave 16")
		r.refused(errorOf(either.Realloc(ctx, 1)), job.ErrMismatch, "rank 1 the array at offset 64")
		r.refused(either.Free(ctx), job.ErrMismatch, "rank 1 the array at offset 64")
		if odd == 1 {
			r.refused(errorOf(job.Alloc[float64](ctx, j, 1)), job.ErrMismatch, "different types")
			r.refused(j.Barrier(ctx), job.ErrMismatch, "rank 1 called Barrier")
		} else {
			r.refused(errorOf(job.Alloc[int64](ctx, j, 1)), job.ErrMismatch, "different types")
			r.refused(a.Free(ctx), job.ErrMismatch, "rank 1 called Barrier")
		}

		r.refused(errorOf(job.AllocAligned[byte](ctx, j, 1, 3)), nil, "power of two")
		r.refused(errorOf(job.Alloc[byte](ctx, j, 2*mib)), job.ErrNoSpace, "area of 2MiB; raise memheap_base_size")
		r.refused(errorOf(job.Alloc[int64](ctx, j, math.MaxInt)), job.ErrNoSpace, "no room")
		r.refused(errorOf(a.Realloc(ctx, mib)), job.ErrNoSpace, "no room")
		r.refused(errorOf(job.Alloc[string](ctx, j, 1)), nil, "string holds Go pointers")
		r.refused(errorOf(job.Alloc[struct{ Names [2]struct{ P *int } }](ctx, j, 1)), nil, "Go pointers, in a *int")

		r.expect(local(r, a)[7] == 77, "the array lost its contents")
		r.must(a.Free(ctx))
		r.must(b.Free(ctx))
		r.refused(a.Free(ctx), job.ErrFreed, "Free")
		r.refused(errorOf(a.Realloc(ctx, 1)), job.ErrFreed, "Realloc")
		alloc[byte](r, 2*mib)
	})
}

func TestRanksWithDifferentSettings(t *testing.T) {
	for setting, words := range map[string]string{
		"memheap=buddy":        "rank 0 has the allocator ptmalloc, and rank 1 has buddy",
		"memheap_base_size=4M": "set memheap_base_size alike",
		"shmalloc_use_hugepages=2 memheap_base_size=16t": "vm.nr_hugepages",
	} {
		t.Run(setting, func(t *testing.T) {
			setup{ranks: 3, ofRank1: setting}.run(t, func(r rank) {
				for range 2 {
					r.refused(errorOf(job.Alloc[byte](r.ctx, r.Job, 1)), nil, words)
				}
				r.barrier()
			})
		})
	}
}

// Rank 1 takes a block behind the job's back, which is the one way to make the allocators differ.
func TestFailureOnOneRankIsAnErrorOnAll(t *testing.T) {
	underEachAllocator(t, setup{ranks: 3, settings: "memheap_base_size=2M"}, func(r rank) {
		a := alloc[byte](r, 8)
		var taken []byte
		onRank1 := func(use func(h memheap.Heap) error) {
			if r.Rank() == 1 {
				r.must(memheap.Framework.Use(r.Runtime(), use))
			}
		}
		onRank1(func(h memheap.Heap) (err error) { taken, err = h.Alloc(mib); return err })
		r.refused(errorOf(job.Alloc[byte](r.ctx, r.Job, mib)), job.ErrNoSpace, "no room")
		r.refused(errorOf(a.Realloc(r.ctx, 2*mib)), job.ErrFreed, "no room")
		onRank1(func(h memheap.Heap) (err error) { taken, err = h.Realloc(taken, 8); return err })
		r.refused(errorOf(job.Alloc[byte](r.ctx, r.Job, 2*mib)), job.ErrNoSpace, "no room")
		onRank1(func(h memheap.Heap) error { return h.Free(taken) })
		onRank1(func(h memheap.Heap) (err error) { taken, err = h.Alloc(8); return err })
		r.refused(errorOf(job.Alloc[byte](r.ctx, r.Job, 8)), job.ErrMismatch, "rank 1 at 8")
		onRank1(func(h memheap.Heap) error { return h.Free(taken) })
		alloc[byte](r, 2*mib)
	})
}
