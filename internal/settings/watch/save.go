package watch

import "time"

// How long a target must stay unchanged before its content counts as saved.
const (
	renameWait  = 5 * time.Millisecond
	quietWait   = 100 * time.Millisecond // bridges a save made of several opens
	emptiedWait = time.Second            // for a file that is gone or empty
	// The last two stand in for a lease where there is none.
	unobservedWait = time.Second      // no event told whether the writer has finished
	openWait       = 10 * time.Second // a write had no close, but may have been a change of the time alone
)

// save is a change of a target that is not delivered yet.
type save struct {
	began, changed   time.Time
	due              time.Time // of the next attempt to read
	changes          int
	renamed          bool // the last change was a rename, which is atomic
	writerUnobserved bool // a writer may have come without an event
	warned           bool
}

// change records a change that may be one of several.
func (s *save) change(now time.Time) {
	s.changes++
	s.changed, s.due, s.renamed = now, now.Add(quietWait), false
}

// rename records an atomic replacement. A stream of them does not put the read off.
func (s *save) rename(now time.Time) {
	due := now.Add(renameWait)
	if s.renamed && s.due.Before(due) {
		due = s.due
	}
	s.change(now)
	s.due, s.renamed, s.writerUnobserved = due, true, false
}

// extraWait is how long after the last change a read may still have caught half a save.
// A read is verified if a lease showed that it had no writer.
func (s *save) extraWait(emptied, verified, unclosed bool) time.Duration {
	switch {
	case !verified && unclosed:
		return openWait
	case emptied:
		return emptiedWait
	case !verified && s.writerUnobserved:
		return unobservedWait
	}
	return 0
}
