package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
)

// This file judges a framework's list of components.

// diagnoseFilter adds to d what is fatal or misread in the list.
func diagnoseFilter(r *rank.Result, e *source.Entry, d Diagnosis) Diagnosis {
	c, framework := r.Catalog, e.Param.Name
	filter := c.ParseFilter(framework, e.Raw)
	switch missing := missingComponents(r, framework, filter.Names); {
	case strings.Contains(strings.TrimLeft(e.Raw, "^"), "^"):
		if !d.HasMeant {
			repaired, _, _ := strings.Cut(e.Intended, "^")
			if filter.Exclude {
				repaired = "^" + strings.ReplaceAll(e.Intended, "^", "")
			}
			meant, err := e.Param.Normalize(repaired)
			d = Diagnosis{Meant: meant, HasMeant: err == nil, advice: advise(e.Param, err)}
		}
		d.Unusable = true
		return d.asError("a ^ is legal only at the very start, where it covers the whole list, so Open MPI stops")
	case e.Raw != "" && len(filter.Names) == 0:
		return d.asError("the list names nothing, and ompi_info crashes on it")
	case len(missing) > 0 && !filter.Exclude:
		outcome := "this installation has no " + framework + " component " + printable.Quote(missing[0])
		if _, removed := c.Removed(framework + "_" + missing[0]); removed {
			outcome += " (version 5 removed it)"
		}
		d.Meant, d.HasMeant = repairList(c, framework, d.Meant)
		d.Unusable, d.advice = true, "write a list of those that it has: "+componentList(c, framework)
		return d.asError(outcome + ", so Open MPI stops when it opens " + framework)
	case d.HasMeant && filter.Exclude:
		if kept := onlyAllowedBy(c, framework, filter, c.ParseFilter(framework, withCommas(d.Meant))); len(kept) > 0 {
			return d.withMeant(withCommas(d.Meant)).asError("Open MPI matches what stands between commas exactly, " +
				"with any blanks, comment and letter case, so it still uses " + strings.Join(kept, ", "))
		}
	}
	return d
}

// missingComponents returns the names that are no component here, and that the site has not allowed.
func missingComponents(r *rank.Result, framework string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(word string) bool {
		allow, name := r.Sources.Options.Allow, framework+"_"+word
		return r.Catalog.Has(framework, word) || params.MatchesAny(allow, name+"_") || params.MatchesAny(allow, name)
	})
}

// onlyAllowedBy returns the components that filter lets through and other does not.
func onlyAllowedBy(c *params.Catalog, framework string, filter, other config.Filter) []string {
	return slices.DeleteFunc(c.ComponentNames(framework), func(name string) bool { return other.Allows(name) || !filter.Allows(name) })
}

func componentList(c *params.Catalog, framework string) string {
	return cmp.Or(strings.Join(c.ComponentNames(framework), ", "), "none")
}

// repairList replaces each unknown name of a list with the nearest component, or drops it.
func repairList(c *params.Catalog, framework, list string) (string, bool) {
	const maxNames = 32 // bounds the work spent on suggestions
	// Other programs negate with these.
	if names := strings.TrimLeft(list, "!~-"); names != list {
		list = "^" + names
	}
	carets, names := params.CutCarets(list)
	words := params.SplitList(withCommas(names))
	if len(words) > maxNames {
		return "", false
	}
	var kept []string
	for _, word := range words {
		if !c.Has(framework, c.Unalias(framework, word)) {
			word = c.NearestComponent(framework, word)
		}
		if word != "" && !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return carets + strings.Join(kept, ","), len(kept) > 0
}

// excludeLists returns the winning lists that exclude components or are empty.
func excludeLists(r *rank.Result) (lists []*source.Entry) {
	for _, p := range r.Catalog.Params {
		// In a job, the list of pmix is mpirun's.
		if p.Kind != params.Filter || p.Name == "pmix" && r.Sources.InJob() {
			continue
		}
		if e := validWinner(r, p.Name); e != nil && (e.Raw == "" || e.Raw[0] == '^') {
			lists = append(lists, e)
		}
	}
	return lists
}

func unknownExclusion(r *rank.Result) (problems []config.Problem) {
	for _, e := range excludeLists(r) {
		c, framework := r.Catalog, e.Param.Name
		filter := c.ParseFilter(framework, e.Raw)
		// A list that is meant for several builds rightly keeps out what only some of them have.
		missing := slices.DeleteFunc(missingComponents(r, framework, filter.Names), params.IsOptional)
		if len(missing) == 0 {
			continue
		}
		var shown []string
		for _, name := range missing[:min(len(missing), 5)] {
			shown = append(shown, printable.Quote(name))
		}
		message := "this installation has no " + framework + " component " + strings.Join(shown, " or ") + " to exclude"
		if near := c.NearestComponent(framework, strings.TrimSpace(missing[0])); near != "" && filter.Allows(c.Unalias(framework, near)) {
			message += ", so " + near + " stays; did you mean that?"
		}
		problems = append(problems, warningAt(e, message)...)
	}
	return problems
}

func replacedExclusions(r *rank.Result) (problems []config.Problem) {
	for _, e := range excludeLists(r) {
		c, framework := r.Catalog, e.Param.Name
		candidates := r.Outcomes[framework].Candidates
		i := slices.IndexFunc(candidates, func(weaker *source.Entry) bool { return weaker.Rank > e.Rank && strings.HasPrefix(weaker.Raw, "^") })
		if i < 0 || e.Rank == source.RankOverride {
			continue
		}
		filter := c.ParseFilter(framework, e.Raw)
		if back := onlyAllowedBy(c, framework, filter, c.ParseFilter(framework, candidates[i].Raw)); len(back) > 0 {
			problems = append(problems, warningAt(e, "it replaces the whole list of "+candidates[i].Origin.String()+", and so brings back "+
				strings.Join(back, ", ")+"; to keep that out, write "+e.Spell(e.Key, "^"+strings.Join(append(filter.Names, back...), ",")))...)
		}
	}
	return problems
}

func inexactTransportList(r *rank.Result) (problems []config.Problem) {
	for _, name := range []string{"btl_base_include", "btl_base_exclude"} {
		e := validWinner(r, name)
		if e == nil {
			continue
		}
		if missing := missingComponents(r, "btl", params.SplitList(e.Raw)); len(missing) > 0 {
			problems = append(problems, warningAt(e, "this list takes only exact names, and Open MPI ignores "+printable.Quote(missing[0])+
				"; it has "+componentList(r.Catalog, "btl"))...)
		}
	}
	return problems
}

func bothTransportLists(r *rank.Result) []config.Problem {
	if e := validWinner(r, "btl_base_exclude"); e != nil && e.Raw != "" && r.Value("btl_base_include") != "" {
		return warningAt(e, "it has no effect beside btl_base_include")
	}
	return nil
}
