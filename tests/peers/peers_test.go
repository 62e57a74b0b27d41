// Package peers measures package config beside koanf and viper. It is a module of its own, so
// that the library does not depend on viper.
package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

func write(tb testing.TB, name, text string) string {
	path := filepath.Join(tb.TempDir(), name)
	must(tb, os.WriteFile(path, []byte(text), 0o600))
	// A load waits for a file that may be in the middle of a save.
	must(tb, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	return path
}

func options(path string, params []config.Descriptor) config.Options {
	return config.Options{Params: params, Sources: []config.Source{config.File(path)}, Logger: new(zerolog.Nop())}
}

// numbers declares n bounded integers, named by a format, and writes a .conf file that sets them.
func numbers(n int, format string) (params []config.Descriptor, text string) {
	var file strings.Builder
	for i := range n {
		params = append(params, config.New(fmt.Sprintf(format, i), 0, "a number").Min(0))
		fmt.Fprintf(&file, format+" = %[1]d\n", i)
	}
	return params, file.String()
}

// A cost is that of one run of some work.
type cost struct{ nanoseconds, bytes float64 }

// inTurns runs each piece of work in short bursts, one after another, so that all meet the
// same load on the machine. Each burst starts from a clean heap and pays for its own garbage.
func inTurns(b *testing.B, burst int, work ...func()) []cost {
	costs := make([]cost, len(work))
	for b.Loop() {
		for i, run := range work {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			start := time.Now()
			for range burst {
				run()
			}
			costs[i].nanoseconds += float64(time.Since(start))
			runtime.ReadMemStats(&after)
			costs[i].bytes += float64(after.TotalAlloc - before.TotalAlloc)
		}
	}
	for i := range costs {
		costs[i].nanoseconds /= float64(b.N * burst)
		costs[i].bytes /= float64(b.N * burst)
	}
	b.ReportMetric(costs[0].nanoseconds, "ns/op")
	b.ReportMetric(costs[0].bytes, "bytes/op")
	return costs
}
