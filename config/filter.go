package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/suggest"
)

// Filter is a list that includes some names, or excludes them. An empty one lets all through.
type Filter struct {
	Names   []string
	Exclude bool
}

// Allows reports whether name passes the filter.
func (f Filter) Allows(name string) bool {
	return len(f.Names) == 0 || slices.Contains(f.Names, name) != f.Exclude
}

// String spells the filter as a,b or ^a,b.
func (f Filter) String() string {
	if f.Exclude && len(f.Names) > 0 {
		return "^" + strings.Join(f.Names, ",")
	}
	return strings.Join(f.Names, ",")
}

// NewFilter declares a parameter that chooses among names; aliases maps other spellings to
// them. Users set name to "a,b" or "^a,b", or give a list to name_include, name_exclude,
// name_base_include or name_base_exclude. Including an unknown name is an error, and
// excluding one draws a warning.
func NewFilter(name, help string, names []string, aliases map[string]string) *Param[Filter] {
	m := &members{names: slices.Clone(names), aliases: maps.Clone(aliases)}
	p := New(name, Filter{}, help)
	p.members = m
	p.codec = &codec{name: "filter", parse: m.parse, format: formatStringer}
	for _, member := range names {
		p.codec.choices = append(p.codec.choices, Choice{Name: member})
	}
	p.codec.accepts = "a list of the names to use, or after a leading ^ of those to leave out: " + m.known()
	return p
}

// members are what a filter chooses among.
type members struct {
	names   []string
	aliases map[string]string
}

// excluding marks a raw value that was given under an exclude spelling.
type excluding struct{ raw any }

func (m *members) parse(raw any, into reflect.Value) error {
	var filter Filter
	if marked, ok := raw.(excluding); ok {
		raw, filter.Exclude = marked.raw, true
	}
	items, err := scalar.Items(raw)
	if err != nil {
		return err
	}
	// An item of an array may itself be a list, as in exclude = ["sm,tcp"].
	var words []string
	for _, item := range items {
		text, err := scalar.Text(item)
		if err != nil {
			return scalar.ErrSyntax
		}
		words = append(words, strings.Split(strings.ToLower(text), ",")...)
	}
	seen := map[string]bool{"": true}
	for i, word := range words {
		word = scalar.Clean(word)
		if i == 0 && strings.HasPrefix(word, "^") {
			word, filter.Exclude = scalar.Clean(strings.TrimLeft(word, "^")), true
		}
		if strings.Contains(word, "^") {
			return refusal("has a ^ inside it; one ^ at the start excludes the whole list, as in ^a,b")
		}
		if strings.ContainsFunc(word, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'[];", r) }) {
			return refusal("has the item " + printable.Quote(word) + ", which is no name; put commas between names")
		}
		if name, isAlias := m.aliases[word]; isAlias {
			word = name
		}
		if !seen[word] {
			seen[word], filter.Names = true, append(filter.Names, word)
		}
	}
	if complaint := m.unknownIn(filter); complaint != "" && !filter.Exclude {
		return refusal(complaint)
	}
	into.Set(reflect.ValueOf(filter))
	return nil
}

// unknownIn describes the first few names of filter that are no members, or returns "".
func (m *members) unknownIn(filter Filter) string {
	const shown = 5
	var unknown []string
	for _, name := range filter.Names {
		if slices.Contains(m.names, name) || len(unknown) == shown {
			continue
		}
		text := printable.Quote(name)
		if near := suggest.New(slices.AppendSeq(slices.Clone(m.names), maps.Keys(m.aliases))).Nearest(name); near != "" {
			text += fmt.Sprintf(" (did you mean %s?)", near)
		}
		unknown = append(unknown, text)
	}
	if unknown == nil {
		return ""
	}
	return "names the unknown " + strings.Join(unknown, ", ") + "; this program has " + m.known()
}

func (m *members) known() string {
	if len(m.names) == 0 {
		return "none"
	}
	return strings.Join(m.names, ", ")
}
