package watch

import (
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"
)

// watchedTarget is a target and what the watcher knows of it.
type watchedTarget struct {
	Target
	dependencies dependencies
	state        targetState // at the last comparison
	delivered    targetState // at the last delivery, or at the start
	save         *save       // nil while nothing is pending
	// failure is the last delivery's error if it can end without any change to the target.
	failure error
	// recheck asks for one more read, because a later save could have left the state as it was.
	recheck bool
	// openWriter says that events show a write with no close. Other goroutines read it.
	openWriter atomic.Bool
}

// pending returns the save in progress, and begins one if need be.
func (t *watchedTarget) pending(now time.Time) *save {
	if t.save == nil {
		t.save = &save{began: now}
	}
	return t.save
}

// onContentEvent records an event of one of the target's files.
func (t *watchedTarget) onContentEvent(e event, now time.Time) {
	s := t.pending(now)
	if e.op == movedIn && !t.Dir { // in a folder, the next file's rename may belong to the same save
		s.rename(now)
		return
	}
	s.change(now)
	if e.op == created && t.dependencies.noWriteEvents {
		s.writerUnobserved = true
	} else if !t.Dir {
		s.writerUnobserved = false
	}
}

// onPathEvent records that a folder or link on the way came or went.
func (t *watchedTarget) onPathEvent(e event, now time.Time) {
	current := stateOf(t.Target)
	switch {
	case current.matches(t.delivered, os.SameFile) && (t.save == nil || !t.save.renamed):
		// The way leads to the same files, whose writers may still be at work.
		t.compareState(now, false)
	case e.op == movedIn && !current.changedAfter(t.dependencies.changedAt[e.place]):
		// A file changed after the swap would have had a writer before it had a watch.
		t.pending(now).rename(now)
	default:
		t.onUnobservedChange(now)
	}
}

// onUnobservedChange records a change whose writer could not be observed.
func (t *watchedTarget) onUnobservedChange(now time.Time) {
	s := t.pending(now)
	s.change(now)
	s.writerUnobserved = true
}

// compareState compares the target with its last state. Unless an event announced it, a change is one that events missed.
func (t *watchedTarget) compareState(now time.Time, announced bool) {
	current := stateOf(t.Target)
	switch {
	case current.equal(t.state):
	case !t.Dir && !current.matches(t.state, os.SameFile):
		t.onUnobservedChange(now)
	default:
		s := t.pending(now)
		s.change(now)
		s.writerUnobserved = s.writerUnobserved || !announced
	}
	t.state = current
}

// revalidate makes an NFS client ask its server, which it does on an open but not on a stat.
func (t *watchedTarget) revalidate() {
	for _, file := range t.state.files {
		if file.regular() {
			if opened, _, err := open(file.path); err == nil {
				_ = opened.Close()
			}
		}
	}
}

// finishSave ends the save with what was read, and reports whether that is worth delivering.
func (t *watchedTarget) finishSave(got Content) bool {
	repeated := t.state.equal(t.delivered) && got.Err != nil && (t.state.missing() || sameError(got.Err, t.failure))
	t.save, t.delivered, t.failure = nil, t.state, nil
	if !errors.Is(got.Err, fs.ErrNotExist) && !errors.Is(got.Err, ErrRefused) {
		t.failure = got.Err
	}
	t.recheck = t.dependencies.noEvents != nil && t.state.recentlyModified()
	return !repeated
}
