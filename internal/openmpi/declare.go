package openmpi

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/suggest"
)

// add declares what a dump has and the catalog lacks.
func (c *Catalog) add(d *dump) {
	if c.names == nil {
		c.major, c.sysconfdir, c.pkgdatadir = d.major, d.sysconfdir, d.pkgdatadir
		c.names, c.capitalised, c.components = map[string]*name{}, map[string]*name{}, map[string][]unit{}
	}
	for framework, units := range d.components {
		for _, u := range units {
			if !c.has(framework, u.name) {
				c.components[framework] = append(c.components[framework], u)
			}
		}
	}
	byName := make(map[string]*record, len(d.records))
	for _, r := range d.records {
		byName[r.name] = r
	}
	for _, r := range d.records {
		if r.synonymOf == "" && c.names[r.name] == nil {
			p := c.declare(r.name, r)
			p.names[0].deprecated = r.deprecated
			for _, synonym := range r.synonyms {
				c.name(p, synonym, cmp.Or(byName[synonym], r))
			}
		}
	}
	for _, r := range d.records {
		if r.synonymOf == "" || c.names[r.name] != nil {
			continue
		}
		// The real name may be an internal one, which the dump leaves out.
		if c.names[r.synonymOf] == nil {
			c.declare(r.synonymOf, r).names[0].deprecated = false
		}
		c.name(c.names[r.synonymOf].param, r.name, r)
	}
	// A verbosity that was set to none is missing from the dump.
	for _, p := range c.params {
		if verbose := p.name + "_base_verbose"; p.kind == kindFilter && c.names[verbose] == nil {
			c.declare(verbose, &record{
				framework: p.framework, component: "base", value: "none", level: "8", ctype: "int", choices: verbosities,
				help: "how much the " + p.framework + " framework logs",
			})
		}
	}
	slices.SortFunc(c.params, func(a, b *param) int { return strings.Compare(a.name, b.name) })
	c.suggestions = sync.OnceValue(func() *suggest.Index { return suggest.New(slices.Collect(maps.Keys(c.names))) })
}

func (c *Catalog) declare(text string, r *record) *param {
	level, _ := strconv.Atoi(r.level)
	p := &param{
		name: text, framework: r.framework, component: r.component, kind: kindOf(r), ctype: r.ctype,
		help: r.help, level: min(max(level, 1), 9), choices: r.choices, dumped: unquote(r.value), source: dumpedSource(r.source),
	}
	c.params = append(c.params, p)
	c.name(p, text, r)
	return p
}

func (c *Catalog) name(p *param, text string, r *record) {
	if c.names[text] == nil {
		c.names[text] = &name{text: text, project: projectOf(r.framework), deprecated: r.deprecated, param: p}
		p.names = append(p.names, c.names[text])
		if lower := strings.ToLower(text); lower != text {
			c.capitalised[lower] = c.names[text]
		}
	}
}

// kindDump is the source of a value that only the dump vouches for.
const kindDump config.Kind = "dump"

func dumpedSource(source string) config.Origin {
	if source == "default" {
		return config.Origin{Kind: config.KindDefault}
	}
	at := config.Origin{Kind: kindDump}
	if path, ok := strings.CutPrefix(source, "file ("); ok {
		at.Name = strings.TrimSuffix(path, ")")
		if colon := strings.LastIndexByte(at.Name, ':'); colon >= 0 {
			if line, err := strconv.Atoi(at.Name[colon+1:]); err == nil {
				at.Name, at.Line = at.Name[:colon], line
			}
		}
	}
	return at
}

var (
	verbosities = []choice{{-1, "none"}, {0, "error"}, {10, "component"}, {20, "warn"}, {40, "info"}, {60, "trace"}, {80, "debug"}, {100, "max"}}
	autoBools   = []choice{{0, "false"}, {1, "true"}, {-1, "auto"}}
)

func kindOf(r *record) kind {
	switch {
	case r.ctype == "bool":
		return kindBool
	case r.ctype == "double":
		return kindFloat
	case r.ctype == "string" && r.name == r.framework:
		return kindFilter
	case !strings.Contains(r.ctype, "int") && !strings.Contains(r.ctype, "long") && r.ctype != "size_t":
		return kindString
	case slices.Equal(r.choices, verbosities):
		return kindVerbosity
	case slices.Equal(r.choices, autoBools):
		return kindAutoBool
	case isFlagSet(r):
		return kindFlags
	case len(r.choices) > 0:
		return kindEnum
	case r.ctype == "size_t":
		return kindSize
	case strings.HasPrefix(r.ctype, "u"):
		return kindUnsigned
	}
	return kindInt
}

// isFlagSet guesses, since a dump shows a set of flags as it does an enum. An enum may have just
// the numbers 1 and 2, but then its value is one of their names.
func isFlagSet(r *record) bool {
	for _, c := range r.choices {
		if bits.OnesCount64(uint64(c.number)) != 1 {
			return false
		}
	}
	return len(r.choices) > 3 || len(r.choices) > 0 && (r.value == "" || strings.Contains(r.value, ",") || r.name == "hook_comm_method_display")
}
