package buddy

import (
	"testing"

	"github.com/mca/mca/components/memheap/internal/alloctest"
)

// model cuts each gap into the largest aligned powers of two, and takes the
// lowest of the smallest that fit.
type model struct{}

func (model) Reserve(alignment, size int) int {
	reserved := alignment
	for reserved < size {
		reserved *= 2
	}
	return reserved
}

func (model) Place(live alloctest.Blocks, _, reserved int) (offset int, ok bool) {
	best := 0
	for _, gap := range live.Gaps() {
		for at := gap.Start; at < gap.End; {
			size := alloctest.AreaSize
			for at%size != 0 || at+size > gap.End {
				size /= 2
			}
			if size >= reserved && (!ok || size < best) {
				offset, best, ok = at, size, true
			}
			at += size
		}
	}
	return offset, ok
}

func (model) Resize(live alloctest.Blocks, offset, size int) (int, bool) {
	return live[offset], size <= live[offset]
}

func TestAgainstModel(t *testing.T) { alloctest.Check(t, newAllocator, model{}) }

func BenchmarkFreeAlloc(b *testing.B) { alloctest.Benchmark(b, newAllocator) }
