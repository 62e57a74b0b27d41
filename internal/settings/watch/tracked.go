package watch

import (
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"
)

// tracked is a target and what the watcher knows of it.
type tracked struct {
	Target
	trail   trail
	seen    stamp // at the last look
	settled stamp // at the last delivery, or at the start
	save    *save // nil while nothing is pending
	// failure is the last delivery's error if it can end without any change to the target.
	failure error
	// recheck asks for one more read, because a later save could have left the stamp as it was.
	recheck bool
	// openWriter says that events show a write with no close. Other goroutines read it.
	openWriter atomic.Bool
}

// pending returns the save in progress, and begins one if need be.
func (t *tracked) pending(now time.Time) *save {
	if t.save == nil {
		t.save = &save{began: now}
	}
	return t.save
}

// onContent records an event of one of the target's files.
func (t *tracked) onContent(e event, now time.Time) {
	s := t.pending(now)
	if e.op == movedIn && !t.Dir { // in a folder, the next file's rename may belong to the same save
		s.rename(now)
		return
	}
	s.change(now)
	if e.op == created && t.trail.partial {
		s.unseen = true
	} else if !t.Dir {
		s.unseen = false
	}
}

// onStep records that a folder or link on the way came or went.
func (t *tracked) onStep(e event, now time.Time) {
	current := stampOf(t.Target)
	switch {
	case current.matches(t.settled, os.SameFile) && (t.save == nil || !t.save.renamed):
		// The way leads to the same files, whose writers may still be at work.
		t.look(now, false)
	case e.op == movedIn && !current.changedAfter(t.trail.changedAt[e.place]):
		// A file changed after the swap would have had a writer before it had a watch.
		t.pending(now).rename(now)
	default:
		t.lostTrack(now)
	}
}

// lostTrack records a change whose writer could not be observed.
func (t *tracked) lostTrack(now time.Time) {
	s := t.pending(now)
	s.change(now)
	s.unseen = true
}

// look compares the target with its last stamp. Unless an event announced it, a change is one that events missed.
func (t *tracked) look(now time.Time, announced bool) {
	current := stampOf(t.Target)
	switch {
	case current.equal(t.seen):
	case !t.Dir && !current.matches(t.seen, os.SameFile):
		t.lostTrack(now)
	default:
		s := t.pending(now)
		s.change(now)
		s.unseen = s.unseen || !announced
	}
	t.seen = current
}

// revalidate makes an NFS client ask its server, which it does on an open but not on a stat.
func (t *tracked) revalidate() {
	for _, file := range t.seen.files {
		if file.regular() {
			if opened, _, err := open(file.path); err == nil {
				_ = opened.Close()
			}
		}
	}
}

// settle ends the save with what was read, and reports whether that is worth delivering.
func (t *tracked) settle(got Content) bool {
	repeated := t.seen.equal(t.settled) && got.Err != nil && (t.seen.missing() || sameError(got.Err, t.failure))
	t.save, t.settled, t.failure = nil, t.seen, nil
	if !errors.Is(got.Err, fs.ErrNotExist) && !errors.Is(got.Err, ErrRefused) {
		t.failure = got.Err
	}
	t.recheck = t.trail.deaf != nil && t.seen.young()
	return !repeated
}
