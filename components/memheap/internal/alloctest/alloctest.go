// Package alloctest holds an allocator against a simple model, and measures it.
package alloctest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mca/mca/components/memheap"
)

// A Model states an allocator's policy as a function of the live blocks alone.
type Model interface {
	// Reserve returns the bytes that a request takes.
	Reserve(alignment, size int) int
	// Place returns where a block of reserved bytes goes.
	Place(live Blocks, alignment, reserved int) (offset int, ok bool)
	// Resize returns the bytes that a block takes if it can change size where it is.
	Resize(live Blocks, offset, size int) (reserved int, ok bool)
}

// AreaSize is the size of the area that Check uses.
const AreaSize = 2 << 20

// Blocks has the size of each live block, by offset.
type Blocks map[int]int

// A Gap is a longest range without a live block.
type Gap struct{ Start, End int }

// Gaps returns the gaps in address order.
func (b Blocks) Gaps() []Gap {
	var gaps []Gap
	start := 0
	for _, offset := range append(b.offsets(), AreaSize) {
		if offset > start {
			gaps = append(gaps, Gap{start, offset})
		}
		start = offset + b[offset]
	}
	return gaps
}

func (b Blocks) offsets() []int { return slices.Sorted(maps.Keys(b)) }

// Check runs seeded sequences of calls. Every offset and every failure must be
// the model's, and the area must be whole again once all is freed.
func Check(t *testing.T, newAllocator func(size int) memheap.Allocator, model Model) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := run{t, rand.New(rand.NewPCG(seed, 0)), newAllocator(AreaSize), model, Blocks{}}
			for range 500 {
				r.step()
				r.checkBlocks()
			}
			for _, offset := range r.live.offsets() {
				r.free(offset)
			}
			if _, ok := r.real.Alloc(AreaSize, AreaSize); !ok {
				t.Fatal("the empty area cannot be allocated as one block")
			}
		})
	}
}

type run struct {
	t      *testing.T
	random *rand.Rand
	real   memheap.Allocator
	model  Model
	live   Blocks
}

func (r *run) step() {
	// Sizes of every magnitude, so that the area often runs out.
	size := 1 + r.random.IntN(AreaSize>>r.random.IntN(20))
	offsets := r.live.offsets()
	switch choice := r.random.IntN(10); {
	case choice < 3 || len(offsets) == 0:
		r.alloc(8, size)
	case choice < 4:
		r.alloc(8<<r.random.IntN(17), size)
	case choice < 7:
		r.realloc(offsets[r.random.IntN(len(offsets))], size)
	default:
		r.free(offsets[r.random.IntN(len(offsets))])
	}
}

func (r *run) alloc(alignment, size int) {
	reserved := r.model.Reserve(alignment, size)
	want, fits := r.model.Place(r.live, alignment, reserved)
	got, ok := r.real.Alloc(alignment, size)
	if ok != fits || ok && (got != want || got%alignment != 0) {
		r.t.Fatalf("Alloc(%d, %d) = %d, %t; want %d, %t", alignment, size, got, ok, want, fits)
	}
	if ok {
		r.live[got] = reserved
	}
}

func (r *run) realloc(offset, size int) {
	others := maps.Clone(r.live)
	delete(others, offset)
	want := offset
	reserved, fits := r.model.Resize(r.live, offset, size)
	if !fits {
		reserved = r.model.Reserve(8, size)
		want, fits = r.model.Place(r.live, 8, reserved)
	}
	if !fits {
		want, fits = r.model.Place(others, 8, reserved)
	}
	got, ok := r.real.Realloc(offset, size)
	if ok != fits || ok && got != want {
		r.t.Fatalf("Realloc(%d, %d) = %d, %t; want %d, %t", offset, size, got, ok, want, fits)
	}
	if ok {
		r.live = others
		r.live[got] = reserved
	}
}

func (r *run) free(offset int) {
	r.real.Free(offset)
	delete(r.live, offset)
	if _, ok := r.real.BlockSize(offset); ok {
		r.t.Fatalf("the block at %d outlives Free", offset)
	}
}

func (r *run) checkBlocks() {
	end := 0
	for _, offset := range r.live.offsets() {
		size, ok := r.real.BlockSize(offset)
		if !ok || size != r.live[offset] {
			r.t.Fatalf("BlockSize(%d) = %d, %t; want %d", offset, size, ok, r.live[offset])
		}
		if offset < end || offset+size > AreaSize {
			r.t.Fatalf("%d bytes at %d overlap a block or leave the area", size, offset)
		}
		end = offset + size
	}
}

// Benchmark measures freeing a random block and allocating another, with as
// many holes at the start as live blocks.
func Benchmark(b *testing.B, newAllocator func(size int) memheap.Allocator) {
	for _, alignment := range []int{8, 256} {
		for _, count := range []int{1_000, 100_000} {
			b.Run(fmt.Sprintf("align=%d/live=%d", alignment, count), func(b *testing.B) {
				random, a := rand.New(rand.NewPCG(1, 0)), newAllocator(1<<30)
				alloc := func() int {
					offset, ok := a.Alloc(alignment, 1+random.IntN(1024))
					if !ok {
						b.Fatal("out of space")
					}
					return offset
				}
				live, holes := make([]int, count), make([]int, count)
				for i := range live {
					live[i], holes[i] = alloc(), alloc()
				}
				for _, offset := range holes {
					a.Free(offset)
				}
				b.ReportAllocs()
				for b.Loop() {
					i := random.IntN(count)
					a.Free(live[i])
					live[i] = alloc()
				}
			})
		}
	}
}
