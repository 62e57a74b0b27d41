package heap_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// BenchmarkPut times a put of 1 MiB to another rank, beside a copy within Go's heap.
func BenchmarkPut(b *testing.B) {
	onRank0(b, mib, func(a *job.Array[byte]) error {
		from, to := bytes.Repeat([]byte{1}, mib), make([]byte, mib)
		var failure error
		inTurns(b, 20, func(n int) {
			for range n {
				if err := a.Put(1, 0, from); err != nil {
					failure = err
				}
			}
		}, func(n int) {
			for range n {
				copy(to, from)
			}
		})
		if err := errors.Join(failure, a.Get(1, 0, from)); err != nil || !bytes.Equal(from, to) {
			return fmt.Errorf("the data did not arrive: %w", err)
		}
		return nil
	})
}

// BenchmarkAdd times an atomic add to another rank, beside one of package atomic in Go's heap.
func BenchmarkAdd(b *testing.B) {
	onRank0(b, 1, func(a *job.Array[int64]) error {
		var plain atomic.Int64
		var failure error
		inTurns(b, 100_000, func(n int) {
			for range n {
				if _, err := job.Add(a, 1, 0, 1); err != nil {
					failure = err
				}
			}
		}, func(n int) {
			for range n {
				plain.Add(1)
			}
		})
		if sum, err := job.Add(a, 1, 0, 0); failure != nil || sum != plain.Load() {
			return fmt.Errorf("%d of %d adds arrived: %w", sum, plain.Load(), errors.Join(failure, err))
		}
		return nil
	})
}

// onRank0 needs no second process: the other rank takes no part, and its heap is mapped in the same way.
func onRank0[T any](b *testing.B, n int, measure func(*job.Array[T]) error) {
	opts := framework.Options{Sources: []config.Source{config.Values(nil)}}
	err := job.RunInProcess(b.Context(), 2, opts, func(ctx context.Context, j *job.Job) error {
		a, err := job.Alloc[T](ctx, j, n)
		if err == nil && j.Rank() == 0 {
			err = measure(a)
		}
		if err != nil {
			return err
		}
		return a.Free(ctx)
	})
	if err != nil {
		b.Fatal(err)
	}
}

// inTurns alternates bursts of the two, and reports the median time of each for one operation.
func inTurns(b *testing.B, burst int, remote, plain func(n int)) {
	times := [2][]float64{make([]float64, b.N), make([]float64, b.N)}
	b.ReportAllocs()
	b.ResetTimer()
	for turn := range b.N {
		for side, work := range []func(int){remote, plain} {
			began := time.Now()
			work(burst)
			times[side][turn] = float64(time.Since(began)) / float64(burst)
		}
	}
	b.StopTimer()
	slices.Sort(times[0])
	slices.Sort(times[1])
	b.ReportMetric(times[0][b.N/2], "ns/op")
	b.ReportMetric(times[1][b.N/2], "plain-ns/op")
	b.ReportMetric(times[0][b.N/2]/times[1][b.N/2], "ratio")
}
