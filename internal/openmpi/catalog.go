// Package openmpi tells what an installed Open MPI will make of its settings: which value
// each parameter gets, and which settings it misreads, refuses or ignores.
//
// It works from the output of ompi_info --all --parsable, of version 4.1 or 5, and runs nothing.
//
//	var catalog openmpi.Catalog
//	err := catalog.ReadDump(dump)
//	report := catalog.Load(ctx, openmpi.Options{})
package openmpi

import (
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/suggest"
)

// Catalog is the parameters and components of one installation. The zero value has none.
// Once its dumps are read it is safe for concurrent use. The methods that read files block while
// they do, for at most a few seconds on one that is still being written, and change nothing.
type Catalog struct {
	major      int // of Open MPI's version
	sysconfdir string
	pkgdatadir string

	params      []*param         // by name
	names       map[string]*name // real names and synonyms, without a project in front
	capitalised map[string]*name // the few of them with capitals, in lower case
	suggestions func() *suggest.Index
	components  map[string][]unit // by framework, in build order
}

// A kind is a way in which Open MPI reads a value. Its text is the type in [config.Info].
type kind string

const (
	kindInt       kind = "int"
	kindUnsigned  kind = "unsigned"
	kindSize      kind = "size"
	kindFloat     kind = "float"
	kindBool      kind = "bool"
	kindAutoBool  kind = "auto-bool"
	kindEnum      kind = "enum"
	kindFlags     kind = "flags"
	kindVerbosity kind = "verbosity"
	kindString    kind = "string"
	kindFilter    kind = "filter" // a framework's list of components
)

// A param is one of Open MPI's variables.
type param struct {
	name      string
	framework string
	component string // "base" for the framework's own
	kind      kind
	ctype     string // as the dump has it
	help      string
	level     int
	choices   []choice
	names     []*name // the real one, then the synonyms as they are registered

	dumped string        // the value in the dump
	source config.Origin // of that value
}

type choice struct {
	number int64
	name   string
}

// A name is the real name of a parameter or a synonym.
type name struct {
	text       string
	project    string // which may be put in front
	deprecated bool
	param      *param
}

// A unit is a component as built.
type unit struct{ name, version string }

// defaultValue returns the built-in value, which a dump shows only if nothing set another.
func (p *param) defaultValue() (value string, known bool) {
	if p.source.Kind == config.KindDefault {
		return p.dumped, true
	}
	return "", p.kind == kindFilter
}

// find returns the name that Open MPI takes text for, or nil.
func (c *Catalog) find(text string) *name {
	if n := c.names[text]; n != nil {
		return n
	}
	project, rest, _ := strings.Cut(text, "_")
	if n := c.names[rest]; n != nil && n.project == project {
		return n
	}
	return nil
}

// Dumps do not say which project a framework belongs to.
var (
	opalFrameworks = strings.Fields(`accelerator allocator backtrace btl compress crs dl event hwloc if installdirs mca
		memchecker memcpy memory mpool opal patcher pmix pstat rcache reachable shmem smsc threads timer`)
	orteFrameworks = strings.Fields(`errmgr ess filem grpcomm iof odls oob orte plm ras regx rmaps rml routed rtc schizo
		snapc sstore state`)
	oshmemFrameworks = strings.Fields(`atomic memheap oshmem scoll spml sshmem`)
)

func projectOf(framework string) string {
	switch {
	case slices.Contains(opalFrameworks, framework):
		return "opal"
	case slices.Contains(orteFrameworks, framework):
		return "orte"
	case slices.Contains(oshmemFrameworks, framework):
		return "oshmem"
	}
	return "ompi"
}

func (c *Catalog) has(framework, component string) bool {
	return slices.ContainsFunc(c.components[framework], func(u unit) bool { return u.name == component })
}

// unalias returns the component that a word of a framework's list stands for.
func (c *Catalog) unalias(framework, word string) string {
	if framework == "btl" && word == "vader" && !c.has(framework, word) && c.has(framework, "sm") {
		return "sm"
	}
	return word
}

func (c *Catalog) componentNames(framework string) []string {
	var names []string
	for _, u := range c.components[framework] {
		names = append(names, u.name)
	}
	return names
}
