package peers

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// BenchmarkConfGrowth loads a file of 10,000 declared keys once, and one of 1,000 ten times.
func BenchmarkConfGrowth(b *testing.B) {
	loads := func(keys, times int) func() {
		params, text := numbers(keys, "btl_tcp_limit%05d")
		opts := options(write(b, "site.conf", strings.ReplaceAll(text, "= ", "= 1")), params)
		return func() {
			for range times {
				report := config.Load(b.Context(), opts)
				if len(report.Problems) > 0 || report.Checked != keys {
					b.Fatalf("checked %d of %d: %v", report.Checked, keys, report.Problems)
				}
			}
		}
	}
	costs := inTurns(b, 3, loads(10_000, 1), loads(1000, 10))
	b.ReportMetric(10*costs[0].nanoseconds/costs[1].nanoseconds, "times-the-time")
	b.ReportMetric(10*costs[0].bytes/costs[1].bytes, "times-the-memory")
}

// BenchmarkSuggestions loads 1,000 mistyped names among 1,000 that differ only in their digits.
func BenchmarkSuggestions(b *testing.B) {
	params, _ := numbers(1000, "btl_tcp_eager_limit_%d")
	for _, typo := range []struct {
		name, format string
		suggested    int
	}{
		{"one-slip", "btl_tcp_eagr_limit_%d", 20},
		{"three-slips", "btl_tpc_eagr_limit_%d", 20},
		{"same-letters", "tcp_btl_limit_eager_%d", 0},
	} {
		_, text := numbers(1000, typo.format)
		opts := options(write(b, "site.conf", text), params)
		b.Run(typo.name, func(b *testing.B) {
			for b.Loop() {
				report := config.Load(b.Context(), opts)
				if n := strings.Count(fmt.Sprint(report.Problems), "did you mean"); report.Unknown != 1000 || n != typo.suggested {
					b.Fatalf("%d unknown names and %d suggestions", report.Unknown, n)
				}
			}
		})
	}
}

// BenchmarkMistypedGrowth rejects 10,000 mistyped keys among as many parameters once, and 1,000 ten times.
func BenchmarkMistypedGrowth(b *testing.B) {
	loads := func(keys, times int) func() {
		params, _ := numbers(keys, "btl_tcp_eager_limit_%d")
		_, text := numbers(keys, "btl_tcp_eagr_limit_%d")
		opts := options(write(b, "site.conf", text), params)
		return func() {
			for range times {
				if report := config.Load(b.Context(), opts); report.Unknown != keys || report.Err() == nil {
					b.Fatalf("%d unknown names of %d, and the error %v", report.Unknown, keys, report.Err())
				}
			}
		}
	}
	costs := inTurns(b, 3, loads(10_000, 1), loads(1000, 10))
	b.ReportMetric(10*costs[0].nanoseconds/costs[1].nanoseconds, "times-the-time")
}

// hundred opens 100 components, each with a parameter. Edit changes one in the file and reloads.
func hundred(tb testing.TB) (edit func() (reopened int)) {
	params, text := numbers(100, "part%d_only_size")
	var components []*framework.Component
	opened := 0
	for i, size := range params {
		open := func(context.Context, *framework.Host) (int, error) { opened++; return i, nil }
		components = append(components, framework.NewOne[int](fmt.Sprint("part", i), "a part").Component("only", 1, open).Params(size))
	}
	path := write(tb, "site.conf", text)
	versions := []string{path + ".old", write(tb, "edited.conf", strings.Replace(text, "= 50\n", "= 51\n", 1))}
	must(tb, os.Link(path, versions[0]))
	rt, err := framework.Open(tb.Context(), framework.Options{Sources: []config.Source{config.File(path)}, Logger: new(zerolog.Nop())}, components...)
	must(tb, err)
	tb.Cleanup(func() { must(tb, rt.Close(tb.Context())) })
	return func() int {
		versions[0], versions[1], opened = versions[1], versions[0], 0
		must(tb, os.Remove(path))
		must(tb, os.Link(versions[0], path))
		must(tb, rt.Reload(tb.Context()))
		return opened
	}
}

func TestOneEditReopensOneModuleOfAHundred(t *testing.T) {
	edit := hundred(t)
	for range 3 {
		if reopened := edit(); reopened != 1 {
			t.Errorf("%d modules were reopened", reopened)
		}
	}
}

func BenchmarkReload(b *testing.B) {
	edit, reopened := hundred(b), 0
	for b.Loop() {
		reopened += edit()
	}
	b.ReportMetric(float64(reopened)/float64(b.N), "reopened/op")
}
