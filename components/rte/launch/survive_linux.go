package launch

import (
	"fmt"
	"slices"

	"github.com/mca/mca/components/internal/control"
)

// A survival is what the launcher knows of a job whose ranks go on after a loss. The ranks tell it
// that they do, since the setting may be one of the program's own defaults.
type survival struct {
	enabled bool
	// killed has the ranks that a signal ended, in order. That need not be a failure of the job.
	killed []int
	// witnesses has, for a lost rank, those that learnt of it while they still had work to do.
	witnesses map[int][]int
	ending    map[int]bool
}

func newSurvival() survival { return survival{witnesses: map[int][]int{}, ending: map[int]bool{}} }

func (v *survival) hear(rank int, m control.Message) {
	switch m.Kind {
	case control.Surviving:
		// A wrapper script may run several programs in turn.
		v.enabled, v.ending[rank] = true, false
	case control.Ending:
		v.ending[rank] = true
	case control.Outlived:
		if !v.ending[rank] {
			v.witnesses[m.Peer] = append(v.witnesses[m.Peer], rank)
		}
	}
}

// letOthersGoOn takes a bad exit in a job that survives.
func (s *supervisor) letOthersGoOn(e exit) {
	if !e.rank.wasKilled() {
		s.inquiry.exitedBadly(e.rank.number, e.err)
		return
	}
	s.inquiry.noteExit(e.rank.number, e.err)
	s.survival.killed = append(s.survival.killed, e.rank.number)
}

// settleLosses counts each killed rank as failed, unless another knew of it, went on and succeeded. It reports the rest.
func (s *supervisor) settleLosses() {
	v, q := &s.survival, &s.inquiry
	succeeded := func(rank int) bool { return q.ranks[rank].err == nil }
	for _, rank := range v.killed {
		if slices.ContainsFunc(v.witnesses[rank], succeeded) {
			fmt.Fprintf(s.output.Stderr(), "%v, and the job went on without it\n", q.ranks[rank].err)
		} else {
			q.failed = append(q.failed, rank)
		}
	}
}
