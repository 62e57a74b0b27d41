package codec

import (
	"cmp"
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
	// None says that an ordered list was given as [], which lets nothing through.
	None bool
}

// Allows reports whether name passes the filter. An instance such as file/audit is also listed as file.
func (f Filter) Allows(name string) bool {
	if len(f.Names) == 0 {
		return !f.None
	}
	member, _, _ := strings.Cut(name, "/")
	return (slices.Contains(f.Names, name) || slices.Contains(f.Names, member)) != f.Exclude
}

// String spells the filter as a,b or ^a,b.
func (f Filter) String() string {
	if f.None {
		return "[]"
	}
	if f.Exclude && len(f.Names) > 0 {
		return "^" + strings.Join(f.Names, ",")
	}
	return strings.Join(f.Names, ",")
}

// ForFilter returns the codec of a filter over names. Aliases maps other spellings to them.
func ForFilter(names []string, aliases map[string]string) *Codec {
	m := &members{names: slices.Clone(names), aliases: maps.Clone(aliases)}
	c := &Codec{Name: FilterType, Parse: m.parseFilter, Format: formatStringer, members: m}
	for _, member := range names {
		c.Choices = append(c.Choices, Choice{Name: member})
	}
	c.Accepts = "a list of the names to use, or after a leading ^ of those to leave out: " + m.known()
	return c
}

// WithMembers returns a filter's codec that also takes MEMBER/NAME for the named members, and knows which
// of its aliases are old names. If ordered, an empty array selects nothing.
func (c *Codec) WithMembers(named []string, oldNames map[string]string, ordered bool) *Codec {
	m := *c.members
	m.named, m.oldNames, m.ordered = named, oldNames, ordered
	changed := *c
	changed.members, changed.Parse = &m, m.parseFilter
	if len(named) > 0 {
		changed.Accepts += "; or one instance, as in " + named[0] + "/NAME"
	}
	return &changed
}

// OldNameIn returns a deprecated name in a list as it was given, with the name to use, or "".
func (c *Codec) OldNameIn(raw any) (old, current string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(Spell(raw)), func(r rune) bool { return strings.ContainsRune(`,^[]"' `, r) }) {
		member, _, _ := strings.Cut(word, "/")
		if current := c.members.oldNames[member]; current != "" {
			return member, current
		}
	}
	return "", ""
}

// UnknownIn describes the names of a filter that are none of the codec's, or returns "". It also
// returns the members that those names were probably meant to be.
func (c *Codec) UnknownIn(filter Filter) (complaint string, meant []string) {
	return c.members.unknownIn(filter)
}

// members are what a filter chooses among.
type members struct {
	names    []string
	aliases  map[string]string
	named    []string // those that have instances
	oldNames map[string]string
	ordered  bool
}

// Excluding marks a raw value that was given under a name that ends in _exclude.
type Excluding struct{ Raw any }

func (m *members) parseFilter(raw any, into reflect.Value) error {
	var filter Filter
	if marked, ok := raw.(Excluding); ok {
		raw, filter.Exclude = marked.Raw, true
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
			return Refusal("has a ^ inside it; one ^ at the start excludes the whole list, as in ^a,b")
		}
		if strings.ContainsFunc(word, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'[];", r) }) {
			return Refusal("has the item " + printable.Quote(word) + ", which is no name; put commas between names")
		}
		member, _, _ := strings.Cut(word, "/")
		if name, isAlias := m.aliases[member]; isAlias {
			word = name + word[len(member):]
		}
		if !seen[word] {
			seen[word], filter.Names = true, append(filter.Names, word)
		}
	}
	filter.None = m.ordered && len(items) == 0 && !filter.Exclude && strings.HasPrefix(scalar.Clean(Spell(raw)), "[")
	if complaint, _ := m.unknownIn(filter); complaint != "" && !filter.Exclude {
		return Refusal(complaint)
	}
	into.Set(reflect.ValueOf(filter))
	return nil
}

// unknownIn describes the first few names of filter that are no members, or returns "".
func (m *members) unknownIn(filter Filter) (complaint string, meant []string) {
	const shown = 5
	var unknown []string
	for _, name := range filter.Names {
		member, _, _ := strings.Cut(name, "/")
		if slices.Contains(m.names, name) || slices.Contains(m.named, member) || len(unknown) == shown {
			continue
		}
		text := printable.Quote(name)
		if near := suggest.New(slices.AppendSeq(slices.Clone(m.names), maps.Keys(m.aliases))).Nearest(name); near != "" {
			text += fmt.Sprintf(" (did you mean %s?)", near)
			meant = append(meant, cmp.Or(m.aliases[near], near))
		}
		unknown = append(unknown, text)
	}
	if unknown == nil {
		return "", nil
	}
	return "names the unknown " + strings.Join(unknown, ", ") + "; this program has " + m.known(), meant
}

func (m *members) known() string {
	if len(m.names) == 0 {
		return "none"
	}
	return strings.Join(m.names, ", ")
}
