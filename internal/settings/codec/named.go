package codec

import (
	"cmp"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
)

// A NamedValue is one member of an enum, a flag set or a set of choices.
type NamedValue struct {
	Name  string
	value reflect.Value
}

// SortedNames returns the members of a map by rising value.
func SortedNames[T any](values map[string]T) []NamedValue {
	var members []NamedValue
	for name, value := range values {
		members = append(members, NamedValue{name, reflect.ValueOf(value)})
	}
	slices.SortFunc(members, func(a, b NamedValue) int {
		return cmp.Or(CompareNumbers(a.value, b.value), cmp.Compare(a.Name, b.Name))
	})
	return members
}

// CompareNumbers orders two numbers of one type, and calls any other values equal.
func CompareNumbers(a, b reflect.Value) int {
	a, b = reflect.Indirect(a), reflect.Indirect(b)
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	}
	return 0
}

func choicesOf(members []NamedValue) []Choice {
	choices := make([]Choice, len(members))
	for i, m := range members {
		choices[i].Name = m.Name
		if m.value.CanInt() {
			choices[i].Number = formatInt(m.value)
		} else if m.value.CanUint() {
			choices[i].Number = formatUint(m.value)
		}
	}
	return choices
}

func choiceList(choices []Choice) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = cmp.Or(choice.Name, `""`)
	}
	return "one of " + strings.Join(names, ", ")
}

// named finds a member by its exact name, or else by its name in another case.
func named(members []NamedValue, text string) int {
	if i := slices.IndexFunc(members, func(m NamedValue) bool { return m.Name == text }); i >= 0 {
		return i
	}
	text = scalar.Clean(text)
	return slices.IndexFunc(members, func(m NamedValue) bool { return strings.EqualFold(m.Name, text) })
}

// Enum narrows base to members, which users give by name or by value.
func Enum(base *Codec, members []NamedValue) *Codec {
	holding := func(v reflect.Value) int {
		text := base.Format(v)
		return slices.IndexFunc(members, func(m NamedValue) bool { return base.Format(m.value) == text })
	}
	parse := func(raw any, into reflect.Value) error {
		text, err := scalar.Text(raw)
		if err != nil {
			return err
		}
		i := named(members, text)
		if i < 0 && base.Parse(raw, into) == nil {
			i = holding(into)
		}
		if i < 0 {
			return scalar.ErrSyntax
		}
		into.Set(DeepCopy(members[i].value))
		return nil
	}
	format := func(v reflect.Value) string {
		if i := holding(v); i >= 0 {
			return members[i].Name
		}
		return base.Format(v)
	}
	choices := choicesOf(members)
	return &Codec{Name: "enum", Accepts: choiceList(choices), Choices: choices, Parse: parse, Format: format}
}

func maskOf(v reflect.Value) uint64 {
	if v.CanInt() {
		return uint64(v.Int())
	}
	return v.Uint()
}

// Flags reads a list of names and masks into the bits of an integer.
func Flags(members []NamedValue) *Codec {
	// spellMask names the bits of mask, widest member first, and returns those without a name.
	widestFirst := slices.SortedStableFunc(slices.Values(members), func(a, b NamedValue) int {
		return bits.OnesCount64(maskOf(b.value)) - bits.OnesCount64(maskOf(a.value))
	})
	spellMask := func(mask uint64) (names []string, rest uint64) {
		rest = mask
		for _, m := range widestFirst {
			if bit := maskOf(m.value); mask&bit == bit && rest&bit != 0 {
				names, rest = append(names, m.Name), rest&^bit
			}
		}
		return names, rest
	}
	parseItem := func(item any) (uint64, error) {
		text, err := scalar.NumberText(item)
		if err != nil {
			text = Spell(item)
		}
		if i := named(members, text); i >= 0 {
			return maskOf(members[i].value), nil
		}
		mask, err := scalar.Uint(text)
		if _, rest := spellMask(mask); err != nil || rest != 0 {
			return 0, fmt.Errorf("has the unknown flag %s", printable.Quote(text))
		}
		return mask, nil
	}
	parse := func(raw any, into reflect.Value) error {
		items, err := scalar.Items(raw)
		var all uint64
		for _, item := range items {
			mask, err := parseItem(item)
			if err != nil {
				return err
			}
			all |= mask
		}
		into.Set(reflect.ValueOf(all).Convert(into.Type()))
		return err
	}
	format := func(v reflect.Value) string {
		names, rest := spellMask(maskOf(v))
		if rest != 0 {
			names = append(names, strconv.FormatUint(rest, 10))
		}
		return strings.Join(names, ",")
	}
	choices := choicesOf(members)
	return &Codec{Name: "flags", Accepts: "a list, each item " + choiceList(choices), Choices: choices, Parse: parse, Format: format}
}

// WithChoices narrows c to the values in a slice. For a list, their items are the choices for each item.
func (c *Codec) WithChoices(values reflect.Value) *Codec {
	item := c.Item
	if c.Name == BytesType { // with choices, its items are numbers
		item = For(values.Type().Elem().Elem())
	}
	var members []NamedValue
	if item == nil {
		for _, v := range values.Seq2() {
			members = append(members, NamedValue{c.Format(v), v})
		}
		return Enum(c, members)
	}
	for _, list := range values.Seq2() {
		for _, v := range list.Seq2() {
			members = append(members, NamedValue{item.Format(v), v})
		}
	}
	return List(Enum(item, members))
}

// AsNumber returns a codec that reads as c does, and prints an integer in digits.
func (c *Codec) AsNumber() *Codec {
	plain := *c
	plain.Format = formatInt
	return &plain
}
