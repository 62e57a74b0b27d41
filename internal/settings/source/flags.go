package source

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// Flags is a program's own flags. VisitGiven gives the name and the flag.Value of each that the user set.
func Flags(visitGiven func(visit func(name string, value fmt.Stringer))) Source {
	return constant(func(schema *param.Schema) *Layer {
		var list entryList
		visitGiven(func(name string, value fmt.Stringer) {
			e := Entry{Name: param.FlatName(keySeparators.Replace(name)), Raw: valueOfFlag(value), Incidental: true}
			e.Origin = problem.Origin{Kind: problem.KindFlag, Name: "--" + name}
			list = append(list, e)
		})
		l := &Layer{}
		list.loadInto(l, schema, problem.Origin{Kind: problem.KindFlag})
		return l
	})
}

// valueOfFlag returns a flag's text, or the items of one of pflag's lists or maps.
func valueOfFlag(value fmt.Stringer) any {
	if list, isList := value.(interface{ GetSlice() []string }); isList {
		items := slices.Clone(list.GetSlice())
		for i := range items {
			items[i] = withoutReturn(items[i])
		}
		return items
	}
	text := withoutReturn(value.String())
	typed, isTyped := value.(interface{ Type() string })
	if !isTyped || !slices.Contains([]string{"stringToString", "stringToInt", "stringToInt64"}, typed.Type()) {
		return text
	}
	// A map shows its items only as text: a line of CSV in brackets.
	items, err := csv.NewReader(strings.NewReader(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))).Read()
	if err != nil {
		return text
	}
	table := map[string]any{}
	for _, item := range items {
		key, value, _ := strings.Cut(item, "=")
		table[key] = value
	}
	return table
}

// A CommandLine is a program's arguments, parted at the flag that takes a name and a value.
type CommandLine struct {
	// Others are the arguments that are no settings.
	Others []string

	flag       string
	settings   entryList
	incomplete []problem.Origin
}

// ScanArgs finds each "--flag NAME VALUE" and "--flag NAME=VALUE" in args, up to a lone "--".
func ScanArgs(flag string, args []string) CommandLine {
	line := CommandLine{flag: flag, Others: []string{}}
	next := func() (arg string, ok bool) {
		if len(args) == 0 {
			return "", false
		}
		arg, args = args[0], args[1:]
		return arg, true
	}
	for len(args) > 0 && args[0] != "--" {
		arg, _ := next()
		word, setting, joined := strings.Cut(arg, "=")
		if word != "--"+flag && word != "-"+flag {
			line.Others = append(line.Others, arg)
			continue
		}
		if !joined {
			setting, _ = next()
		}
		name, text, hasValue := strings.Cut(setting, "=")
		if !hasValue {
			text, hasValue = next()
		}
		origin := problem.Origin{Kind: problem.KindFlag, Name: strings.TrimSpace("--" + flag + " " + name)}
		if !hasValue || name == "" {
			line.incomplete = append(line.incomplete, origin)
			continue
		}
		name = param.FlatName(name)
		line.settings = append(line.settings, Entry{Name: name, Raw: withoutReturn(text), Origin: origin, Incidental: name == param.FileListName})
	}
	line.Others = append(line.Others, args...)
	return line
}

// ValuesOf returns what the command line gives for a name, in order.
func (c CommandLine) ValuesOf(name string) []string {
	var values []string
	for _, e := range c.settings {
		if e.Name == name {
			values = append(values, e.Raw.(string))
		}
	}
	return values
}

// Source joins the command line's settings with the program's own flags, so that they rank alike.
func (c CommandLine) Source(ownFlags Source) Source {
	return constant(func(schema *param.Schema) *Layer {
		given := slices.Clone(c.settings)
		if ownFlags.constant != nil {
			given = append(given, ownFlags.constant(schema).Entries...)
		}
		l := &Layer{}
		given.loadInto(l, schema, problem.Origin{Kind: problem.KindFlag})
		for _, origin := range c.incomplete {
			l.fail(origin, fmt.Sprintf("want --%s NAME VALUE or --%[1]s NAME=VALUE", c.flag))
		}
		return l
	})
}
