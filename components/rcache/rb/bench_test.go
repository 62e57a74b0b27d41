package rb

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mca/mca/components/rcache/rb/internal/pin"
)

// freeLocker leaves the kernel out: few systems let a user lock 100,000 pages.
type freeLocker struct{}

func (freeLocker) Lock(pin.Span) error    { return nil }
func (freeLocker) Unlock(pin.Span)        {}
func (freeLocker) CouldFit(pin.Span) bool { return true }

func BenchmarkRegister(b *testing.B) {
	const most = 100_000
	memory := alignedPages(2 * most) // never touched
	for _, kind := range []string{"hit", "evict"} {
		for _, count := range []int{1_000, most} {
			b.Run(fmt.Sprintf("%s/live=%d", kind, count), func(b *testing.B) {
				c := &cache{locker: freeLocker{}, logger: silent, limits: limits{count, math.MaxInt}}
				random := rand.New(rand.NewPCG(1, 0))
				order := random.Perm(2 * count)
				use := func(i int) {
					r, err := c.Register(memory[order[i]*page:][:page])
					if err != nil {
						b.Fatal(err)
					}
					r.Release()
				}
				for i := range count {
					use(i)
				}
				b.ReportAllocs()
				for next := count; b.Loop(); next++ {
					if kind == "hit" {
						use(random.IntN(count))
					} else {
						use(next % len(order))
					}
				}
			})
		}
	}
}
