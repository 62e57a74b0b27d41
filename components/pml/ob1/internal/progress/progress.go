// Package progress decides which goroutine polls the transports, and holds the lock that guards them.
//
// A call that has to wait polls them itself, as the driver: a hand-off between goroutines would cost
// more than a whole message does. Other waiting calls follow, asleep, and one takes over when the
// driver is done. A driver that finds nothing for a while asks to be woken, and sleeps too. When no
// call is polling, a background goroutine does, so that the peers of a busy rank get their answers.
package progress

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Work is what a loop keeps moving. Its methods are called with the lock held, and do not block.
type Work interface {
	// Poll takes one turn of what is likely to have something to do, and reports whether anything moved.
	Poll() bool
	// PollAll does the same for the rest. It is called every so often, and before each sleep.
	PollAll(now time.Duration) bool
	// Sleep asks for a call of wake, from any goroutine, when there is something to do.
	Sleep(wake func())
	// HasOutput reports whether anything waits to be sent or copied.
	HasOutput() bool
}

type noWork struct{}

func (noWork) Poll() bool                 { return false }
func (noWork) PollAll(time.Duration) bool { return false }
func (noWork) Sleep(func())               {}
func (noWork) HasOutput() bool            { return false }

// A Loop is a lock, and the state of the goroutines that wait under it. All its methods but Lock, Wake
// and Stop need the lock held.
type Loop struct {
	mu sync.Mutex
	// lockWaiters counts the goroutines that wait for mu, which the driver holds while it spins.
	lockWaiters atomic.Int32
	work        Work
	// SpinTime is how long a driver finds nothing before it sleeps.
	SpinTime time.Duration
	policy   WaitPolicy

	driving   bool
	drives    uint64 // how often a call has polled, which tells the background to keep out
	parked    int
	followers int // those of the parked who would rather drive
	wakeUps   uint64
	takeOver  chan struct{} // wakes a follower

	polls     uint
	epoch     time.Time
	polledAll time.Duration // since epoch

	// backgroundSleeps says that it waits for Wake alone, with no timer.
	backgroundSleeps bool
	backgroundDrives bool
	expectsMore      bool // since the background last polled
	stopped          bool
	wake             chan struct{}
	// Wake has the background goroutine poll. It does not block.
	Wake       func()
	background sync.WaitGroup
}

// New returns a loop that has no work yet.
func New() *Loop {
	l := &Loop{work: noWork{}, takeOver: make(chan struct{}, 1), wake: make(chan struct{}, 1), epoch: time.Now()}
	l.Wake = func() { trySend(l.wake) }
	return l
}

func trySend(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Lock has the driver, if there is one, let go of the lock.
func (l *Loop) Lock() {
	if !l.mu.TryLock() {
		l.waitForLock()
	}
}

func (l *Loop) waitForLock() {
	l.lockWaiters.Add(1)
	l.mu.Lock()
	l.lockWaiters.Add(-1)
}

// Unlock ends a call, and leaves what it could not finish to the background.
func (l *Loop) Unlock() {
	if (l.backgroundSleeps || l.parked > 0) && !l.driving && l.work.HasOutput() {
		l.Wake()
	}
	l.mu.Unlock()
}

// HasWaiters reports whether a call is in Await, or the background goroutine is at work.
func (l *Loop) HasWaiters() bool { return l.parked > 0 || l.driving }

// A Signal wakes the calls that sleep on it. It costs nothing while there is none.
type Signal struct{ sleepers *sleepers }

type sleepers struct {
	loop     *Loop
	notified chan struct{}
}

// Notify needs the loop's lock held.
func (s *Signal) Notify() {
	if s.sleepers != nil {
		close(s.sleepers.notified)
		s.sleepers.loop.wakeUps++
		s.sleepers = nil
	}
}

// Await blocks until ready is true or ctx ends. Whatever makes ready true must notify s.
func (l *Loop) Await(ctx context.Context, s *Signal, ready func() bool) (err error) {
	for !ready() {
		err = ctx.Err()
		if err != nil {
			break
		}
		if l.driving {
			l.followers++
			l.park(ctx, s, l.takeOver)
			l.followers--
			continue
		}
		l.drives++
		if idle := l.drive(ctx, ready, l.spinTime()); idle {
			l.work.Sleep(l.Wake)
			if !ready() {
				l.park(ctx, s, nil)
			}
		}
	}
	if l.parked > 0 {
		l.handOver()
	}
	return err
}

func (l *Loop) park(ctx context.Context, s *Signal, takeOver <-chan struct{}) {
	if s.sleepers == nil {
		s.sleepers = &sleepers{l, make(chan struct{})}
	}
	notified := s.sleepers.notified
	l.parked++
	l.mu.Unlock()
	select {
	case <-notified:
	case <-takeOver:
	case <-ctx.Done():
	}
	l.Lock()
	l.parked--
}

// handOver sees to it that the parked calls do not go unserved.
func (l *Loop) handOver() {
	switch {
	case l.driving:
	case l.followers > 0:
		trySend(l.takeOver)
	default:
		l.work.Sleep(l.Wake)
	}
}

const (
	// pollsPerCheck is how many polls pass between checks of the clock and the context.
	pollsPerCheck   = 256
	pollAllInterval = 200 * time.Microsecond
)

// drive polls until ready is true or ctx ends. It reports true if it stopped instead because
// nothing happened for as long as spinTime.
func (l *Loop) drive(ctx context.Context, ready func() bool, spinTime time.Duration) (idle bool) {
	l.driving = true
	var idleSince time.Duration
	yielding := l.policy.yieldsAtOnce() || spinTime < spinWithoutYield
	for {
		moved := l.work.Poll()
		if moved {
			idleSince, yielding = 0, l.policy.yieldsAtOnce() || spinTime < spinWithoutYield
		}
		l.polls++
		if l.polls%pollsPerCheck == 0 || yielding && !moved {
			// First, since under a flood every PollAll finds something.
			if ctx.Err() != nil {
				break
			}
			now := time.Since(l.epoch)
			if idleSince == 0 {
				idleSince = now
			}
			exhausted := !moved && now-idleSince >= spinTime
			if (exhausted || now-l.polledAll >= pollAllInterval) && l.pollAll(now) {
				idleSince, moved = 0, true
			} else if exhausted {
				idle = !ready()
				break
			}
			yielding = yielding || !moved && now-idleSince >= spinWithoutYield
			if yielding && !moved {
				l.yield(now)
				moved = true // others have had the lock
			}
		}
		if l.lockWaiters.Load() > 0 {
			l.mu.Unlock()
			runtime.Gosched()
			l.Lock()
			moved = true
		}
		if moved && ready() {
			break
		}
	}
	l.driving = false
	return idle
}

func (l *Loop) pollAll(now time.Duration) bool {
	l.polledAll = now
	// With one thread, the garbage collector's worker would wait for a preemption, and until it has run
	// every write of a pointer is slow. The background would not get the thread back from a program that computes.
	if l.policy.fewThreads && !l.backgroundDrives {
		runtime.Gosched()
	}
	return l.work.PollAll(now)
}

// TryAwait is Await for a call that must not block: it takes in what has already arrived.
func (l *Loop) TryAwait(ready func() bool) {
	const mostTurns = 64
	if l.driving || ready() {
		return
	}
	l.drives++
	for range mostTurns {
		if !l.work.Poll() || ready() {
			return
		}
	}
}
