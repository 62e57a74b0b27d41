package config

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

// A namedValue is one member of an enum, a flag set or a set of choices.
type namedValue struct {
	name  string
	value reflect.Value
}

func sortedNames[T any](values map[string]T) []namedValue {
	var members []namedValue
	for name, value := range values {
		members = append(members, namedValue{name, reflect.ValueOf(value)})
	}
	slices.SortFunc(members, func(a, b namedValue) int {
		return cmp.Or(compareNumbers(a.value, b.value), cmp.Compare(a.name, b.name))
	})
	return members
}

// compareNumbers orders two numbers of one type, and calls any other values equal.
func compareNumbers(a, b reflect.Value) int {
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

func choicesOf(members []namedValue) []Choice {
	choices := make([]Choice, len(members))
	for i, m := range members {
		choices[i].Name = m.name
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
func named(members []namedValue, text string) int {
	if i := slices.IndexFunc(members, func(m namedValue) bool { return m.name == text }); i >= 0 {
		return i
	}
	text = scalar.Clean(text)
	return slices.IndexFunc(members, func(m namedValue) bool { return strings.EqualFold(m.name, text) })
}

// enumCodec narrows base to members, which users give by name or by value.
func enumCodec(base *codec, members []namedValue) *codec {
	holding := func(v reflect.Value) int {
		text := base.format(v)
		return slices.IndexFunc(members, func(m namedValue) bool { return base.format(m.value) == text })
	}
	parse := func(raw any, into reflect.Value) error {
		text, err := scalar.Text(raw)
		if err != nil {
			return err
		}
		i := named(members, text)
		if i < 0 && base.parse(raw, into) == nil {
			i = holding(into)
		}
		if i < 0 {
			return scalar.ErrSyntax
		}
		into.Set(deepCopy(members[i].value))
		return nil
	}
	format := func(v reflect.Value) string {
		if i := holding(v); i >= 0 {
			return members[i].name
		}
		return base.format(v)
	}
	choices := choicesOf(members)
	return &codec{name: "enum", accepts: choiceList(choices), choices: choices, parse: parse, format: format}
}

func maskOf(v reflect.Value) uint64 {
	if v.CanInt() {
		return uint64(v.Int())
	}
	return v.Uint()
}

// flagsCodec reads a list of names and masks into the bits of an integer.
func flagsCodec(members []namedValue) *codec {
	// spellMask names the bits of mask, widest member first, and returns those without a name.
	widestFirst := slices.SortedStableFunc(slices.Values(members), func(a, b namedValue) int {
		return bits.OnesCount64(maskOf(b.value)) - bits.OnesCount64(maskOf(a.value))
	})
	spellMask := func(mask uint64) (names []string, rest uint64) {
		rest = mask
		for _, m := range widestFirst {
			if bit := maskOf(m.value); mask&bit == bit && rest&bit != 0 {
				names, rest = append(names, m.name), rest&^bit
			}
		}
		return names, rest
	}
	parseItem := func(item any) (uint64, error) {
		text, err := scalar.NumberText(item)
		if err != nil {
			text = spell(item)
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
	return &codec{name: "flags", accepts: "a list, each item " + choiceList(choices), choices: choices, parse: parse, format: format}
}
