package param

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/problem"
)

// This file makes copies of a declaration that differ in their names or their default.

// A Converter turns the text of a deprecated name into that of the parameter.
type Converter func(string) (string, error)

// names returns the parameter's own name and all its others.
func (d *Declaration) names() []string {
	return slices.Concat([]string{d.Info.Name}, d.Info.Synonyms, d.Info.Deprecated)
}

// renamed returns a copy with each of its names changed. Where rename gives "", that name is dropped.
func (d *Declaration) renamed(rename func(string) string) *Declaration {
	all := func(names []string) (renamed []string) {
		for _, old := range names {
			if name := rename(old); name != "" {
				renamed = append(renamed, name)
			}
		}
		return renamed
	}
	own := *d
	own.Info.Name, own.Info.Synonyms, own.Info.Deprecated = rename(d.Info.Name), all(d.Info.Synonyms), all(d.Info.Deprecated)
	own.Converters = map[string]*Converter{}
	for old, convert := range d.Converters {
		own.Converters[rename(old)] = convert
	}
	return &own
}

// WithPrefix returns the same parameter, with prefix before each of its names.
func (d *Declaration) WithPrefix(prefix string) *Declaration {
	if prefix == "" {
		return d
	}
	prefixed := d.renamed(func(name string) string { return prefix + name })
	prefixed.Prefix = prefix
	return prefixed
}

// replaceDefaults gives parameters the defaults that a program has chosen for them.
func (s *Schema) replaceDefaults(defaults map[string]string) (problems []problem.Problem) {
	fail := func(name, message string) {
		problems = append(problems, problem.New(problem.SeverityError, name, problem.Origin{Kind: problem.KindDefault}, "Options.Defaults: "+message))
	}
	given := map[int32]string{}
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if _, err := s.IndexOf(name); err != nil {
			fail(name, err.Error())
			continue
		}
		meaning, _ := s.MeaningOf(name)
		d := s.Params[meaning.Index]
		replaced, err := d.withDefault(meaning, defaults[name])
		switch {
		case d.Advice != "":
			fail(name, name+" has no effect any more: "+d.Advice)
		case given[meaning.Index] != "":
			fail(name, name+" and "+given[meaning.Index]+" are one parameter; keep one of them")
		case err != nil:
			fail(name, fmt.Sprintf("%s = %s %s", name, printable.Quote(d.ShowText(defaults[name])), d.Explain(err)))
		default:
			s.Params[meaning.Index] = replaced
		}
		given[meaning.Index] = name
	}
	return problems
}

func (d *Declaration) withDefault(meaning Meaning, text string) (*Declaration, error) {
	replaced := *d
	replaced.Default = Reading{}
	if err := d.ParseAs(meaning, text, &replaced.Default); err != nil {
		return nil, err
	}
	if err := d.Check(replaced.Default); err != nil && !d.HasContent {
		return nil, err
	}
	// In a source, an excluded name may be another program's. Here it is a mistake.
	if d.IsFilter() {
		if complaint, _ := d.Codec.UnknownIn(replaced.Default.Value.Interface().(codec.Filter)); complaint != "" {
			return nil, codec.Refusal(complaint)
		}
	}
	replaced.Info.Default = d.ShowValue(replaced.Default.Text)
	replaced.Info.Required = d.Info.Required && replaced.Default.Empty()
	return &replaced, nil
}

// ParseAs is [Declaration.Parse] for a value that was given under a name with this meaning.
func (d *Declaration) ParseAs(meaning Meaning, raw any, r *Reading) error {
	if meaning.Convert != nil {
		converted, err := (*meaning.Convert)(codec.Spell(raw))
		if err != nil {
			return codec.Refusal("is not valid: " + printable.Excerpt(err.Error()))
		}
		raw = converted
	}
	if meaning.Role == RoleExclude {
		raw = codec.Excluding{Raw: raw}
	}
	return d.Parse(raw, r)
}

// RetiredAbove returns the retired parameter inside whose table a name would lie, or nil.
func (s *Schema) RetiredAbove(name string) *Declaration {
	for table := range TablesOf(Normal(name)) {
		if d := s.Find(table); d != nil && d.Advice != "" && !s.hasLiveNameUnder(table) {
			return d
		}
	}
	return nil
}

func (s *Schema) hasLiveNameUnder(table string) bool {
	return slices.ContainsFunc(s.Params, func(d *Declaration) bool { return d.Advice == "" && strings.HasPrefix(d.Info.Name, table+"_") })
}
