package params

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
	if c.Names == nil {
		c.Major, c.SysconfDir, c.PkgDataDir = d.major, d.build["path:sysconfdir"], d.build["path:pkgdatadir"]
		c.Build, c.NoUserFile = d.build, lacksUserFile(d.build[ConfigureLine])
		c.Names, c.capitalised, c.Components = map[string]*Name{}, map[string]*Name{}, map[string][]Component{}
	}
	for framework, components := range d.components {
		for _, built := range components {
			if !c.Has(framework, built.Name) {
				c.Components[framework] = append(c.Components[framework], built)
			}
		}
	}
	byName := make(map[string]*record, len(d.records))
	for _, r := range d.records {
		byName[r.name] = r
	}
	for _, r := range d.records {
		if r.synonymOf == "" && c.Names[r.name] == nil {
			p := c.declare(r.name, r)
			p.Names[0].Deprecated = r.deprecated
			for _, synonym := range r.synonyms {
				c.addName(p, synonym, cmp.Or(byName[synonym], r))
			}
		}
	}
	for _, r := range d.records {
		if r.synonymOf == "" || c.Names[r.name] != nil {
			continue
		}
		// The real name may be an internal one, which the dump leaves out.
		if c.Names[r.synonymOf] == nil {
			c.declare(r.synonymOf, r).Names[0].Deprecated = false
		}
		c.addName(c.Names[r.synonymOf].Param, r.name, r)
	}
	// A verbosity that was set to none is missing from the dump.
	for _, p := range c.Params {
		if verbose := p.Name + "_base_verbose"; p.Kind == Filter && c.Names[verbose] == nil {
			c.declare(verbose, &record{
				framework: p.Framework, component: "base", value: "none", level: "8", ctype: "int", choices: verbosities,
				help: "how much the " + p.Framework + " framework logs",
			})
		}
	}
	slices.SortFunc(c.Params, func(a, b *Param) int { return strings.Compare(a.Name, b.Name) })
	c.suggestions = sync.OnceValue(func() *suggest.Index { return suggest.New(slices.Collect(maps.Keys(c.Names))) })
}

// lacksUserFile goes by the last argument of configure that speaks of the user's file.
func lacksUserFile(configureLine string) (lacks bool) {
	for _, argument := range ConfigureArguments(configureLine) {
		if strings.Contains(argument, "able-per-user-config-files") {
			lacks = strings.HasPrefix(argument, "--disable-") || strings.HasSuffix(argument, "=no")
		}
	}
	return lacks
}

func (c *Catalog) declare(text string, r *record) *Param {
	level, _ := strconv.Atoi(r.level)
	p := &Param{
		Name: text, Framework: r.framework, Component: r.component, Kind: kindOf(r), ctype: r.ctype,
		Help: r.help, Level: min(max(level, 1), 9), Choices: r.choices, DumpValue: unquote(r.value), DumpSource: dumpedSource(r.source),
	}
	c.Params = append(c.Params, p)
	c.addName(p, text, r)
	return p
}

func (c *Catalog) addName(p *Param, text string, r *record) {
	if c.Names[text] == nil {
		c.Names[text] = &Name{Text: text, Project: projectOf(r.framework), Deprecated: r.deprecated, Param: p}
		p.Names = append(p.Names, c.Names[text])
		if lower := strings.ToLower(text); lower != text {
			c.capitalised[lower] = c.Names[text]
		}
	}
}

// kindDump is the origin of a value that was set when the dump was made.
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
	verbosities = []Choice{{-1, "none"}, {0, "error"}, {10, "component"}, {20, "warn"}, {40, "info"}, {60, "trace"}, {80, "debug"}, {100, "max"}}
	autoBools   = []Choice{{0, "false"}, {1, "true"}, {-1, "auto"}}
)

func kindOf(r *record) Kind {
	switch {
	case r.ctype == "bool":
		return Bool
	case r.ctype == "double":
		return Float
	case r.ctype == "string" && r.name == r.framework:
		return Filter
	case !strings.Contains(r.ctype, "int") && !strings.Contains(r.ctype, "long") && r.ctype != "size_t":
		return String
	case slices.Equal(r.choices, verbosities):
		return Verbosity
	case slices.Equal(r.choices, autoBools):
		return AutoBool
	case isFlagSet(r):
		return Flags
	case len(r.choices) > 0:
		return Enum
	case r.ctype == "size_t":
		return Size
	case strings.HasPrefix(r.ctype, "u"):
		return Unsigned
	}
	return Int
}

// isFlagSet guesses, since a dump shows a set of flags as it does an enum. An enum may have just
// the numbers 1 and 2, but then its value is one of their names.
func isFlagSet(r *record) bool {
	for _, c := range r.choices {
		if bits.OnesCount64(uint64(c.Number)) != 1 {
			return false
		}
	}
	return len(r.choices) > 3 || len(r.choices) > 0 && (r.value == "" || strings.Contains(r.value, ",") || r.name == "hook_comm_method_display")
}
