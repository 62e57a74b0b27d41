package lint

import (
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
)

// Unknown reports whether e names no parameter, not even one that the dump leaves out.
func Unknown(r *rank.Result, e *source.Entry) bool {
	if e.Launcher != "" {
		return unknownToLauncher(r, e)
	}
	return e.Name == nil && !r.Catalog.ValidUnlisted(e.Key) && !params.MatchesAny(r.Sources.Options.Allow, e.Key)
}

func unexportableName(r *rank.Result, e *source.Entry) []config.Problem {
	if e.Name != nil || !e.Translated || e.Dropped || e != r.Outcomes[e.Target()].Winner || rank.Exportable(e.Key) {
		return nil
	}
	return warningAt(e, "no name of Open MPI's has such characters, so it is not passed on")
}

func unknownName(r *rank.Result, e *source.Entry) []config.Problem {
	if !Unknown(r, e) || setForBothVersions(r, e) {
		return nil
	}
	var message string
	switch instead, removed := r.Catalog.Removed(e.Key); {
	case removed:
		if isOversubscription(e.Key) {
			instead = adviseOversubscription(r, e)
		}
		message = strings.TrimSuffix("version 5 removed "+printable.Cut(e.Key)+", and ignores it; "+instead, "; ")
	case e.MovedTo != "":
		message = "version 5 moved " + explainMove(r, e)
	default:
		message = config.ErrUnknown.Error() + " " + printable.Cut(e.Key) + ", which Open MPI ignores" + suggestName(r.Catalog, e)
	}
	return []config.Problem{problem.New(config.SeverityWarning, e.Key, e.Origin, message)}
}

func explainMove(r *rank.Result, e *source.Entry) string {
	key, variable := printable.Cut(e.Key), printable.Cut(e.MovedTo)
	_, exported := r.Exports[e.MovedTo]
	_, set := r.Sources.Environ[e.MovedTo]
	notPassed := key + " to " + variable + ", and it is not passed on"
	switch winner := r.Outcomes[e.Target()].Winner; {
	case !params.HasSuccessor(e.Key, variable):
		return "the launcher's settings to PRTE_MCA_, where " + key + " has no known successor; see prte_info --all"
	case !e.Translated:
		return key + " out of the library; " + adviseMoved(r, e)
	case exported:
		return key + " out of the library, so it is passed on, unchecked, as " + variable
	case set:
		return notPassed + ", since that is set already"
	case winner != e && winner != nil:
		return notPassed + ", since " + placeOf(winner, e) + " outranks it"
	}
	return notPassed
}

// suggestName returns the end of a message about an unknown name.
func suggestName(c *params.Catalog, e *source.Entry) string {
	plain, hadPrefix := source.CutPrefix(strings.NewReplacer("-", "_", ".", "_").Replace(e.Key))
	n, side := c.FindLoosely(plain)
	switch {
	case n == nil:
		return c.Hint(plain)
	case side == "exclude":
		return "; write " + e.Spell(n.Text, "^"+strings.TrimLeft(e.Intended, "^"))
	case hadPrefix:
		return ": " + source.Prefix + " belongs only once, before a variable; write " + renamed(e, n.Text, n.Param)
	case side == "" && plain == e.Key:
		return ": the letter case matters; write " + renamed(e, n.Text, n.Param)
	}
	return "; write " + renamed(e, n.Text, n.Param)
}

// renamed returns e's setting under one of p's names, with a value that p reads as it was meant.
func renamed(e *source.Entry, key string, p *params.Param) string {
	meant, err := p.Normalize(e.Intended)
	used, ok := p.Read(e.Intended)
	if right, _ := p.Read(meant); err == nil && (!ok || used != right) {
		return e.Spell(key, meant)
	}
	return e.Spell(key, e.Intended)
}

func constantName(_ *rank.Result, e *source.Entry) []config.Problem {
	if !e.SetsConstant() {
		return nil
	}
	return warningAt(e, "it is a constant, which no setting changes")
}

func deprecatedName(_ *rank.Result, e *source.Entry) []config.Problem {
	switch {
	case e.Name == nil || !e.Name.Deprecated || e.Ignored():
		return nil
	case e.Name.Text == params.OldParamFiles:
		return warningAt(e, "under this old name its files rank below the usual ones; write "+e.Spell(params.ParamFiles, e.Intended))
	case e.Name.Text == e.Param.Name:
		return warningAt(e, "the parameter is deprecated, and a later version may drop it")
	}
	return warningAt(e, "the name is deprecated; write "+renamed(e, e.Param.Name, e.Param))
}

func tooLateForFile(_ *rank.Result, e *source.Entry) []config.Problem {
	if !e.TooLate() || e.SetsConstant() || e.Dropped && !e.Translated {
		return nil
	}
	return warningAt(e, "it has no effect in a file, since Open MPI needs it before it reads one; set "+
		source.Prefix+e.Target()+"="+printable.ShellWord(printable.Excerpt(e.Intended)))
}
