package framework_test

import (
	"context"
	"sync"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestUseAllocatesNothing(t *testing.T) {
	r, f, g := newRig(t), one("f"), many("g")
	r.ok(r.open("", f.Component("a", 1, r.opens("a")), g.Component("b", 1, r.opens("b"))))
	equal(r, testing.AllocsPerRun(100, func() {
		var seen int
		r.ok(f.Use(r.rt, func(*part) error {
			return g.Use(r.rt, func(parts []*part) error { seen = len(parts); return nil })
		}))
		equal(r, seen, 1)
	}), 0)
}

// Run it with -cpu 1,2,4: the time for each call of Use falls, and that of the lock does not.
func BenchmarkUse(b *testing.B) {
	f := one("f")
	open := func(context.Context, *framework.Host) (*part, error) { return &part{}, nil }
	rt, err := framework.Open(b.Context(), framework.Options{Sources: []config.Source{}}, f.Component("a", 1, open))
	if err != nil {
		b.Fatal(err)
	}
	defer rt.Close(b.Context())
	b.Run("Use", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				_ = f.Use(rt, idle)
			}
		})
	})
	b.Run("RWMutex", func(b *testing.B) {
		var lock sync.RWMutex
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				lock.RLock()
				_ = idle(nil)
				lock.RUnlock()
			}
		})
	})
}
