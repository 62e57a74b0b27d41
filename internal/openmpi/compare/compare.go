// Package compare finds how two installations of Open MPI differ, from their dumps.
package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
)

// Result is all that differs between an old and a new installation. Each list is sorted by name, and none is nil.
type Result struct {
	// Settings are the parameters that a file or a variable sets in at least one of the two.
	Settings []Difference `json:"settings"`
	// Components are named framework/component.
	Components OnlyIn       `json:"components"`
	Build      []Difference `json:"build"`
	// Configure holds arguments of the configure script.
	Configure OnlyIn `json:"configure"`
	// Defaults are the parameters that both have, and that nothing sets.
	Defaults []Difference `json:"defaults"`
	// Parameters are those that only one has, and that nothing sets.
	Parameters OnlyIn `json:"parameters"`
}

// Difference is one name with its two values. A side that lacks the name is nil.
type Difference struct {
	Name string `json:"name"`
	Old  *Value `json:"old"`
	New  *Value `json:"new"`
}

// Value is what one installation has for a name.
type Value struct {
	Text string `json:"value"`
	// Source is "default", FILE:LINE, or "set" where the dump names no file. It is empty for a fact of the build.
	Source string `json:"source,omitempty"`
}

// OnlyIn holds the names that just one side has.
type OnlyIn struct {
	Old []string `json:"only_old"`
	New []string `json:"only_new"`
}

// Catalogs compares two installations. It leaves out what differs only because of where or when they were built.
func Catalogs(before, after *params.Catalog) Result {
	r := Result{
		Settings: []Difference{}, Defaults: []Difference{}, Parameters: onlyIn(nil, nil),
		Components: onlyIn(componentsMissingFrom(after, before), componentsMissingFrom(before, after)),
		Build:      compareBuilds(before, after),
		Configure:  onlyIn(featureArguments(before), featureArguments(after)),
	}
	for _, pair := range pairParams(before, after) {
		d := Difference{pair.name, valueOf(pair.before), valueOf(pair.after)}
		switch {
		case params.IsConstant(d.Name) && !strings.HasPrefix(d.Name, "opal_built_with_"):
		case d.Old != nil && d.New != nil && relocated(before, d.Old.Text) == relocated(after, d.New.Text):
		case isSet(pair.before) || isSet(pair.after):
			r.Settings = append(r.Settings, d)
		case d.New == nil:
			r.Parameters.Old = append(r.Parameters.Old, d.Name)
		case d.Old == nil:
			r.Parameters.New = append(r.Parameters.New, d.Name)
		case !slices.Contains(personalDefaults, d.Name):
			r.Defaults = append(r.Defaults, d)
		}
	}
	return r
}

// personalDefaults hold the home or the working folder of whoever made the dump.
var personalDefaults = []string{params.ParamFiles, params.SearchPath, "mca_base_component_path", "sstore_base_global_snapshot_dir"}

type paramPair struct {
	name          string
	before, after *params.Param
}

// pairParams matches parameters by any of their names, since version 5 keeps old names as synonyms.
func pairParams(before, after *params.Catalog) (pairs []paramPair) {
	paired := map[*params.Param]bool{}
	for _, p := range after.Params {
		pair := paramPair{name: p.Name, after: p}
		if i := slices.IndexFunc(p.Names, func(n *params.Name) bool { return before.Names[n.Text] != nil }); i >= 0 {
			pair.before = before.Names[p.Names[i].Text].Param
			paired[pair.before] = true
		}
		pairs = append(pairs, pair)
	}
	for _, p := range before.Params {
		if !paired[p] {
			pairs = append(pairs, paramPair{name: p.Name, before: p})
		}
	}
	slices.SortFunc(pairs, func(a, b paramPair) int { return strings.Compare(a.name, b.name) })
	return pairs
}

func isSet(p *params.Param) bool { return p != nil && p.DumpSource.Kind != config.KindDefault }

func valueOf(p *params.Param) *Value {
	switch {
	case p == nil:
		return nil
	case !isSet(p):
		return &Value{p.DumpValue, "default"}
	case p.DumpSource.Name == "":
		return &Value{p.DumpValue, "set"}
	}
	return &Value{p.DumpValue, config.Origin{Kind: config.KindFile, Name: p.DumpSource.Name, Line: p.DumpSource.Line}.String()}
}

// relocated takes the installation's own folder out of a value.
func relocated(c *params.Catalog, value string) string {
	if prefix := c.Build["path:prefix"]; prefix != "" {
		return strings.ReplaceAll(value, prefix+"/", "${prefix}/")
	}
	return value
}

// componentsMissingFrom returns the components of other that c lacks.
func componentsMissingFrom(c, other *params.Catalog) (names []string) {
	for framework := range other.Components {
		// Version 5 has such a framework in its launcher, which its dump does not describe.
		if c.MovedTo(framework) != "" {
			continue
		}
		for _, name := range other.ComponentNames(framework) {
			renamed := c.Has(framework, "vader") && other.Unalias(framework, "vader") == name
			if !renamed && !c.Has(framework, c.Unalias(framework, name)) {
				names = append(names, framework+"/"+name)
			}
		}
	}
	return names
}

// buildFacts are patterns of the names in [params.Catalog.Build] that can change how a program runs.
var buildFacts = strings.Fields(`ompi:version:full path:prefix config:arch compiler:c:familyname compiler:c:version
	compiler:fortran:command compiler:fortran:sizeof:integer bindings:cxx bindings:java bindings:mpif.h bindings:use_mpi
	bindings:use_mpi_f08 option:threads option:debug option:mem-* option:mpi-param-check option:dlopen options:*`)

func compareBuilds(before, after *params.Catalog) []Difference {
	differences := []Difference{}
	for _, name := range slices.Sorted(maps.Keys(before.Build)) {
		// A fact that only one version states is no difference between the builds.
		value, stated := after.Build[name]
		if stated && value != before.Build[name] && params.MatchesAny(buildFacts, name) {
			differences = append(differences, Difference{name, &Value{Text: before.Build[name]}, &Value{Text: value}})
		}
	}
	return differences
}

// featureArguments returns the arguments of configure that turn a feature or a library on or off.
func featureArguments(c *params.Catalog) (arguments []string) {
	for _, argument := range params.ConfigureArguments(c.Build[params.ConfigureLine]) {
		flag, _, _ := strings.Cut(argument, "=")
		if params.MatchesAny([]string{"--with-*", "--without-*", "--enable-*", "--disable-*"}, flag) {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}

func onlyIn(before, after []string) OnlyIn {
	return OnlyIn{Old: without(before, after), New: without(after, before)}
}

func without(names, unwanted []string) []string {
	kept := map[string]bool{}
	for _, name := range names {
		kept[name] = true
	}
	for _, name := range unwanted {
		delete(kept, name)
	}
	return append([]string{}, slices.Sorted(maps.Keys(kept))...)
}
