package source

import (
	"encoding/csv"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// A Flag is one that the user gave. Its value is text, or whatever a parser of flags made of that.
type Flag struct {
	Name  string
	Value any
	// Incidental says that it need not name a parameter.
	Incidental bool
}

// Flags is a program's own flags. It calls given each time that it is read.
func Flags(given func() []Flag) Source {
	return constant(func(schema *param.Schema) *Layer {
		var list entryList
		for _, flag := range given() {
			e := Entry{Name: param.FlatName(keySeparators.Replace(flag.Name)), Raw: flag.Value, Incidental: flag.Incidental}
			e.Origin = problem.Origin{Kind: problem.KindFlag, Name: "--" + flag.Name}
			list = append(list, e)
		}
		l := &Layer{}
		list.loadInto(l, schema, problem.Origin{Kind: problem.KindFlag})
		return l
	})
}

// JoinFlags makes one source of several from [Flags], any of which may be zero.
func JoinFlags(sources ...Source) Source {
	return constant(func(schema *param.Schema) *Layer {
		l := &Layer{}
		for _, s := range sources {
			if s.constant != nil {
				l.Entries = append(l.Entries, s.constant(schema).Entries...)
			}
		}
		return l
	})
}

// ValueOfUrfaveFlag returns what a value from urfave/cli holds, in the types that a file's parser would give.
func ValueOfUrfaveFlag(value any) any {
	if text, isText := value.(string); isText {
		return withoutReturn(text)
	}
	v := reflect.ValueOf(value)
	// Version 2 wraps lists and times in a struct, whose pointer has the method Value.
	if v.Kind() == reflect.Struct {
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		if unwrap := pointer.MethodByName("Value"); unwrap.IsValid() && unwrap.Type().NumIn() == 0 && unwrap.Type().NumOut() == 1 {
			v = reflect.Indirect(unwrap.Call(nil)[0])
		}
	}
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = ValueOfUrfaveFlag(v.Index(i).Interface())
		}
		return items
	case reflect.Map:
		table := map[string]any{}
		for key, item := range v.Seq2() {
			table[key.String()] = ValueOfUrfaveFlag(item.Interface())
		}
		return table
	default:
		return v.Interface()
	}
}

// ValueOfFlag returns a flag's text, or the items of one of pflag's lists or maps.
func ValueOfFlag(value fmt.Stringer) any {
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
