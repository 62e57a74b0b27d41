package lint

import (
	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
)

// These rules judge an entry among the others of its parameter.

func synonymInOverride(r *rank.Result, e *source.Entry) []config.Problem {
	if e.Rank != source.RankOverride || e != r.Winner(e.Target()) || e.Name.Text == e.Param.Name {
		return nil
	}
	return warningAt(e, "under this name any user can outrank the override file; write "+renamed(e, e.Param.Name, e.Param))
}

func aggregateFiles(r *rank.Result, e *source.Entry) []config.Problem {
	if e != r.Outcomes[params.AggregateFiles].Winner || e.Raw == "" {
		return nil
	}
	return warningAt(e, "Open MPI does not load the files of -am; write "+e.Spell(params.TuneFiles, e.Raw)+", or use --tune")
}

// givenAgain reports whether e is a flag of mpirun that a later flag repeats.
func givenAgain(r *rank.Result, e *source.Entry) bool {
	return e.Rank == source.RankFlags && !e.Translated && r.LastInSource(e) != e
}

func repeatedFlag(r *rank.Result, e *source.Entry) []config.Problem {
	last := r.LastInSource(e)
	// Version 5 puts up with the same value twice.
	if !givenAgain(r, e) || r.Catalog.Major >= 5 && (last.Raw == e.Raw || e.Key == "mca_base_env_list") {
		return nil
	}
	return errorAt(e, "mpirun refuses to start, since another --mca sets it to "+printable.Quote(last.Raw)+"; give it once")
}

// outranked reports an entry that loses, unless it plainly loses to a stronger source.
func outranked(r *rank.Result, e *source.Entry) []config.Problem {
	o := r.Outcomes[e.Target()]
	winner := o.Winner
	if winner == nil || winner == e || givenAgain(r, e) {
		return nil
	}
	differs, sameSource, last := r.ValueOf(e) != r.ValueOf(winner), e.Rank == winner.Rank, r.LastInSource(e)
	other := winner.String() + " (" + placeOf(winner, e) + ")"
	switch {
	case winner.Rank == source.RankOverride && !sameSource:
		if quiet := r.Variables.Early(params.QuietOverride); quiet == nil || quiet.Used != "true" {
			return warningAt(e, "it has no effect, since the override file has "+other)
		}
	case e.Translated && sameSource && e.Side != winner.Side && e.Side == "exclude":
		return warningAt(e, "the list to include wins over it ("+placeOf(winner, e)+"); give only one of the two")
	case e.Translated && sameSource && winner != r.Sources.FileList && differs:
		return errorAt(e, "it contradicts "+other+"; keep one of the two")
	case e.Translated:
	case e == o.Candidates[0] && e.Rank < winner.Rank && differs:
		return errorAt(e, "the weaker "+other+" wins, because of how its name is spelled; use "+winner.Param.Name+" in both places")
	case last != e && e.Origin.Line > 0:
		return warningAt(e, placeOf(last, e)+" sets it again, and only the last counts; keep one of the two")
	case winner.Forwarded && !sameSource && differs && e.Origin.Name != r.Sources.SystemFile(r.Catalog):
		return warningAt(e, "it has no effect under mpirun, which gives the job "+other+" as a variable")
	case sameSource && differs:
		return warningAt(e, "it has no effect, since "+other+" is the same parameter; keep one of the two")
	}
	return nil
}
