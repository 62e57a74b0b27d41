package launch

import (
	"fmt"
	"time"

	"github.com/mca/mca/components/internal/control"
)

// An inquiry finds the rank whose failure came first. The order of the exits does not show that: a rank
// that panics closes its links first, and the ranks that fail of it often exit sooner.
type inquiry struct {
	ranks []account
	// failed has the ranks that exited badly without the launcher ending them, in order.
	failed []int
}

// An account is what is known of one rank's end.
type account struct {
	// since is the earliest time at which the rank is known to have been ending.
	since time.Time
	// cause is the rank that made this one fail, if hasCause.
	cause    int
	hasCause bool
	// announced says that it began to end of its own accord, and missed that another rank then needed it.
	announced, missed bool
	// leftEarly says that a call of another rank failed because this one had left in good order.
	leftEarly, lost bool
	err             error
}

func (a *account) endingAt(t time.Time) {
	if a.since.IsZero() || t.Before(a.since) {
		a.since = t
	}
}

// isVictim is false for a rank that, while it left, saw the loss of those that could not do without it.
func (a *account) isVictim() bool { return a.hasCause && (!a.announced || !a.missed) }

func (q *inquiry) hear(rank int, m control.Message) {
	if m.Peer < 0 || m.Peer >= len(q.ranks) {
		return
	}
	switch m.Kind {
	case control.Ending:
		q.ranks[rank].endingAt(m.Time)
		q.ranks[rank].announced = !q.ranks[rank].hasCause
	case control.Missed:
		q.ranks[m.Peer].missed, q.ranks[m.Peer].leftEarly = true, true
	case control.Lost:
		q.ranks[m.Peer].lost = true
		q.ranks[m.Peer].endingAt(m.Time)
		q.failedBecauseOf(rank, m.Peer)
	case control.Outlived:
		// The rank goes on, so a later failure of it is its own.
		q.ranks[m.Peer].endingAt(m.Time)
	case control.GivingUp:
		q.ranks[m.Peer].missed = true
		q.ranks[m.Peer].endingAt(m.Time)
		q.failedBecauseOf(rank, m.Peer)
	}
}

func (q *inquiry) failedBecauseOf(rank, cause int) {
	if a := &q.ranks[rank]; !a.hasCause && cause != rank {
		a.cause, a.hasCause = cause, true
	}
}

func (q *inquiry) noteExit(rank int, err error) {
	q.ranks[rank].endingAt(time.Now())
	q.ranks[rank].err = err
}

func (q *inquiry) exitedBadly(rank int, err error) {
	q.noteExit(rank, err)
	q.failed = append(q.failed, rank)
}

// origin follows the causes back from a rank. Ranks whose link broke blame each other, so it may go round.
func (q *inquiry) origin(rank int) int {
	for seen := map[int]bool{}; q.ranks[rank].isVictim() && !seen[rank]; rank = q.ranks[rank].cause {
		seen[rank] = true
	}
	return rank
}

// firstCause needs at least one rank that has exited badly.
func (q *inquiry) firstCause() error {
	failed, origin := q.failed[0], q.origin(q.failed[0])
	for _, rank := range q.failed[1:] {
		if other := q.origin(rank); q.ranks[other].since.Before(q.ranks[origin].since) {
			failed, origin = rank, other
		}
	}
	switch first := q.ranks[origin]; {
	case first.err != nil && first.leftEarly:
		return fmt.Errorf("%w; it had left while it was still needed", first.err)
	case first.err != nil:
		return first.err
	case first.lost:
		return fmt.Errorf("rank %d quit the job without leaving it, and then %w", origin, q.ranks[failed].err)
	}
	return fmt.Errorf("rank %d left while it was still needed, and then %w", origin, q.ranks[failed].err)
}
