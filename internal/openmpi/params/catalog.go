// Package params describes one installation of Open MPI: its parameters and components, and how
// it reads a value. It learns them from the output of ompi_info, which is called a dump.
package params

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/suggest"
)

// Catalog is the parameters and components of one installation. The zero value has none.
// Once its dumps are read it is safe for concurrent use.
type Catalog struct {
	Major                  int // of Open MPI's version
	SysconfDir, PkgDataDir string
	Params                 []*Param               // sorted by name
	Names                  map[string]*Name       // real names and synonyms, without a project in front
	Components             map[string][]Component // by framework, in build order

	// NoUserFile says that it was built not to read the file in the user's home.
	NoUserFile bool
	// Build holds what the dump says of the version, the paths, the compilers and the options, by names such as option:threads.
	Build map[string]string

	// PMIxMajor is the version of PMIx that prte_info names, or 0.
	PMIxMajor int

	launchers   map[string]*Catalog // by prefix
	capitalised map[string]*Name    // the few names with capitals, in lower case
	suggestions func() *suggest.Index
}

// Kind is a way in which Open MPI reads a value. Its text is the type in [config.Info].
type Kind string

// The kinds of parameter.
const (
	Int       Kind = "int"
	Unsigned  Kind = "unsigned"
	Size      Kind = "size"
	Float     Kind = "float"
	Bool      Kind = "bool"
	AutoBool  Kind = "auto-bool"
	Enum      Kind = "enum"
	Flags     Kind = "flags"
	Verbosity Kind = "verbosity"
	String    Kind = "string"
	Filter    Kind = "filter" // a framework's list of components
)

// Param is one of Open MPI's parameters.
type Param struct {
	Name      string
	Framework string
	Component string // "base" for the framework's own
	Kind      Kind
	Help      string
	Level     int
	Choices   []Choice
	Names     []*Name // the real one, then the synonyms in the order of their registration

	DumpValue  string
	DumpSource config.Origin

	ctype string // as the dump has it
}

// Choice is a named value of a parameter.
type Choice struct {
	Number int64
	Name   string
}

// Name is the real name of a parameter, or a synonym.
type Name struct {
	Text       string
	Project    string // the layer of Open MPI, such as opal, which may be put in front of Text
	Deprecated bool
	Param      *Param
}

// Component is a component as it was built.
type Component struct{ Name, Version string }

// Known is false for the stand-in that [Catalog.ParamFor] makes up.
func (p *Param) Known() bool { return p.ctype != "" }

// Default returns the built-in value, which a dump shows only if nothing set another.
func (p *Param) Default() (value string, known bool) {
	if p.DumpSource.Kind == config.KindDefault {
		return p.DumpValue, true
	}
	return "", p.Kind == Filter
}

// Find returns the name that Open MPI takes key for, or nil.
func (c *Catalog) Find(key string) *Name {
	if n := c.Names[key]; n != nil {
		return n
	}
	project, rest, _ := strings.Cut(key, "_")
	if n := c.Names[rest]; n != nil && n.Project == project {
		return n
	}
	return nil
}

// FindLoosely finds a name by package config's rules: in any letter case, and a framework's
// list also by a name that ends in its side, "include" or "exclude".
func (c *Catalog) FindLoosely(key string) (n *Name, side string) {
	lower := strings.ToLower(key)
	if n := cmp.Or(c.Find(key), c.Find(lower), c.capitalised[lower]); n != nil {
		return n, ""
	}
	for _, side := range []string{"include", "exclude"} {
		stem, ok := strings.CutSuffix(lower, "_"+side)
		if n := c.Names[strings.TrimSuffix(stem, "_base")]; ok && n != nil && n.Param.Kind == Filter {
			return n, side
		}
	}
	return nil, ""
}

// FindAbsentList is FindLoosely for the list of a framework that ompi_info leaves out.
func (c *Catalog) FindAbsentList(key string) (framework, side string) {
	framework, side, _ = strings.Cut(strings.ToLower(key), "_")
	side = strings.TrimPrefix(side, "base_")
	absent := c.Find(key) == nil && c.Names[framework] == nil && (projectOf(framework) == "oshmem" || c.MovedTo(framework) != "")
	if absent && (side == "include" || side == "exclude") {
		return framework, side
	}
	return "", ""
}

// ParamFor returns the parameter that says how key's value is read. For a key that the catalog
// lacks, that is a stand-in of the kind String.
func (c *Catalog) ParamFor(key string) *Param {
	if n := c.Find(key); n != nil {
		return n.Param
	}
	// A job registers these again for each network interface.
	for _, stem := range []string{"btl_tcp_bandwidth", "btl_tcp_latency"} {
		if n := c.Names[stem]; n != nil && strings.HasPrefix(key, stem+"_") {
			return n.Param
		}
	}
	return &Param{Name: key, Kind: String}
}

// Has reports whether a framework has a component.
func (c *Catalog) Has(framework, component string) bool {
	return slices.ContainsFunc(c.Components[framework], func(built Component) bool { return built.Name == component })
}

// ComponentNames returns a new slice of a framework's components.
func (c *Catalog) ComponentNames(framework string) []string {
	var names []string
	for _, built := range c.Components[framework] {
		names = append(names, built.Name)
	}
	return names
}

// Unalias returns the component that a word of a framework's list stands for.
func (c *Catalog) Unalias(framework, word string) string {
	if framework == "btl" && word == "vader" && !c.Has(framework, word) && c.Has(framework, "sm") {
		return "sm"
	}
	return word
}

// ParseFilter splits a framework's list as Open MPI does, and resolves aliases.
func (c *Catalog) ParseFilter(framework, list string) config.Filter {
	carets, names := CutCarets(list)
	filter := config.Filter{Names: SplitList(names), Exclude: carets != ""}
	for i, word := range filter.Names {
		filter.Names[i] = c.Unalias(framework, word)
	}
	return filter
}

// CutCarets splits a list of components after the ^ signs that make it one to exclude.
func CutCarets(list string) (carets, names string) {
	names = strings.TrimLeft(list, "^")
	return list[:len(list)-len(names)], names
}
