package openmpi

import (
	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
)

// This file judges a setting among the others of its parameter.

func (l *load) judgePlace(e *entry) {
	if e.futile() {
		if !e.constant() {
			l.warn(e, "it has no effect in a file, since Open MPI needs it before it reads one; set "+
				variablePrefix+e.subject()+"="+shellWord(printable.Excerpt(e.clean)))
		}
		return
	}
	o := l.outcomes[e.subject()]
	l.reportValue(e, o)
	if e == o.winner {
		l.judgeWinner(e)
	}
	if e.rank == rankFlags && l.repeatedFlag(e) {
		return
	}
	if e != o.winner && o.winner != nil {
		l.judgeLoser(e, o)
	}
}

// reportValue gives the verdict on e's value, as a warning if Open MPI does not get to read it.
func (l *load) reportValue(e *entry, o *outcome) {
	v := e.verdict
	switch {
	case v.message == "" || e.name == nil && !e.ours && l.paramFor(e.key).ctype == "":
		return
	case e != o.winner && e != o.giver && o.winner != nil:
		v.severity, v.message = config.SeverityWarning, v.message+" (harmless while "+placeFrom(e, o.winner)+" outranks it)"
	case !e.ours && e.name != nil && !l.usable(e.name.param.framework, e.name.param.component):
		v.severity, v.message = config.SeverityWarning, v.message+" (harmless while "+e.name.param.component+" is not selected)"
	}
	l.report(v.severity, e.key, e.origin, v.message)
}

func (l *load) judgeWinner(e *entry) {
	switch {
	case e.rank == rankOverride && e.name != nil && e.name.text != e.subject():
		l.warn(e, "under this name any user can outrank the override file; write "+e.renamed(e.subject(), e.name.param))
	case e.subject() == "mca_base_param_file_prefix" && e.raw != "":
		l.warn(e, "Open MPI does not load the files of -am; write "+e.written(tuneFiles, printable.Excerpt(e.raw))+", or use --tune")
	}
}

// repeatedFlag reports a name that mpirun is given twice.
func (l *load) repeatedFlag(e *entry) bool {
	last := l.lastOf[repeat{e.rank, e.key}]
	if last == e || e.ours {
		return false
	}
	if last.raw != e.raw || l.major < 5 {
		l.fault(e, "mpirun refuses to start, since another --mca sets it to "+printable.Quote(last.raw)+"; give it once")
	}
	return true
}

func (l *load) judgeLoser(e *entry, o *outcome) {
	winner := o.winner
	same := l.used(e) == l.used(winner)
	other := winner.String() + " (" + placeFrom(e, winner) + ")"
	first := o.entries[0]
	switch {
	case winner.rank == rankOverride && e.rank != rankOverride:
		if quiet := l.early("mca_base_suppress_override_warning"); quiet == nil || quiet.verdict.used != "true" {
			l.warn(e, "it has no effect, since the override file has "+other)
		}
	case e.ours && e.rank == winner.rank && e.side != winner.side && e.side == "exclude":
		l.warn(e, "the list to include wins over it ("+placeFrom(e, winner)+"); give only one of the two")
	case e.ours && e.rank == winner.rank && winner != l.chosenFiles && !same:
		l.fault(e, "it contradicts "+other+"; keep one of the two")
	case e.ours:
	case e == first && e.rank < winner.rank && !same:
		l.fault(e, "the weaker "+other+" wins, because of how its name is spelled; use "+winner.name.param.name+" in both places")
	case l.repeated(e) != nil:
		l.warn(e, placeFrom(e, l.repeated(e))+" sets it again, and only the last counts; keep one of the two")
	case e.rank == winner.rank && !same:
		l.warn(e, "it has no effect, since "+other+" is the same parameter; keep one of the two")
	}
}

// repeated returns the last line of e's file with the same key, unless that is e.
func (l *load) repeated(e *entry) *entry {
	if last := l.lastOf[repeat{e.rank, e.key}]; last != e && e.origin.Line > 0 {
		return last
	}
	return nil
}

// A repeat is what the entries of one source that set one key share.
type repeat struct {
	rank int
	key  string
}
