package ob1

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// The scheduler decides who polls the transports.
//
// A call that has to wait polls them itself, as the driver: a hand-off between goroutines would cost
// more than a whole message does. Other waiting calls follow, asleep, and one takes over when the
// driver is done. A driver that finds nothing for a while arms the transports and sleeps too. When no
// call is polling, a background goroutine does, so that the peers of a busy rank get their answers.
type scheduler struct {
	mu sync.Mutex
	// wanted counts the goroutines that wait for mu, which the driver holds while it spins.
	wanted atomic.Int32

	driving   bool
	drives    uint64 // how often a call has polled, which tells the background to keep out
	parked    int
	followers int // those of the parked who would rather drive
	wakeUps   uint64
	baton     chan struct{}

	// resting says that the background waits for a transport alone, with no timer.
	resting bool
	wake    chan struct{}
	kick    func()
	stop    chan struct{}
	tending sync.WaitGroup

	manners

	ports, hot []*port
	polls      uint
	epoch      time.Time
	swept      time.Duration // since epoch
}

func (s *scheduler) init() {
	s.baton, s.wake, s.stop = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{})
	s.kick = func() { nudge(s.wake) }
	s.epoch = time.Now()
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *scheduler) lock() {
	if !s.mu.TryLock() {
		s.queueForLock()
	}
}

func (s *scheduler) queueForLock() {
	s.wanted.Add(1)
	s.mu.Lock()
	s.wanted.Add(-1)
}

// unlock ends a call, and leaves what it could not finish to the background.
func (e *engine) unlock() {
	if len(e.busy)+len(e.pulling) > 0 && !e.driving && (e.resting || e.parked > 0) {
		e.kick()
	}
	e.mu.Unlock()
}

// A signal wakes the calls that sleep on it. It costs nothing while there is none.
type signal struct{ sleepers chan struct{} }

func (s *signal) notify(sched *scheduler) {
	if s.sleepers != nil {
		close(s.sleepers)
		s.sleepers = nil
		sched.wakeUps++
	}
}

// await waits, with the lock held on entry and on return, until ready is true or ctx ends.
// Whatever makes ready true must notify s.
func (e *engine) await(ctx context.Context, s *signal, ready func() bool) (err error) {
	for !ready() {
		if err = ctx.Err(); err != nil {
			break
		}
		if e.driving {
			e.followers++
			e.park(ctx, s, e.baton)
			e.followers--
			continue
		}
		e.drives++
		if idle := e.drive(ctx, ready, e.spinTime); idle {
			if e.arm(); !ready() {
				e.park(ctx, s, nil)
			}
		}
	}
	if e.parked > 0 {
		e.handOver()
	}
	return err
}

func (e *engine) park(ctx context.Context, s *signal, baton <-chan struct{}) {
	if s.sleepers == nil {
		s.sleepers = make(chan struct{})
	}
	notified := s.sleepers
	e.parked++
	e.mu.Unlock()
	select {
	case <-notified:
	case <-baton:
	case <-ctx.Done():
	}
	e.lock()
	e.parked--
}

// handOver sees to it that the parked calls do not go unserved.
func (e *engine) handOver() {
	switch {
	case e.driving:
	case e.followers > 0:
		nudge(e.baton)
	default:
		e.arm()
	}
}

// pollsPerLook is how many polls pass between looks at the clock and the context.
const pollsPerLook = 256

// drive polls until ready is true or ctx ends. It reports true if it stopped instead because
// nothing happened for as long as patience.
func (e *engine) drive(ctx context.Context, ready func() bool, patience time.Duration) (idle bool) {
	e.driving = true
	var idleSince time.Duration
	yielding := e.eager() || patience < selfishSpin
	for {
		moved := e.progress()
		if moved {
			idleSince, yielding = 0, e.eager() || patience < selfishSpin
		}
		if e.polls++; e.polls%pollsPerLook == 0 || yielding && !moved {
			// First, since under a flood every sweep finds something.
			if ctx.Err() != nil {
				break
			}
			now := time.Since(e.epoch)
			if idleSince == 0 {
				idleSince = now
			}
			exhausted := !moved && now-idleSince >= patience
			if (exhausted || now-e.swept >= sweepInterval) && e.sweep(now) {
				idleSince, moved = 0, true
			} else if exhausted {
				idle = !ready()
				break
			}
			if yielding = yielding || !moved && now-idleSince >= selfishSpin; yielding && !moved {
				e.makeWay(now)
				moved = true // others have had the lock
			}
		}
		if e.wanted.Load() > 0 {
			e.passLock()
			moved = true
		}
		if moved && ready() {
			break
		}
	}
	e.driving = false
	return idle
}

func (s *scheduler) passLock() {
	s.mu.Unlock()
	runtime.Gosched()
	s.lock()
}

// glance is await for a call that must not block: it takes in what has already arrived.
func (e *engine) glance(ready func() bool) {
	const mostTurns = 64
	if e.driving || ready() {
		return
	}
	e.drives++
	for range mostTurns {
		if !e.progress() || ready() {
			return
		}
	}
}

// tick is how often the background looks whether calls still poll. Arming the transports whenever
// a call returns would cost the peer a system call for each message.
const tick = 2 * time.Millisecond

var errLauncherLost = errors.New("the job's launcher has died")

// tend is the background goroutine.
func (e *engine) tend(launcherLost <-chan struct{}) {
	// A held lock shows that a call is at work, so it is rarely worth disturbing.
	const mostSkips = 50
	timer := time.NewTimer(0)
	defer timer.Stop()
	var drives uint64
	for skips := 0; ; {
		select {
		case <-e.stop:
			return
		case <-launcherLost:
			e.lock()
			e.end(errLauncherLost)
		case <-e.wake:
			e.lock()
		case <-timer.C:
			if skips++; skips >= mostSkips {
				e.lock()
			} else if !e.mu.TryLock() {
				timer.Reset(tick)
				continue
			}
		}
		e.serve(e.drives != drives)
		skips, drives = 0, e.drives
		over, resting := e.failure != nil, e.resting
		e.mu.Unlock()
		switch {
		case over:
			return
		case resting:
			timer.Stop()
		default:
			timer.Reset(tick)
		}
	}
}

// serve does the background's share of the polling.
func (e *engine) serve(callsArePolling bool) {
	e.resting = false
	e.judgeSuspects()
	if e.driving || e.failure != nil {
		return
	}
	// In the middle of a transfer, the next frame is too near to sleep for.
	var patience time.Duration
	if len(e.busy) > 0 {
		patience = min(e.spinTime, selfishSpin)
	}
	wakeUps := e.wakeUps
	wanted := func() bool { return e.followers > 0 || e.wakeUps != wakeUps || e.failure != nil }
	idle := e.drive(context.Background(), wanted, patience)
	switch {
	case idle && !callsArePolling && len(e.suspects) == 0:
		e.arm()
		e.resting = true
	case e.parked > 0:
		e.handOver()
	}
}
