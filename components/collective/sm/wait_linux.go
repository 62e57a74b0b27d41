package sm

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/pml"
)

// A waiter waits for other ranks to reach a step: it spins, then yields, and then sleeps.
type waiter struct {
	group    *collective.Group
	sleepers *atomic.Int32
	policy   pml.WaitPolicy
}

const (
	// spinsPerRound takes about a microsecond.
	spinsPerRound = 1000
	// pollInterval is the time between polls of the messenger.
	pollInterval = 10 * time.Microsecond
	// longestSleep is how late a sleeper can learn of a rank that is gone.
	longestSleep = 100 * time.Millisecond
	// unusedTag is that of no message.
	unusedTag = collective.Tag - 1
)

var epoch = time.Now()

// spinFor polls for the messenger's spin time, but no longer than limit.
func (w *waiter) spinFor(ctx context.Context, r *rankMemory, step uint64, limit time.Duration) (reached bool) {
	if w.spin(r, step) {
		return true
	}
	start := time.Since(epoch)
	for polled := start; !w.spin(r, step); {
		now := time.Since(epoch)
		if now-polled < pollInterval && w.policy.SpinTime > 0 {
			continue
		}
		polled = now
		w.policy = w.group.Messenger.WaitPolicy()
		if now-start >= min(w.policy.SpinTime, limit) || ctx.Err() != nil || w.poll() != nil {
			return false
		}
		w.yield()
	}
	return true
}

// spin looks for a moment, or gives the CPU away if another rank needs it.
func (w *waiter) spin(r *rankMemory, step uint64) (reached bool) {
	if w.policy.Oversubscribed && !w.policy.Alone {
		w.yield()
		return r.reached(step)
	}
	published := &r.slots[step%2].step
	for range spinsPerRound {
		if published.Load() >= step {
			return true
		}
	}
	return r.reached(step)
}

func (w *waiter) yield() {
	if w.policy.FewThreads {
		runtime.Gosched()
	}
	if !w.policy.Alone {
		_, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
}

// poll keeps this rank's messages moving, which the awaited rank may need first. It fails if the job has.
func (w *waiter) poll() error {
	_, _, err := w.group.Messenger.Probe(context.Background(), w.group.Envelope(w.group.Rank(), unusedTag), false)
	return err
}

func (w *waiter) sleep(ctx context.Context, rank int, r *rankMemory, step uint64) error {
	// A sleeper counts itself and then looks; a rank publishes and then counts. One always sees the other.
	w.sleepers.Add(1)
	defer w.sleepers.Add(-1)
	if ctx.Err() == nil {
		rung := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			r.alarm.ring()
			close(rung)
		})
		defer func() {
			if !stop() {
				<-rung
			}
		}()
	}
	for limit := time.Millisecond; ; limit = min(4*limit, longestSleep) {
		rings := r.alarm.rings.Load()
		err := w.whyGone(ctx, rank)
		// A rank may leave right after its last step.
		if r.reached(step) {
			return nil
		}
		if err != nil {
			return err
		}
		r.alarm.wait(rings, limit)
		if r.reached(step) {
			return nil
		}
	}
}

// whyGone returns the error that a receive from the rank would end with by now, if any.
func (w *waiter) whyGone(ctx context.Context, rank int) error {
	request, err := w.group.Messenger.StartRecv(ctx, w.group.Envelope(rank, unusedTag), nil)
	if err != nil {
		return err
	}
	defer request.Free()
	if request.Cancel() {
		return nil
	}
	_, err = request.Finish()
	return err
}

// wake follows a step of this rank. It wakes only those that sleep on this one.
func (w *waiter) wake(me *rankMemory) {
	if w.sleepers.Load() > 0 {
		me.alarm.ring()
	}
}

// An alarm is a futex, a word of shared memory on which the kernel lets processes sleep.
type alarm struct{ rings atomic.Uint32 }

// The operations of futex(2).
const (
	futexWait = 0
	futexWake = 1
)

// wait returns once the alarm has rung more often than rings, or sooner.
func (a *alarm) wait(rings uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(a)), futexWait, uintptr(rings), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func (a *alarm) ring() {
	a.rings.Add(1)
	_, _ = unix.RawSyscallNoError(unix.SYS_FUTEX, uintptr(unsafe.Pointer(a)), futexWake, math.MaxInt32)
}
