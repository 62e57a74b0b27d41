package heap_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// A remoteWork is bursts of one access by rank 0 to rank 1.
type remoteWork struct {
	name         string
	words, burst int
	access       func(a *job.Array[int64], values []int64) error
	// meanwhile is what rank 1 does over and over during a burst. If it is nil, rank 1 waits in Recv.
	meanwhile func()
}

// BenchmarkRemote times accesses between two processes over TCP, beside a ping-pong of as many bytes.
// The ratio is in round trips.
func BenchmarkRemote(b *testing.B) {
	get := func(a *job.Array[int64], values []int64) error { return a.Get(1, 0, values) }
	put := func(a *job.Array[int64], values []int64) error { return a.Put(1, 0, values) }
	add := func(a *job.Array[int64], _ []int64) error { return errorOf(job.Add(a, 1, 0, 1)) }
	for _, w := range []remoteWork{
		{"Get8/waiting", 1, 1000, get, nil},
		{"Get8/asleep", 1, 1000, get, func() { time.Sleep(time.Millisecond) }},
		{"Get8/computing", 1, 1000, get, func() {}},
		{"OneGet8/computing", 1, 1, get, func() {}},
		{"Add8/waiting", 1, 1000, add, nil},
		{"Put8/waiting", 1, 1000, put, nil},
		{"Put1MiB/waiting", mib / 8, 20, put, nil},
		{"Get1MiB/waiting", mib / 8, 20, get, nil},
	} {
		b.Run(w.name, func(b *testing.B) {
			if launch.Launched() {
				values := config.Values(map[string]string{"onesided": "messages", "btl": "self,tcp"})
				if err := job.Run(b.Context(), 2, framework.Options{Sources: []config.Source{values}}, w.measure); err != nil {
					b.Fatal(err)
				}
				return
			}
			var output bytes.Buffer
			err := launch.Run(b.Context(), launch.Job{
				Ranks: 2, Program: os.Args[0], Stdout: &output, Stderr: &output, Env: os.Environ(),
				Args: []string{"-test.run=^$", "-test.benchtime=1x", "-test.bench=^" + strings.ReplaceAll(b.Name(), "/", "$/^") + "$"},
			})
			_, result, _ := strings.Cut(output.String(), "medians")
			var access, roundTrip float64
			if _, scanErr := fmt.Sscan(result, &access, &roundTrip); err != nil || scanErr != nil {
				b.Fatalf("%v\n%s", err, &output)
			}
			b.ReportMetric(access, "ns/op")
			b.ReportMetric(roundTrip, "round-trip-ns")
			b.ReportMetric(access/roundTrip, "ratio")
		})
	}
}

func (w remoteWork) measure(ctx context.Context, j *job.Job) error {
	const turns = 31
	a, err := job.Alloc[int64](ctx, j, w.words+1) // the last counts the bursts that have ended
	if err != nil {
		return err
	}
	values := make([]int64, w.words)
	var accessTimes, roundTrips []time.Duration
	for turn := int64(1); turn <= turns; turn++ {
		roundTrip, pingErr := pingPong(ctx, j, job.Bytes(values), max(w.burst, 20))
		began := time.Now()
		if j.Rank() == 0 {
			err = w.originBurst(ctx, j, a, values, turn)
		} else {
			err = w.targetBurst(ctx, j, a, turn)
		}
		accessTimes, roundTrips = append(accessTimes, time.Since(began)/time.Duration(w.burst)), append(roundTrips, roundTrip)
		if err := errors.Join(pingErr, err, j.Barrier(ctx)); err != nil {
			return err
		}
	}
	if j.Rank() == 0 {
		slices.Sort(accessTimes)
		slices.Sort(roundTrips)
		fmt.Println("medians", accessTimes[turns/2].Nanoseconds(), roundTrips[turns/2].Nanoseconds())
	}
	return a.Free(ctx)
}

func (w remoteWork) originBurst(ctx context.Context, j *job.Job, a *job.Array[int64], values []int64, turn int64) error {
	for range w.burst {
		if err := w.access(a, values); err != nil {
			return err
		}
	}
	return errors.Join(j.Fence(), a.Put(1, w.words, []int64{turn}), j.Send(ctx, 1, 0, nil))
}

func (w remoteWork) targetBurst(ctx context.Context, j *job.Job, a *job.Array[int64], turn int64) error {
	mine, err := a.Local()
	if err != nil {
		return err
	}
	for ended := (*atomic.Int64)(unsafe.Pointer(&mine[w.words])); w.meanwhile != nil && ended.Load() < turn; {
		w.meanwhile()
	}
	return errorOf(j.Recv(ctx, 0, 0, nil))
}

func pingPong(ctx context.Context, j *job.Job, buf []byte, rounds int) (roundTrip time.Duration, err error) {
	began := time.Now()
	for leg := 0; leg < 2*rounds && err == nil; leg++ {
		if leg%2 == j.Rank() {
			err = j.Send(ctx, 1-j.Rank(), 0, buf)
		} else {
			err = errorOf(j.Recv(ctx, 1-j.Rank(), 0, buf))
		}
	}
	return time.Since(began) / time.Duration(rounds), err
}
