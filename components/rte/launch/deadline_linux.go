package launch

import (
	"time"

	"github.com/mca/mca/components/internal/control"
)

// A deadline says when to kill the ranks of a job that is ending. A checkpoint puts it off for as long
// as that makes progress.
type deadline struct {
	// stall is how long a checkpoint may go without progress.
	stall time.Duration
	// alarm is nil until the deadline is set.
	alarm <-chan time.Time
	at    time.Time
	// progress is when a checkpoint last came further, or zero if none is under way.
	progress time.Time
	// postponed says that the time is up but for a checkpoint, and extended that this has happened before.
	postponed, extended bool
}

// setWithin can only bring the deadline forward.
func (d *deadline) setWithin(wait time.Duration) {
	if at := time.Now().Add(wait); d.alarm == nil || at.Before(d.at) {
		d.at, d.alarm = at, time.After(wait)
	}
}

// passed is asked when the alarm has rung.
func (d *deadline) passed() bool {
	left := time.Until(d.progress.Add(d.stall))
	if left <= 0 {
		return true
	}
	d.postponed, d.alarm = true, time.After(left)
	return false
}

func (d *deadline) hear(rank int, m control.Message) {
	switch {
	case m.Kind == control.Saving:
		d.progress = time.Now()
	case m.Kind == control.Saved && rank == 0: // the rank that commits
		d.progress = time.Time{}
		if d.postponed {
			d.extend()
		}
	}
}

// extend gives the ranks time to exit after a checkpoint, but only once: they might save for ever.
func (d *deadline) extend() {
	d.postponed, d.alarm = false, time.After(d.stall)
	if d.extended {
		d.stall, d.alarm = 0, time.After(0)
	}
	d.extended = true
}
