package framework_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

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

func TestRefsAndNamesAllocateNothing(t *testing.T) {
	r, f, g := newRig(t), one("f"), one("g")
	s := newSinks(r)
	r.ok(r.open("[sink.file.audit]", s.file, f.Component("a", 1, r.opens("a")), g.Component("user", 1, r.opens("user")).Uses(f, s)))
	h := r.current(g).host
	ref, named := f.Ref(h), s.RefNamed(h, "file/audit")
	equal(r, testing.AllocsPerRun(100, func() {
		var seen int
		count := func(*part) error { seen++; return nil }
		r.ok(ref.Use(count))
		r.ok(named.Use(count))
		r.ok(s.UseNamed(r.rt, "file/audit", count))
		equal(r, seen, 3)
	}), 0)
}

func openPart(_ context.Context, h *framework.Host) (*part, error) { return &part{host: h}, nil }

// instanceTables returns a file with n instances, of which the first has the given path.
func instanceTables(n int, path string) []byte {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, "[sink.file.n%d]\npath = %q\n", i, path)
		path = "other"
	}
	return []byte(file.String())
}

// openOver opens a runtime over a file with that content, and returns the file's path too.
func openOver(b *testing.B, content []byte, components ...*framework.Component) (*framework.Runtime, string) {
	path := filepath.Join(b.TempDir(), "params.toml")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		b.Fatal(err)
	}
	rt, err := framework.Open(b.Context(), framework.Options{Sources: []config.Source{config.File(path)}, Logger: new(zerolog.Nop())}, components...)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = rt.Close(context.Background()) })
	return rt, path
}

// The time for 1,000 instances should be at most 15 times that for 100.
func BenchmarkEditOneInstance(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			opened := 0
			file := many("sink").Component("file", 1, func(ctx context.Context, h *framework.Host) (*part, error) {
				opened++
				return openPart(ctx, h)
			}).Params(config.New("sink_file_path", "", "a test")).Named()
			contents := [][]byte{instanceTables(n, "even"), instanceTables(n, "odd")}
			rt, path := openOver(b, contents[0], file)
			edits := 0
			for b.Loop() {
				edits++
				b.StopTimer()
				err := os.WriteFile(path, contents[edits%2], 0o600)
				b.StartTimer()
				if err := errors.Join(err, rt.Reload(b.Context())); err != nil {
					b.Fatal(err)
				}
			}
			if opened != n+edits {
				b.Fatalf("%d edits reopened %d modules", edits, opened-n)
			}
		})
	}
}

// Run it with -cpu 1,2,4: the time for each call of Use falls, and that of the lock does not.
// A call through a Ref or by name should take at most twice as long as Use.
func BenchmarkUse(b *testing.B) {
	f, sinks := one("f"), many("sink")
	var ref, named framework.Ref[*part]
	user := one("g").Component("user", 1, func(ctx context.Context, h *framework.Host) (*part, error) {
		ref, named = f.Ref(h), sinks.RefNamed(h, "file/n7")
		return openPart(ctx, h)
	}).Uses(f, sinks)
	file := sinks.Component("file", 1, openPart).Params(config.New("sink_file_path", "", "a test")).Named()
	rt, _ := openOver(b, instanceTables(100, "first"), f.Component("a", 1, openPart), file, user)
	b.Run("Use", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				_ = f.Use(rt, idle)
			}
		})
	})
	b.Run("Ref", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				_ = ref.Use(idle)
			}
		})
	})
	b.Run("UseNamed", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				_ = sinks.UseNamed(rt, "file/n7", idle)
			}
		})
	})
	b.Run("RefNamed", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				_ = named.Use(idle)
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
