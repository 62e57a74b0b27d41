package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
)

// These rules judge the settings of PRRTE and PMIx.

// unknownToLauncher reports whether a setting of PRRTE or PMIx names none of their parameters.
func unknownToLauncher(r *rank.Result, e *source.Entry) bool {
	return r.Catalog.LauncherLacks(e.Launcher, e.Key) && !params.MatchesAny(r.Sources.Options.Allow, e.Key)
}

// unknownLauncherName finds a name that is the library's, is version 4's, or is nobody's.
func unknownLauncherName(r *rank.Result, e *source.Entry) []config.Problem {
	c, own := r.Catalog, r.Catalog.Launcher(e.Launcher)
	if c.Major < 5 && e.Launcher == params.PRRTEPrefix || own.Names[e.Key] != nil || params.MatchesAny(r.Sources.Options.Allow, e.Key) {
		return nil
	}
	var advice string
	switch n, moved := c.Find(e.Key), c.MovedTo(e.Key); {
	case n != nil && slices.Contains([]string{"btl", "coll", "mpi", "mtl", "osc", "pml"}, n.Param.Framework):
		advice = "; it is the library's, so set " + source.Prefix + e.Key
	case moved != "" && moved != e.Launcher+e.Key && params.HasSuccessor(e.Key, moved):
		advice = "; set " + printable.Cut(moved) + "=" + printable.ShellWord(params.MovedValue(moved, printable.Excerpt(e.Intended)))
	case isOversubscription(e.Key):
		advice = "; " + adviseOversubscription(r, e)
	case unknownToLauncher(r, e):
		advice = own.Hint(e.Key)
	default:
		return nil
	}
	owner := map[string]string{params.PRRTEPrefix: "PRRTE", params.PMIxPrefix: "PMIx"}[e.Launcher]
	message := config.ErrUnknown.Error() + " " + printable.Cut(e.Key) + ", which " + owner + " ignores" + advice
	return []config.Problem{problem.New(config.SeverityWarning, e.Key, e.Origin, message)}
}

// prrteBefore5 finds a setting of PRRTE where there is none. One that has an old name beside it is meant for both versions.
func prrteBefore5(r *rank.Result, e *source.Entry) []config.Problem {
	if r.Catalog.Major >= 5 || e.Launcher != params.PRRTEPrefix || r.Sources.Partial ||
		slices.ContainsFunc(r.Sources.Entries, func(old *source.Entry) bool { return frameworkOf(old.Key) == frameworkOf(e.Key) }) {
		return nil
	}
	return warningAt(e, "it has no effect, since only version 5 has PRRTE; this version takes the launcher's settings as "+source.Prefix+" names")
}

func frameworkOf(key string) string {
	framework, _, _ := strings.Cut(key, "_")
	return strings.Replace(framework, "orte", "prte", 1)
}

// wrongLauncherValue finds a value that is misread, or that names a component which the launcher lacks.
func wrongLauncherValue(r *rank.Result, e *source.Entry) []config.Problem {
	own := r.Catalog.Launcher(e.Launcher)
	if e != r.Sources.LauncherWinner(e.Launcher+e.Key) || r.Catalog.Major < 5 && e.Launcher == params.PRRTEPrefix {
		return nil
	}
	filter := own.ParseFilter(e.Key, e.Raw)
	switch meant, err := e.Param.Normalize(e.Intended); {
	case e.Param.Kind == params.Int && err == nil:
		if right, _ := e.Param.Read(meant); !e.Refused && right != e.Used && !strings.HasPrefix(e.Raw, "0") {
			return errorAt(e, "the launcher reads it as "+e.Used+"; write "+e.Spell(e.Key, meant))
		}
	case e.Param.Kind == params.Bool:
		if word := strings.ToLower(e.Raw); word == "yes" || word == "on" {
			return errorAt(e, "the launcher reads it as false; write "+e.Spell(e.Key, "1"))
		}
	case e.Raw != e.Intended && e.Name != nil && (e.Param.Kind == params.String || e.Param.Kind == params.Filter):
		return errorAt(e, "the launcher keeps "+strayText(e)+" as part of the value; write "+e.Spell(e.Key, e.Intended))
	case !filter.Exclude:
		for _, name := range filter.Names {
			if launcherLacksComponent(r, e, name) {
				return errorAt(e, "the launcher has no "+e.Key+" component "+printable.Quote(name)+
					", so mpirun complains of it, and fails where it needs one; it has "+strings.Join(launcherComponents(own, e.Key), ", "))
			}
		}
	}
	return nil
}

func launcherLacksComponent(r *rank.Result, e *source.Entry, name string) bool {
	own := r.Catalog.Launcher(e.Launcher)
	if e.Param.Kind == params.Filter && own.Components[e.Key] != nil {
		return !own.Has(e.Key, name) && !params.MatchesAny(r.Sources.Options.Allow, e.Key+"_"+name+"_")
	}
	// Many installations have no pmix_info, but prte_info gives the version of PMIx.
	return e.Launcher+e.Key == "PMIX_MCA_gds" && r.Catalog.PMIxMajor >= 5 && (name == "ds12" || name == "ds21")
}

func launcherComponents(own *params.Catalog, framework string) []string {
	if names := own.ComponentNames(framework); names != nil {
		return names
	}
	return []string{"hash"} // the one gds component that every PMIx has
}

func isOversubscription(key string) bool {
	return key == "rmaps_base_oversubscribe" || key == "rmaps_base_no_oversubscribe"
}

// oversubscriptionOf returns the modifier that stands for e, a switch of version 4, or "" if it is off.
func oversubscriptionOf(e *source.Entry) string {
	if on, _ := (&params.Param{Kind: params.Bool}).Read(e.Intended); on != "true" {
		return ""
	}
	return ":" + strings.ReplaceAll(strings.TrimPrefix(e.Key, "rmaps_base_"), "_", "")
}

// adviseOversubscription keeps the mapping that is set, since version 5 has one parameter for both.
func adviseOversubscription(r *rank.Result, e *source.Entry) string {
	if oversubscriptionOf(e) == "" {
		return "remove this setting"
	}
	var mapping string
	if set := cmp.Or(r.Sources.LauncherWinner(policyVariables[mpirun.Mapping]...), r.Outcomes[params.MappingPolicy].Winner); set != nil {
		mapping = params.MovedValue(params.MappingPolicy, printable.Excerpt(set.Intended))
	}
	if !strings.Contains(strings.ToLower(mapping), "oversubscribe") {
		mapping += oversubscriptionOf(e)
	}
	return "set " + params.MappingPolicy + "=" + printable.ShellWord(mapping)
}

// adviseMoved says how to set the variable to which e's name has moved.
func adviseMoved(r *rank.Result, e *source.Entry) string {
	value := params.MovedValue(e.MovedTo, printable.Excerpt(e.Intended))
	advice := "set " + printable.Cut(e.MovedTo) + "=" + printable.ShellWord(value)
	switch e.MovedTo {
	case params.MappingPolicy:
		for _, key := range []string{"rmaps_base_oversubscribe", "rmaps_base_no_oversubscribe"} {
			if other := r.Outcomes[key].Winner; other != nil && oversubscriptionOf(other) != "" {
				return adviseOversubscription(r, other)
			}
		}
	case params.BindingPolicy:
		if level := mpirun.ParsePolicy(value).Name; mpirun.IsAboveCore(level) && r.Outcomes[params.MappingPolicy].Winner == nil {
			return advice + " and " + params.MappingPolicy + "=" + level
		}
	case params.RankingPolicy:
		if words := mpirun.VocabularyOf(mpirun.Ranking, 5); !words.Accepts(words.Names, strings.ToLower(value)) {
			return "set " + params.RankingPolicy + " to one of " + strings.Join(words.Names, ", ")
		}
	}
	return advice
}

// setForBothVersions reports whether the launcher's own setting stands beside e, which is then meant for version 4.
func setForBothVersions(r *rank.Result, e *source.Entry) bool {
	if e.Syntax != source.Variable && e.Syntax != source.Flag || e.Translated {
		return false
	}
	if isOversubscription(e.Key) {
		mapping, set := launcherValue(r, policyVariables[mpirun.Mapping]...)
		return set && (!mpirun.Known(mapping) || strings.Contains(strings.ToLower(mapping), oversubscriptionOf(e)))
	}
	_, set := launcherValue(r, e.MovedTo)
	return set
}

// launcherValue returns the value of one of the launcher's variables. If none is known to be in force,
// it returns one that the script sets elsewhere, as in a branch for version 5.
func launcherValue(r *rank.Result, variables ...string) (value string, set bool) {
	if e := r.Sources.LauncherWinner(variables...); e != nil {
		return e.Raw, true
	}
	for _, variable := range variables {
		if value, set = r.Sources.LauncherInScript[variable]; set {
			break
		}
	}
	return value, set
}
