// Package rank finds the value that each parameter gets, by repeating Open MPI's own lookup.
// It reads no file, and changes nothing that it is given.
package rank

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/source"
)

// Result is what Open MPI makes of a set of sources. Its methods are safe for concurrent use.
type Result struct {
	Catalog *params.Catalog
	Sources *source.Set
	// Outcomes is keyed by [source.Entry.Target].
	Outcomes map[string]Outcome
	// Exports holds the variables that carry the translated settings to Open MPI.
	Exports map[string]string
	// Variables is that of the Sources, with the Exports added.
	Variables source.Variables

	last       map[sourceKey]*source.Entry
	excludedBy map[[2]string]string // by framework and component
}

// Outcome is what becomes of one parameter, or of one name that the catalog lacks.
type Outcome struct {
	// Candidates are the entries that set it, from the one that should win to the weakest.
	Candidates []*source.Entry
	// Winner is the one that Open MPI takes, if any.
	Winner *source.Entry
	// ValueFrom gives the value. It is not the Winner if that is refused, and is nil for the default.
	ValueFrom *source.Entry
}

// A sourceKey is one key in one source.
type sourceKey struct {
	rank int
	key  string
}

// Resolve ranks the entries of each parameter.
func Resolve(c *params.Catalog, sources *source.Set) *Result {
	r := &Result{
		Catalog: c, Sources: sources, Outcomes: map[string]Outcome{}, Exports: map[string]string{},
		Variables: maps.Clone(sources.Variables), last: map[sourceKey]*source.Entry{}, excludedBy: map[[2]string]string{},
	}
	for _, e := range sources.Entries {
		if e.Competes() {
			r.last[sourceKey{e.Rank, e.Key}] = e
		}
	}
	files := tablesOf(sources.Entries)
	for target, candidates := range candidatesOf(sources) {
		e, variables := export(candidates, sources.Environ)
		for _, variable := range variables {
			r.Exports[variable] = params.MovedValue(variable, e.Raw)
			r.Variables[strings.TrimPrefix(variable, source.Prefix)] = e
		}
		r.Outcomes[target] = lookUp(candidates, r.Variables, files)
	}
	for framework := range c.Components {
		r.applyLists(framework)
	}
	return r
}

// candidatesOf groups the entries by target, strongest first. Within one source the last is the strongest.
func candidatesOf(sources *source.Set) map[string][]*source.Entry {
	groups := map[string][]*source.Entry{}
	if sources.FileList != nil {
		groups[params.ParamFiles] = []*source.Entry{sources.FileList}
	}
	for _, e := range slices.Backward(sources.Entries) {
		if e.Competes() {
			groups[e.Target()] = append(groups[e.Target()], e)
		}
	}
	// Within one source, a list to include wins over a list to exclude.
	sideOrder := map[string]int{"exclude": 1}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *source.Entry) int {
			return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(sideOrder[a.Side], sideOrder[b.Side]))
		})
	}
	return groups
}

// A table is the settings of some files by key, as Open MPI keeps them.
type table map[string]slot

type slot struct {
	entry *source.Entry
	// order decides between a name with and without its project: the lower wins.
	order int
}

type fileTables struct{ override, listed, oldListed table }

// tablesOf adds each file over the weaker ones. A key keeps the order of its first appearance.
func tablesOf(entries []*source.Entry) fileTables {
	files := fileTables{table{}, table{}, table{}}
	for _, e := range slices.SortedStableFunc(slices.Values(entries), func(a, b *source.Entry) int { return b.Rank - a.Rank }) {
		t := files.listed
		switch {
		case e.Dropped || e.Translated || e.Rank == source.RankFlags || e.Rank == source.RankVariables:
			continue
		case e.Rank == source.RankOverride:
			t = files.override
		case e.InOldList:
			t = files.oldListed
		}
		s, known := t[e.Key]
		if !known {
			s.order = len(t)
		}
		t[e.Key] = slot{e, s.order}
	}
	return files
}

func (t table) find(n *params.Name) *source.Entry {
	short, long := t[n.Text], t[n.Project+"_"+n.Text]
	if short.entry == nil || long.entry != nil && long.order < short.order {
		return long.entry
	}
	return short.entry
}

// lookUp repeats Open MPI's lookup, which runs once for each of a parameter's names. So a later
// name wins, whatever its source.
func lookUp(candidates []*source.Entry, variables source.Variables, files fileTables) Outcome {
	first := candidates[0]
	if first.Name == nil {
		return Outcome{candidates, first, first}
	}
	o := Outcome{Candidates: candidates}
	take := func(e *source.Entry) {
		if e == nil || e.Ignored() {
			return
		}
		o.Winner = e
		if !e.Refused {
			o.ValueFrom = e
		}
	}
	for i, n := range first.Param.Names {
		realName := i == 0
		take(files.override.find(n))
		if realName && o.ValueFrom != nil {
			return o
		}
		take(cmp.Or(variables.Find(n.Project, n.Text), files.listed.find(n), files.oldListed.find(n)))
		// A parameter that fails to register gets no synonyms.
		if realName && o.Winner != nil && o.ValueFrom == nil {
			break
		}
	}
	if first.Dropped {
		o.Winner = first
	}
	return o
}

// applyLists records which list keeps each of a framework's components out.
func (r *Result) applyLists(framework string) {
	filter := r.Catalog.ParseFilter(framework, r.Value(framework))
	var included, excluded []string
	if framework == "btl" { // these two lists apply later, and know no aliases
		included, excluded = params.SplitList(r.Value("btl_base_include")), params.SplitList(r.Value("btl_base_exclude"))
	}
	for _, component := range r.Catalog.ComponentNames(framework) {
		switch key := [2]string{framework, component}; {
		case !filter.Allows(component):
			r.excludedBy[key] = framework
		case len(included) > 0 && !slices.Contains(included, component):
			r.excludedBy[key] = "btl_base_include"
		case len(included) == 0 && slices.Contains(excluded, component):
			r.excludedBy[key] = "btl_base_exclude"
		}
	}
}

// ExcludedBy returns the name of the list that keeps a component out, or "".
func (r *Result) ExcludedBy(framework, component string) string {
	return r.excludedBy[[2]string{framework, component}]
}

// Usable reports whether no list keeps a component out. It is also true of a name that is no component.
func (r *Result) Usable(framework, component string) bool {
	return r.ExcludedBy(framework, component) == ""
}

// Priority returns a component's priority, if it has a parameter for that.
func (r *Result) Priority(framework, component string) (priority int, known bool) {
	priority, err := strconv.Atoi(r.Value(framework + "_" + component + "_priority"))
	return priority, err == nil
}

// LastInSource returns the last entry of e's source that has e's key, which may be e.
func (r *Result) LastInSource(e *source.Entry) *source.Entry { return r.last[sourceKey{e.Rank, e.Key}] }

// Winner returns the entry that decides the named parameter, or nil.
func (r *Result) Winner(name string) *source.Entry {
	if n := r.Catalog.Names[name]; n != nil {
		return r.Outcomes[n.Param.Name].Winner
	}
	return nil
}

// Value returns the named parameter's value, or "" if the catalog lacks it.
func (r *Result) Value(name string) (value string) {
	if n := r.Catalog.Names[name]; n != nil {
		value, _ = r.ValueAndOrigin(n.Param)
	}
	return value
}

// ValueAndOrigin returns the value that a parameter gets, and the place that ompi_info names for it.
func (r *Result) ValueAndOrigin(p *params.Param) (string, config.Origin) {
	value, known := r.Default(p)
	at := config.Origin{Kind: config.KindDefault}
	// The dump's value also stands if it came from a file that only another machine has.
	if !known || slices.ContainsFunc(r.Sources.Files, func(f config.FileStatus) bool { return !f.Found && f.Path == p.DumpSource.Name }) {
		value, at = p.DumpValue, p.DumpSource
	}
	o := r.Outcomes[p.Name]
	if o.Winner != nil {
		at = o.Winner.Origin
	}
	if o.ValueFrom != nil {
		value = r.ValueOf(o.ValueFrom)
	}
	return value, at
}

// ValueOf returns the value that e gives, or would give if it won.
func (r *Result) ValueOf(e *source.Entry) string {
	if !e.Refused && e.Name != nil && e.Param.Kind == params.String {
		return params.ExpandHome(e.Used, r.Sources.Environ["HOME"])
	}
	return e.Used
}

// Default is [params.Param.Default], but knows the one default that depends on the environment.
func (r *Result) Default(p *params.Param) (value string, known bool) {
	if p.Name == params.ParamFiles {
		return r.Sources.DefaultFileList(r.Catalog), true
	}
	return p.Default()
}
