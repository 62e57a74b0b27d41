package ptmalloc

import (
	"testing"

	"github.com/mca/mca/components/memheap/internal/alloctest"
)

// model takes the lowest of the gaps with the least room that is enough, and the
// gap at the end of the area last.
type model struct{}

func (model) Reserve(_, size int) int { return (size + 7) / 8 * 8 }

func (model) Place(live alloctest.Blocks, alignment, reserved int) (offset int, ok bool) {
	best := 0
	for _, gap := range live.Gaps() {
		start := (gap.Start + alignment - 1) / alignment * alignment
		room := gap.End - start
		if room >= reserved && (!ok || room < best && gap.End < alloctest.AreaSize) {
			offset, best, ok = start, room, true
		}
	}
	return offset, ok
}

func (m model) Resize(live alloctest.Blocks, offset, size int) (int, bool) {
	limit := offset + live[offset]
	for _, gap := range live.Gaps() {
		if gap.Start == limit {
			limit = gap.End
		}
	}
	return m.Reserve(8, size), offset+size <= limit
}

func TestAgainstModel(t *testing.T) { alloctest.Check(t, newAllocator, model{}) }

func BenchmarkFreeAlloc(b *testing.B) { alloctest.Benchmark(b, newAllocator) }
