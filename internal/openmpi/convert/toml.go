package convert

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/lint"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/conflex"
)

// toTOML writes a parameter file's settings as flat TOML keys, in their order.
func (c *conversion) toTOML(at config.Origin, text []byte) {
	next, stop := iter.Pull(conflex.Lex(text))
	defer stop()
	token, more := next()
	written := map[string]bool{}
	commentEnd := 0 // the last line of the comments so far
	for line := range strings.Lines(string(text)) {
		at.Line++
		var remarks []string
		keep := false // whether the line has something that TOML cannot say
		for ; more && token.Line == at.Line; token, more = next() {
			switch {
			case token.Kind == conflex.Comment:
				remarks = append(remarks, commentLines(token.Value)...)
				commentEnd = at.Line + strings.Count(token.Value, "\n")
			case token.Kind == conflex.Export:
				keep = true
				c.note("", at, "-x "+printable.Cut(token.Name)+" sets no parameter, so it is left as a comment; give it to mpirun, or add it to mca_base_env_list")
			case token.Err != nil:
				keep = true
				if errors.Is(token.Err, conflex.ErrOpenBlock) {
					commentEnd = -1
				}
			}
		}
		c.noteProblems(at.Line)
		line = strings.TrimRight(line, params.Blanks)
		if keep || commentEnd < 0 {
			c.line(comment(line))
		} else if line == "" && at.Line > commentEnd {
			c.line("")
		}
		var settings []string
		for _, e := range c.takeEntries(at.Line) {
			settings = append(settings, c.tomlLine(e, written))
		}
		if len(settings) > 0 && len(remarks) == 1 {
			settings[len(settings)-1] += " " + remarks[0]
			remarks = nil
		}
		for _, text := range slices.Concat(settings, remarks) {
			c.line(text)
		}
	}
}

// commentLines turns a comment of any of the three kinds into those of TOML.
func commentLines(text string) []string {
	if body, ok := strings.CutPrefix(text, "/*"); ok {
		text = strings.TrimSpace(strings.TrimSuffix(body, "*/"))
	} else if body, ok := strings.CutPrefix(text, "//"); ok {
		text = "#" + body
	}
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = comment(lines[i])
	}
	return lines
}

// tomlLine returns the line for e, which is a comment if TOML would give it an effect that it lacks.
func (c *conversion) tomlLine(e *source.Entry, written map[string]bool) string {
	o, key := c.ranked.Outcomes[e.Target()], printable.Cut(e.Key)
	asComment := func(why string) string {
		c.note(e.Key, e.Origin, key+" is left as a comment, since "+why)
		return comment(e.Key + " = " + e.Raw)
	}
	inTOML, _ := c.ranked.Catalog.FindLoosely(e.Key)
	absent, _ := c.ranked.Catalog.FindAbsentList(e.Key)
	switch {
	case inTOML != e.Name || absent != "":
		return asComment("it would take effect in TOML")
	case written[e.Target()] || o.ValueFrom != e && o.ValueFrom != nil || o.ValueFrom == nil && o.Winner != e && o.Winner != nil:
		return asComment("another line sets it")
	}
	value, note := c.tomlValue(e)
	if text, isText := value.(string); value == nil || isText && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
		return asComment("its value has no clear meaning")
	}
	line, err := toml.Marshal(map[string]any{e.Key: value})
	if err != nil {
		return asComment(err.Error())
	}
	written[e.Target()] = true
	if note != "" {
		c.note(e.Key, e.Origin, key+" "+note)
	}
	return strings.TrimSuffix(string(line), "\n")
}

// tomlValue returns the value to write for e, or nil, and what to say of it.
func (c *conversion) tomlValue(e *source.Entry) (value any, note string) {
	catalog, p, d := c.ranked.Catalog, e.Param, lint.Diagnose(c.ranked, e)
	switch {
	case !p.Known() && e.Raw != e.Intended && strings.TrimSuffix(e.Raw, "\r") != e.Intended:
		return typed(p, e.Intended), "gets its likely meaning in place of " + printable.Quote(e.Raw)
	case !p.Known():
		return typed(p, e.Intended), ""
	case e.Dropped || d.Unusable:
	case p.Kind == params.Filter && d.Severity == config.SeverityError:
		// Translating it back would repair the names that exclude nothing.
		names := params.SplitList(strings.TrimLeft(e.Raw, "^"))
		names = slices.DeleteFunc(names, func(name string) bool { return !catalog.Has(p.Name, catalog.Unalias(p.Name, name)) })
		return strings.TrimSuffix("^"+strings.Join(names, ","), "^"), "keeps only the names that Open MPI really excludes"
	case p.Kind == params.Filter:
		return d.Meant, ""
	default:
		if d.Severity != "" && d.Meant != e.Used {
			note = "keeps the value that Open MPI really uses"
		}
		exact := e.Used
		if p.Kind == params.Float {
			exact = strconv.FormatFloat(params.Strtod(e.Raw), 'g', -1, 64)
		}
		// The writer's own spelling comes first. The items of an array reach Open MPI untouched.
		for _, value := range []any{typed(p, e.Intended), typed(p, exact), strings.Split(exact, ",")} {
			if spelled, err := p.Normalize(value); err == nil {
				if used, ok := p.Read(spelled); ok && used == e.Used {
					return value, note
				}
			}
		}
	}
	if !d.HasMeant {
		return nil, ""
	}
	return typed(p, d.Meant), "gets its likely meaning, since Open MPI can use no value of this line"
}

// typed gives a value the type of TOML's that spells it the same.
func typed(p *params.Param, text string) any {
	if p.Kind == params.String && p.Known() || p.Kind == params.Filter {
		return text
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return n
	}
	if (text == "true" || text == "false") && p.Known() {
		return text == "true"
	}
	return text
}
