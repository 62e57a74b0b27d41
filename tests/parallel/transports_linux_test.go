package parallel_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

func TestSelectionAmongFakes(t *testing.T) {
	each(t, map[string]int{"with-winners": 4, "without": 2}, func(t *testing.T, _ string, offered int) {
		fakes := framework.NewOne[string]("fake", "stands in for bml").Optional()
		opened, closed := map[string]int{}, map[string]int{}
		fake := func(name string, priority int, err error) *framework.Component {
			return fakes.Component(name, priority, func(_ context.Context, h *framework.Host) (string, error) {
				opened[name]++
				h.OnClose(func(context.Context) error { closed[name]++; return nil })
				return name, err
			})
		}
		all := []*framework.Component{fake("declines", 9, framework.ErrUnavailable), fake("negative", -1, nil), fake("first", 5, nil), fake("second", 5, nil)}
		run(t, plan{ranks: 2, more: all[:offered]}, func(r rank) {
			var winner string
			err := fakes.Use(r.Runtime(), func(name string) error { winner = name; return nil })
			want := "map[declines:1 first:1]"
			if offered == len(all) {
				r.expect(err == nil && winner == "first", "%q won, with %v", winner, err)
			} else {
				r.expect(errors.Is(err, framework.ErrUnavailable), "using no winner gave %v", err)
				want = "map[declines:1]"
			}
			r.must(r.Leave(r.ctx))
			r.expect(fmt.Sprint(opened) == want && fmt.Sprint(closed) == want, "opened %v and closed %v", opened, closed)
		})
	})
}

func TestOrderOverADelayedTransport(t *testing.T) {
	t.Parallel()
	const count = 70_000
	run(t, plan{ranks: 2, settings: tyingWithSM, more: []*framework.Component{delayed}}, func(r rank) {
		buf := make([]byte, 8)
		for i := range uint64(count) {
			if r.sender() {
				r.send(1, 0, binary.LittleEndian.AppendUint64(buf[:0], i))
				continue
			}
			_, err := r.Recv(r.ctx, 0, 0, buf)
			r.must(err)
			got := binary.LittleEndian.Uint64(buf)
			r.expect(got == i, "message %d came in the place of %d", got, i)
		}
		for _, transport := range []string{"sm", "tcp"} {
			sent := r.sent(1, transport)
			r.expect(!r.sender() || sent.Eager+sent.Rendezvous > count/3, "%s carried %+v", transport, sent)
		}
	})
}

func TestBandwidthStripesAndLatencyLeads(t *testing.T) {
	t.Parallel()
	const settings = "btl_tcp_exclusivity=65536 btl_tcp_bandwidth=300 btl_sm_bandwidth=100 btl_sm_single_copy_mechanism=none"
	run(t, plan{ranks: 2, settings: settings}, func(r rank) {
		for range 4 {
			r.passRound(2 * mib)
		}
		wide, quick := r.sent(r.next(), "tcp"), r.sent(r.next(), "sm")
		ratio := float64(wide.Bytes) / float64(quick.Bytes)
		r.expect(ratio > 2.9 && ratio < 3.1 && wide.Rendezvous == 0 && quick.Rendezvous == 4, "tcp carried %+v and sm %+v", wide, quick)
	})
}

// forbidSingleCopy has the kernel refuse both calls to this process, as a container's profile may.
func forbidSingleCopy(t *testing.T) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PROCESS_VM_READV, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PROCESS_VM_WRITEV, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(os.NewSyscallError("seccomp", errno))
	}
}

func TestDeniedSingleCopyFallsBackToFragments(t *testing.T) {
	type denial struct {
		rank    int
		atStart bool
	}
	each(t, map[string]denial{"at-the-start": {1, true}, "later-to-the-sender": {0, false}, "later-to-the-receiver": {1, false}}, func(t *testing.T, _ string, d denial) {
		prepare := func(number int) {
			if d.atStart && number == d.rank {
				forbidSingleCopy(t)
			}
		}
		run(t, plan{ranks: 2, prepare: prepare}, func(r rank) {
			if !d.atStart && r.Rank() == d.rank {
				forbidSingleCopy(t)
			}
			for i := range 3 {
				if r.sender() {
					r.send(1, 0, noise(i, 5*mib))
				} else {
					r.receive(0, 0, noise(i, 5*mib))
				}
			}
			sent := r.sent(1, "sm")
			r.expect(!r.sender() || sent.Fragments > 0 && d.atStart == (sent.SingleCopy == 0), "sm carried %+v", sent)
		})
	})
}

func TestRankWithoutSharedMemoryFallsBackToTCP(t *testing.T) {
	t.Parallel()
	prepare := func(number int) {
		if number == 1 {
			must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4 * kib, Max: 4 * kib}))
		}
	}
	j := start(t, plan{ranks: 3, prepare: prepare}, func(r rank) { r.wantCarrier([]string{"tcp", "tcp", "sm"}[r.Rank()]) })
	j.wantSuccess()
	j.wantTimes(1, "going on without btl/sm")
}

func TestRanksWithDifferentLimitsWorkTogether(t *testing.T) {
	each(t, transports, func(t *testing.T, _, settings string) {
		prepare := func(number int) {
			for name, value := range map[string]string{
				"btl_sm_ring_size": "4KiB", "btl_sm_single_copy_mechanism": "none", "btl_tcp_eager_limit": "64",
				"btl_tcp_max_send_size": "1000", "btl_tcp_links": "3", "pml_ob1_unexpected_size": "4KiB",
			} {
				if number == 1 {
					must(t, os.Setenv("OMPI_MCA_"+name, value))
				}
			}
		}
		run(t, plan{ranks: 2, settings: settings, prepare: prepare}, func(r rank) {
			for size := 1; size <= mib; size *= 4 {
				r.passRound(size)
			}
		})
	})
}

func TestSettingsThatCannotWork(t *testing.T) {
	each(t, map[string]struct{ all, first, second, want string }{
		"only-self":           {all: "btl=self", want: `rank [01] on .* cannot reach rank [01] on .*btl setting.*self: `},
		"no-shared-transport": {first: "btl=self,sm", second: "btl=self,tcp", want: `rank [01] on .* cannot reach rank [01] on .*btl setting`},
		"both-lists":          {all: "btl_tcp_if_include=lo btl_tcp_if_exclude=eth0", want: `only one of btl_tcp_if_include and btl_tcp_if_exclude`},
		"no-such-interface":   {all: "btl=self,tcp btl_tcp_if_include=nosuch0", want: `cannot reach rank [01].*btl_tcp_if_include`},
	}, func(t *testing.T, _ string, c struct{ all, first, second, want string }) {
		prepare := func(number int) {
			if name, value, ok := strings.Cut([]string{c.first, c.second}[number], "="); ok {
				must(t, os.Setenv("OMPI_MCA_"+name, value))
			}
		}
		j := start(t, plan{ranks: 2, settings: c.all, prepare: prepare}, func(rank) { t.Fatal("the job started") })
		j.wantFailure()
		j.wantTimes(2, c.want)
	})
}

func TestManyGoroutinesOnBothSides(t *testing.T) {
	each(t, transports, func(t *testing.T, _, settings string) {
		run(t, plan{ranks: 2, settings: settings}, func(r rank) {
			var all sync.WaitGroup
			for tag := range 8 {
				all.Go(func() {
					buf := make([]byte, 100_000)
					for i := range 200 {
						data := noise(tag+i, []int{8, 5000, len(buf)}[i%3])
						status, err := r.SendRecv(r.ctx, r.next(), tag, data, r.next(), tag, buf)
						r.expect(err == nil && bytes.Equal(buf[:status.Size], data), "message %d of goroutine %d: %v", i, tag, err)
					}
				})
			}
			all.Wait()
		})
	})
}

// Whatever moment a context ends at, a message is either sent and received once, or not at all.
func TestEndingContextsLoseAndRepeatNothing(t *testing.T) {
	each(t, transports, func(t *testing.T, _, settings string) {
		const count = 500
		run(t, plan{ranks: 2, settings: settings + " pml_ob1_spin_time=0"}, func(r rank) {
			// A receive that sleeps beside the calls makes each of them hand the polling over.
			var sleeper sync.WaitGroup
			sleeper.Go(func() { r.receive(r.next(), 1, nil) })
			buf := make([]byte, 100_000)
			for i, attempt := 0, 0; i < count; attempt++ {
				ctx, cancel := context.WithTimeout(r.ctx, time.Duration(attempt%50*attempt%3000)*time.Microsecond)
				data := noise(i, []int{8, 4000, len(buf)}[i%3])
				var err error
				if r.sender() {
					err = r.SendMode(ctx, 1, 0, data, []job.Mode{job.Standard, job.Synchronous}[i%2])
				} else {
					_, err = r.Recv(ctx, 0, 0, buf)
					r.expect(err != nil || bytes.Equal(buf[:len(data)], data), "message %d is wrong", i)
				}
				cancel()
				if err == nil {
					i++
				}
				r.expect(err == nil || errors.Is(err, context.DeadlineExceeded) && r.ctx.Err() == nil, "message %d: %v", i, err)
			}
			r.send(r.next(), 1, nil)
			sleeper.Wait()
		})
	})
}
