package openmpi

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/lint"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/printable"
)

// Report is what Open MPI makes of its settings. Its methods do not block, and are safe for
// concurrent use.
type Report struct {
	// Problems holds the errors and then the warnings, each in the order of their places.
	Problems []config.Problem
	// Checked counts the settings that the sources give, and Unknown those that name no parameter.
	Checked, Unknown int

	ranked  *rank.Result
	oneFile bool
}

func newReport(ranked *rank.Result) *Report {
	entries := slices.Concat(ranked.Sources.Entries, ranked.Sources.Launcher)
	r := &Report{Problems: lint.Check(ranked), Checked: len(entries), ranked: ranked}
	for _, e := range entries {
		if lint.Unknown(ranked, e) {
			r.Unknown++
		}
	}
	return r
}

// Settings returns every parameter, sorted by name, with the value that Open MPI will use.
//
// If Open MPI refuses the winning value, Source still names its place, as ompi_info does. A
// Source of the kind "dump" marks a value that nothing here sets, but something did when the
// dump was made, so that the default is not known.
func (r *Report) Settings() []config.Setting {
	settings := make([]config.Setting, len(r.ranked.Catalog.Params))
	for i, p := range r.ranked.Catalog.Params {
		settings[i] = r.setting(p)
	}
	return settings
}

// Lookup finds a setting by any of its names, in any letter case, with dots or underscores.
// Its error wraps [config.ErrUnknown] and suggests the nearest name.
func (r *Report) Lookup(name string) (config.Setting, error) {
	c, key := r.ranked.Catalog, strings.ReplaceAll(name, ".", "_")
	if n, _ := c.FindLoosely(key); n != nil {
		return r.setting(n.Param), nil
	}
	hint := c.Hint(key)
	if instead, gone := c.Removed(key); gone {
		hint = strings.TrimSuffix(": version 5 removed it; "+instead, "; ")
	} else if variable := c.MovedTo(key); variable != "" && params.HasSuccessor(key, variable) {
		hint = ": version 5 moved it to " + printable.Escape(printable.Cut(variable))
	}
	return config.Setting{}, fmt.Errorf("%w %s%s", config.ErrUnknown, printable.Quote(name), hint)
}

// Files returns the files that the load looked for, strongest first.
func (r *Report) Files() []config.FileStatus { return slices.Clone(r.ranked.Sources.Files) }

func (r *Report) setting(p *params.Param) config.Setting {
	s := config.Setting{Shadowed: []config.Candidate{}, Info: config.Info{
		Name: p.Name, Type: string(p.Kind), Help: p.Help, Accepts: p.Accepts(), Level: p.Level, Applies: config.AppliesAtRestart,
	}}
	s.ReadOnly = params.IsConstant(p.Name) || r.oneFile && params.ReadBeforeFiles(p.Name)
	value, known := r.ranked.Default(p)
	s.Default, s.DefaultUnknown = value, !known
	for _, c := range p.Choices {
		s.Choices = append(s.Choices, config.Choice{Name: c.Name, Number: strconv.FormatInt(c.Number, 10)})
	}
	if p.Kind == params.Filter {
		for _, component := range r.ranked.Catalog.ComponentNames(p.Name) {
			s.Choices = append(s.Choices, config.Choice{Name: component})
		}
	}
	for _, n := range p.Names[1:] {
		if n.Deprecated {
			s.Deprecated = append(s.Deprecated, n.Text)
		} else {
			s.Synonyms = append(s.Synonyms, n.Text)
		}
	}
	s.Value, s.Source = r.ranked.ValueAndOrigin(p)
	outcome := r.ranked.Outcomes[p.Name]
	for _, e := range outcome.Candidates {
		if e != outcome.Winner {
			s.Shadowed = append(s.Shadowed, config.Candidate{Value: r.ranked.ValueOf(e), Source: e.Origin})
		}
	}
	return s
}

// Component is one of an installation's components.
type Component struct {
	Framework, Name, Version string
	Aliases                  []string
	// Priority is 0 for a component that has no parameter for it.
	Priority int
	// ExcludedBy names the parameter whose list keeps the component out, if any does.
	ExcludedBy string
}

// Components returns the components by framework, each framework's in the order of the dump.
func (r *Report) Components() (all []Component) {
	catalog := r.ranked.Catalog
	for _, framework := range slices.Sorted(maps.Keys(catalog.Components)) {
		for _, built := range catalog.Components[framework] {
			c := Component{Framework: framework, Name: built.Name, Version: built.Version, ExcludedBy: r.ranked.ExcludedBy(framework, built.Name)}
			c.Priority, _ = r.ranked.Priority(framework, built.Name)
			if built.Name != "vader" && catalog.Unalias(framework, "vader") == built.Name {
				c.Aliases = []string{"vader"}
			}
			all = append(all, c)
		}
	}
	return all
}
