package source

import (
	"errors"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/tomlfile"
)

func parseTOML(c *params.Catalog, file config.Origin, text []byte) ([]*Entry, error) {
	document, err := tomlfile.Read(text)
	if syntax, ok := errors.AsType[*tomlfile.Error](err); ok && len(syntax.Clash) == 1 && c.Components[syntax.Clash[0]] != nil {
		syntax.Message += syntax.ListHint()
	}
	if err != nil {
		return nil, err
	}
	var entries []*Entry
	for key := range document.Keys(func([]string, int) bool { return false }) {
		file.Line = key.Line
		entries = append(entries, translate(c, strings.Join(key.Path, "_"), key.Value, file, TOML))
	}
	return entries, nil
}

// translate reads a setting by package config's rules, and spells it so that Open MPI gets its meaning.
func translate(c *params.Catalog, key string, value any, at config.Origin, syntax Syntax) *Entry {
	name, side := c.FindLoosely(key)
	if name != nil {
		key = name.Text
	} else if framework, absentSide := c.FindAbsentList(key); framework != "" {
		key, side = framework, absentSide
	}
	raw, err := translateValue(c.ParamFor(key), value, side)
	e := newEntry(c, key, raw, at, syntax)
	e.Translated, e.Side = true, side
	if err != nil {
		e.Err, e.Dropped, e.Refused, e.Used = err, true, true, raw
	}
	return e
}

// translateValue returns the spelling for Open MPI, or the value as it was given and an error.
func translateValue(p *params.Param, value any, side string) (string, error) {
	// An unknown parameter may be a number, and Open MPI reads 1_000 and 1e3 as 1, and 0o7 and 0b1 as 0.
	if literal, ok := value.(scalar.Literal); ok && !p.Known() && tomlOnlyNumber(literal.Written) {
		value = literal.Value
	}
	given, err := scalar.Text(value)
	if err != nil {
		given = scalar.ToJSON(value)
	}
	// Only 1 and 0 suit both of the types that Open MPI has for a switch.
	if on, isBool := value.(bool); isBool && !p.Known() {
		value = "0"
		if on {
			value = "1"
		}
	}
	raw, err := p.Normalize(value)
	// An unknown name may be another program's, and those take a table as JSON.
	if err != nil && !p.Known() {
		raw, err = given, nil
	}
	switch {
	case p.IsUnlimited(given):
		return p.DumpValue, nil
	case strings.Contains(raw, "\x00"):
		return given, errors.New("has a NUL, which no variable can hold")
	case err != nil:
		return given, err
	case side == "exclude" && raw != "":
		return "^" + strings.TrimLeft(raw, "^"), nil
	}
	return raw, nil
}

func tomlOnlyNumber(text string) bool {
	return strings.Contains(text, "_") || !strings.HasPrefix(text, "0x") && strings.ContainsAny(text, "eEob")
}
