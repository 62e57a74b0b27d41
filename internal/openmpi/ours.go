package openmpi

import (
	"errors"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/tomlfile"
)

// This file reads the settings that reach Open MPI only through us, and so have our rules.

// parseTOML returns the settings of a TOML file, or an error if it is refused whole.
func (l *load) parseTOML(file config.Origin, data []byte) ([]*entry, error) {
	text, err := scalar.Decode(data)
	if err != nil {
		return nil, err
	}
	document, err := tomlfile.Read(text)
	if syntax, ok := errors.AsType[*tomlfile.Error](err); ok && len(syntax.Clash) == 1 && l.components[syntax.Clash[0]] != nil {
		syntax.Message += syntax.ListHint()
	}
	if err != nil {
		return nil, err
	}
	var entries []*entry
	for key := range document.Keys(func([]string) bool { return false }) {
		file.Line = key.Line
		entries = append(entries, l.ourEntry(strings.Join(key.Path, "_"), key.Value, file, syntaxTOML))
	}
	return entries, nil
}

// findLoosely finds a name by our rules: in any case, and a framework's list also by its sides.
func (c *Catalog) findLoosely(key string) (n *name, side string) {
	if n = c.find(key); n != nil {
		return n, ""
	}
	key = strings.ToLower(key)
	if n = c.find(key); n != nil {
		return n, ""
	}
	if n = c.capitalised[key]; n != nil {
		return n, ""
	}
	for _, side := range []string{"include", "exclude"} {
		if stem, ok := strings.CutSuffix(key, "_"+side); ok {
			if n = c.names[strings.TrimSuffix(stem, "_base")]; n != nil && n.param.kind == kindFilter {
				return n, side
			}
		}
	}
	return nil, ""
}

// listOfAbsent is findLoosely for the sides of a framework that no dump of the library has.
func (c *Catalog) listOfAbsent(key string) (framework, side string) {
	framework, side, _ = strings.Cut(strings.ToLower(key), "_")
	side = strings.TrimPrefix(side, "base_")
	absent := c.find(key) == nil && c.names[framework] == nil && (slices.Contains(oshmemFrameworks, framework) || c.movedTo(framework) != "")
	if absent && (side == "include" || side == "exclude") {
		return framework, side
	}
	return "", ""
}

func tomlOnlyNumber(text string) bool {
	return strings.Contains(text, "_") || !strings.HasPrefix(text, "0x") && strings.ContainsAny(text, "eEob")
}

var errNUL = errors.New("has a NUL, which no variable can hold")

// ourEntry spells a value so that Open MPI reads it as it was meant.
func (l *load) ourEntry(key string, value any, at config.Origin, written syntax) *entry {
	e := &entry{key: key, origin: at, syntax: written, ours: true}
	if e.name, e.side = l.findLoosely(key); e.name != nil {
		e.key = e.name.text
	} else if framework, side := l.listOfAbsent(key); framework != "" {
		e.key, e.side = framework, side
	}
	p := l.paramFor(e.key)
	// An unknown parameter may be a number, and Open MPI reads 1_000 and 1e3 as 1, and 0o7 and 0b1 as 0.
	if literal, ok := value.(scalar.Literal); ok && p.ctype == "" && tomlOnlyNumber(literal.Written) {
		value = literal.Value
	}
	given, err := scalar.Text(value)
	if err != nil {
		given = scalar.ToJSON(value)
	}
	// Only 1 and 0 suit both of the types that Open MPI has for a switch.
	if on, isBool := value.(bool); isBool && p.ctype == "" {
		if value = "0"; on {
			value = "1"
		}
	}
	e.raw, err = p.mean(value)
	// An unknown name may be another program's, and those take a table as JSON.
	if err != nil && p.ctype == "" {
		e.raw, err = given, nil
	}
	switch {
	case p.isUnlimited(given):
		e.raw, err = p.dumped, nil
	case strings.Contains(e.raw, "\x00"):
		err = errNUL
	case err == nil && e.side == "exclude" && e.raw != "":
		e.raw = "^" + strings.TrimLeft(e.raw, "^")
	}
	if err != nil {
		e.raw, e.lost = given, true
		e.verdict = verdict{refused: true, severity: config.SeverityError, message: e.String() + ": " + p.advice(err)}
	}
	e.clean = e.raw
	return e
}
