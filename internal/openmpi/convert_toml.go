package openmpi

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/conflex"
)

// toTOML writes a parameter file's settings as flat TOML keys, in their order.
func (c *conversion) toTOML(text []byte, entries []*entry) {
	next, stop := iter.Pull(conflex.Lex(text))
	defer stop()
	token, more := next()
	at, written := c.file, map[string]bool{}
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
		c.findings(at.Line)
		if line = strings.TrimRight(line, cBlanks); keep || commentEnd < 0 {
			c.line(comment(line))
		} else if line == "" && at.Line > commentEnd {
			c.line("")
		}
		var settings []string
		for _, e := range takeWhile(&entries, func(e *entry) bool { return e.origin.Line == at.Line }) {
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
func (c *conversion) tomlLine(e *entry, written map[string]bool) string {
	o, key := c.outcomes[e.subject()], printable.Cut(e.key)
	aside := func(why string) string {
		c.note(e.key, e.origin, key+" is left as a comment, since "+why)
		return comment(e.key + " = " + e.raw)
	}
	inTOML, _ := c.findLoosely(e.key)
	absent, _ := c.listOfAbsent(e.key)
	switch {
	case inTOML != e.name || absent != "":
		return aside("it would take effect in TOML")
	case written[e.subject()] || o.giver != e && o.giver != nil || o.giver == nil && o.winner != e && o.winner != nil:
		return aside("another line sets it")
	}
	value, note := c.tomlValue(e)
	if text, isText := value.(string); value == nil || isText && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
		return aside("its value has no clear meaning")
	}
	line, err := toml.Marshal(map[string]any{e.key: value})
	if err != nil {
		return aside(err.Error())
	}
	if written[e.subject()] = true; note != "" {
		c.note(e.key, e.origin, key+" "+note)
	}
	return strings.TrimSuffix(string(line), "\n")
}

// tomlValue returns the value to write for e, or nil, and what to say of it.
func (c *conversion) tomlValue(e *entry) (value any, note string) {
	p, v := c.paramFor(e.key), e.verdict
	const kept = "keeps the value that Open MPI really uses"
	switch {
	case p.ctype == "" && e.raw != e.clean && strings.TrimSuffix(e.raw, "\r") != e.clean:
		return typed(p, e.clean), "gets its likely meaning in place of " + printable.Quote(e.raw)
	case p.ctype == "":
		return typed(p, e.clean), ""
	case e.lost || v.refused:
	case p.kind == kindFilter && v.severity == config.SeverityError:
		// Our reading would repair the names that exclude nothing.
		names := splitList(strings.TrimLeft(e.raw, "^"))
		names = slices.DeleteFunc(names, func(name string) bool { return !c.has(p.name, c.unalias(p.name, name)) })
		return strings.TrimSuffix("^"+strings.Join(names, ","), "^"), "keeps only the names that Open MPI really excludes"
	case p.kind == kindFilter:
		return v.meant, ""
	default:
		if v.severity != "" && v.meant != v.used {
			note = kept
		}
		exact := v.used
		if p.kind == kindFloat {
			exact = strconv.FormatFloat(strtod(e.raw), 'g', -1, 64)
		}
		// The writer's own spelling comes first. The items of an array reach Open MPI untouched.
		for _, value := range []any{typed(p, e.clean), typed(p, exact), strings.Split(exact, ",")} {
			if spelled, err := p.mean(value); err == nil {
				if used, ok := p.read(spelled); ok && used == v.used {
					return value, note
				}
			}
		}
	}
	if !v.hasMeant {
		return nil, ""
	}
	return typed(p, v.meant), "gets its likely meaning, since Open MPI can use no value of this line"
}

// typed gives a value the type of TOML's that spells it the same.
func typed(p *param, text string) any {
	if p.kind == kindString && p.ctype != "" || p.kind == kindFilter {
		return text
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return n
	}
	if (text == "true" || text == "false") && p.ctype != "" {
		return text == "true"
	}
	return text
}
