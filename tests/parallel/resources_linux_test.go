package parallel_test

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/tests/need"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestFastSenderWaitsForASlowReceiver(t *testing.T) {
	each(t, transports, func(t *testing.T, _, settings string) {
		const bound, size, count = 8 * mib, 4000, 16_000
		run(t, plan{ranks: 2, settings: settings}, func(r rank) {
			_ = noise(0, 0) // so that it is not counted
			before := liveHeap()
			r.barrier()
			if r.sender() {
				for i := range count {
					r.send(1, 0, noise(i, size))
				}
				return
			}
			r.until("the messages pile up", func() bool { return r.Stats().UnexpectedBytes > bound*3/4 })
			time.Sleep(200 * time.Millisecond) // for a sender that does not wait to show itself
			stored, grown := r.Stats().UnexpectedBytes, liveHeap()-before
			r.expect(stored <= bound && grown < 2*bound, "it stores %d bytes, and its heap grew by %d", stored, grown)
			for i := range count {
				r.receive(0, 0, noise(i, size))
			}
		})
	})
}

// onTwoCores is our launcher, held to two of the CPUs that the test may use.
func onTwoCores(t *testing.T, ranks int) []string {
	var allowed unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &allowed))
	var cpus []string
	for cpu := 0; len(cpus) < min(2, allowed.Count()); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	return append([]string{need.Program(t, "taskset"), "-c", strings.Join(cpus, ",")}, ours(t, ranks)...)
}

func (r rank) cpuTime() time.Duration {
	var usage syscall.Rusage
	r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestEightRanksOnTwoCores(t *testing.T) {
	each(t, transports, func(t *testing.T, _, settings string) {
		run(t, plan{ranks: 8, settings: settings, under: onTwoCores}, func(r rank) {
			const rounds = 100
			before := r.cpuTime()
			for i := range rounds {
				sum := []int{r.Rank() + i}
				r.must(job.AllReduce(r.ctx, r.Group, sum, sum, job.Sum))
				r.expect(sum[0] == 28+8*i, "round %d gave %d", i, sum[0])
			}
			// A rank that spun through its time slices would take several in each round.
			used := r.cpuTime() - before
			r.expect(used < rounds*5*time.Millisecond, "%d rounds took %v of CPU", rounds, used)
		})
	})
}

func TestIdleJobUsesNextToNoCPU(t *testing.T) {
	t.Parallel()
	run(t, plan{ranks: 4}, func(r rank) {
		const idle = time.Second
		r.passRound(mib)
		data := noise(0, mib)
		r.barrier()
		before := r.cpuTime()
		// One rank makes no call, one waits to receive, one to send and one to leave.
		switch r.Rank() {
		case 0:
			time.Sleep(idle)
			r.send(1, 1, nil)
			r.receive(2, 1, nil)
			r.receive(3, 1, data)
		case 1:
			r.receive(0, 1, nil)
		case 2:
			r.must(r.SendMode(r.ctx, 0, 1, nil, job.Synchronous))
		case 3:
			r.must(r.SendMode(r.ctx, 0, 1, data, job.Buffered))
			r.must(r.Leave(r.ctx))
		}
		used := r.cpuTime() - before
		// It is a few milliseconds, but a busy virtual machine charges page faults dearly.
		r.expect(used < idle/4, "it used %v of CPU in %v", used, idle)
	})
}

func TestBusyRankStillServesItsPeers(t *testing.T) {
	each(t, map[string]string{"sm": "", "sm-copying": "btl_sm_single_copy_mechanism=none", "tcp": "btl=self,tcp"}, func(t *testing.T, _, settings string) {
		run(t, plan{ranks: 2, settings: settings}, func(r rank) {
			const sign = "served"
			if r.Rank() == 0 {
				r.receive(1, 0, noise(1, 2*mib))
				r.send(1, 0, noise(0, 2*mib))
				for range 1000 { // more than a ring or a socket holds
					r.send(1, 1, noise(0, 4*kib))
				}
				r.must(os.WriteFile(sign, nil, 0o600))
				return
			}
			buf := make([]byte, 2*mib)
			receiving, sending := r.startRecv(0, 0, buf), r.startSend(0, 0, noise(1, 2*mib), job.Standard)
			for syscall.Access(sign, unix.F_OK) != nil {
				r.must(r.ctx.Err())
			}
			r.wait(receiving)
			r.wait(sending)
			r.expect(bytes.Equal(buf, noise(0, 2*mib)), "wrong data")
			small := noise(0, 4*kib)
			for range 1000 {
				r.receive(0, 1, small)
			}
		})
	})
}
