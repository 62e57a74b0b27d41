package openmpi

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
)

// Report is what Open MPI makes of its settings. Its methods do not block, and are safe for
// concurrent use.
type Report struct {
	// Problems holds the errors and then the warnings, each in the order of their places.
	Problems []config.Problem
	// Checked counts the settings that the sources give, and Unknown those that name no parameter.
	Checked, Unknown int

	load *load
}

// Settings returns every parameter, sorted by name, with the value that Open MPI will use.
//
// If Open MPI refuses the winning value, Source still names its place, as ompi_info does. A
// Source of the kind "dump" marks a value that nothing here sets, but something did when the
// dump was made, so that the default is not known.
func (r *Report) Settings() []config.Setting {
	settings := make([]config.Setting, len(r.load.params))
	for i, p := range r.load.params {
		settings[i] = r.load.setting(p)
	}
	return settings
}

// Lookup finds a setting by any of its names, in any letter case, with dots or underscores.
// Its error wraps [config.ErrUnknown] and suggests the nearest name.
func (r *Report) Lookup(name string) (config.Setting, error) {
	key := strings.ReplaceAll(name, ".", "_")
	if n, _ := r.load.findLoosely(key); n != nil {
		return r.load.setting(n.param), nil
	}
	hint := r.load.hint(key)
	if instead, gone := r.load.removal(key); gone {
		hint = strings.TrimSuffix(": version 5 removed it; "+instead, "; ")
	} else if variable := r.load.movedTo(key); variable != "" && survives(key, variable) {
		hint = ": version 5 moved it to " + printable.Escape(printable.Cut(variable))
	}
	return config.Setting{}, fmt.Errorf("%w %s%s", config.ErrUnknown, printable.Quote(name), hint)
}

// Files returns the files that the load looked for, strongest first.
func (r *Report) Files() []config.FileStatus { return slices.Clone(r.load.files) }

func (l *load) setting(p *param) config.Setting {
	s := config.Setting{Shadowed: []config.Candidate{}, Info: config.Info{
		Name: p.name, Type: string(p.kind), Help: p.help, Accepts: p.accepts(), Level: p.level, Applies: config.AppliesAtRestart,
	}}
	s.ReadOnly = matchesAny(constants, p.name) || l.alone && slices.Contains(readFirst, p.name)
	var known bool
	s.Default, known = l.defaultOf(p)
	s.DefaultUnknown = !known
	for _, c := range p.choices {
		s.Choices = append(s.Choices, config.Choice{Name: c.name, Number: strconv.FormatInt(c.number, 10)})
	}
	if p.kind == kindFilter {
		for _, component := range l.componentNames(p.name) {
			s.Choices = append(s.Choices, config.Choice{Name: component})
		}
	}
	for _, n := range p.names[1:] {
		if n.deprecated {
			s.Deprecated = append(s.Deprecated, n.text)
		} else {
			s.Synonyms = append(s.Synonyms, n.text)
		}
	}
	s.Value, s.Source = l.valueOf(p)
	if o := l.outcomes[p.name]; o != nil {
		for _, e := range o.entries {
			if e != o.winner {
				s.Shadowed = append(s.Shadowed, config.Candidate{Value: l.used(e), Source: e.origin})
			}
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
func (r *Report) Components() []Component {
	l := r.load
	var all []Component
	for _, framework := range slices.Sorted(maps.Keys(l.components)) {
		for _, u := range l.components[framework] {
			c := Component{Framework: framework, Name: u.name, Version: u.version, ExcludedBy: l.barrier(framework, u.name)}
			c.Priority, _ = l.priority(framework, u.name)
			if u.name != "vader" && l.unalias(framework, "vader") == u.name {
				c.Aliases = []string{"vader"}
			}
			all = append(all, c)
		}
	}
	return all
}
