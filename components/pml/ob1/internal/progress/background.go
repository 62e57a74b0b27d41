package progress

import (
	"context"
	"time"
)

// Start gives the loop its work, and starts the background goroutine, unless the loop has been stopped.
func (l *Loop) Start(work Work, policy WaitPolicy) {
	if !l.stopped {
		l.work, l.policy = work, policy
		l.background.Go(l.runBackground)
	}
}

// Stop takes the work away for good, and waits for the background goroutine.
func (l *Loop) Stop() {
	l.Lock()
	l.work, l.stopped = noWork{}, true
	l.mu.Unlock()
	l.Wake()
	l.background.Wait()
}

// tick is how often the background looks whether calls still poll. Asking to be woken whenever
// a call returns would cost the peer a system call for each message.
const tick = 2 * time.Millisecond

func (l *Loop) runBackground() {
	// A held lock shows that a call is at work, so it is rarely worth disturbing.
	const mostSkips = 50
	timer := time.NewTimer(0)
	defer timer.Stop()
	var drives uint64
	for skips := 0; ; {
		select {
		case <-l.wake:
			l.Lock()
		case <-timer.C:
			skips++
			if skips >= mostSkips {
				l.Lock()
			} else if !l.mu.TryLock() {
				timer.Reset(tick)
				continue
			}
		}
		l.pollInBackground(l.drives != drives)
		skips, drives = 0, l.drives
		stopped, sleeps := l.stopped, l.backgroundSleeps
		l.mu.Unlock()
		switch {
		case stopped:
			return
		case sleeps:
			timer.Stop()
		default:
			timer.Reset(tick)
		}
	}
}

// ExpectMore says that a frame has come whose sender waits for this rank's polling, and that the
// next is likely to follow. The background then stays ready for it, even between calls.
func (l *Loop) ExpectMore() { l.expectsMore = true }

func (l *Loop) pollInBackground(callsArePolling bool) {
	l.backgroundSleeps = false
	if l.driving {
		return
	}
	// In the middle of a transfer, the next frame is too near to sleep for.
	var spinTime time.Duration
	if l.work.HasOutput() {
		spinTime = min(l.SpinTime, spinWithoutYield)
	}
	wakeUps := l.wakeUps
	callTakesOver := func() bool { return l.followers > 0 || l.wakeUps != wakeUps }
	l.backgroundDrives = true
	idle := l.drive(context.Background(), callTakesOver, spinTime)
	if idle && l.expectsMore {
		idle = l.drive(context.Background(), callTakesOver, min(l.SpinTime, spinWithoutYield))
	}
	l.backgroundDrives = false
	tickIsTooLate := l.expectsMore
	l.expectsMore = false
	switch {
	case idle && (!callsArePolling || tickIsTooLate):
		l.work.Sleep(l.Wake)
		l.backgroundSleeps = true
	case l.parked > 0:
		l.handOver()
	}
}
