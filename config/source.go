package config

import (
	"encoding/csv"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/watch"
)

// Source is a place that settings come from. It is a plain value that opens nothing, so
// stores can share it. The zero Source is empty.
type Source struct {
	origin   Origin
	optional bool
	parser   koanf.Parser

	// One of these is set.
	target   *watch.Target
	provider koanf.Provider
	once     func(*schema) *layer // read at the start only
}

// File is a settings file, which must exist. A name that ends in .toml is read as TOML.
// One that ends in .yaml, .yml or .json needs [Source.Parser]. Any other has Open MPI's syntax.
// The path is not a pattern. A relative one is taken from the working folder at the time a store opens.
func File(path string) Source {
	return Source{origin: Origin{Kind: KindFile, Name: path}, target: &watch.Target{Path: path}}
}

// Dir is a folder with one file for each setting, as secrets are mounted. A file's name is
// the setting's, and its content, without a final line break, is the value. A []byte
// parameter gets the content as it is.
func Dir(path string) Source {
	return Source{origin: Origin{Kind: KindFile, Name: path}, target: &watch.Target{Path: path, Dir: true}}
}

// Provider is any koanf provider, which messages call by name. Give it [Source.Parser] if it
// provides bytes. A watching store also calls its Watch method if it has one, and its
// Unwatch method on closing.
func Provider(name string, provider koanf.Provider) Source {
	return Source{origin: Origin{Kind: KindProvider, Name: name}, provider: provider}
}

// Optional returns a source that counts as empty when its file or folder does not exist,
// and draws only a warning when its provider gives no answer or cannot be watched.
func (s Source) Optional() Source {
	s.optional = true
	return s
}

// Parser returns a file or provider whose bytes are read by one of koanf's parsers.
func (s Source) Parser(parser koanf.Parser) Source {
	s.parser = parser
	return s
}

// Override returns a file or provider that outranks all others, and [Store.Set] too.
// A setting that it outranks draws a warning.
func (s Source) Override() Source {
	s.origin.Kind = KindOverride
	return s
}

// Env is the variables of environ, as from os.Environ, whose names start with prefix in
// any letter case. It also supplies those named by [Param.FromEnv].
func Env(prefix string, environ []string) Source {
	variables := variablesOf(environ)
	return Source{once: func(s *schema) *layer {
		var given pairs
		for _, variable := range slices.Sorted(maps.Keys(variables)) {
			if name, ok := cutPrefixFold(variable, prefix); ok {
				// Without a prefix, most variables are not meant for this program.
				incidental := prefix == "" || strings.EqualFold(name, fileListName)
				origin := Origin{Kind: KindEnvironment, Name: variable}
				given = append(given, entry{name: name, raw: variables[variable], origin: origin, incidental: incidental})
			}
		}
		l := given.layer(s, Origin{Kind: KindEnvironment})
		l.environ, l.prefix = variables, prefix
		return l
	}}
}

// variablesOf keeps the last value of each variable, as os/exec does.
func variablesOf(environ []string) map[string]string {
	variables := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, text, _ := strings.Cut(pair, "=")
		variables[name] = withoutReturn(text)
	}
	return variables
}

// withoutReturn drops the carriage return that a shell leaves on the last word of each line of a
// script with CRLF line ends.
func withoutReturn(text string) string { return strings.TrimSuffix(text, "\r") }

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return "", false
}

// Values is literal settings, spelled as in a variable. Their kind is [KindSet].
func Values(values map[string]string) Source {
	values = maps.Clone(values)
	return Source{once: func(s *schema) *layer { return valuesLayer(s, values) }}
}

func valuesLayer(s *schema, values map[string]string) *layer {
	var given pairs
	for _, name := range slices.Sorted(maps.Keys(values)) {
		given = append(given, entry{name: flatName(name), raw: values[name], origin: Origin{Kind: KindSet}})
	}
	return given.layer(s, Origin{Kind: KindSet})
}

// Flags is the flags of a *flag.FlagSet or *pflag.FlagSet that the user gave. It is read when
// a store opens, so parse the set before that. The flag --cache-size sets cache_size; a flag
// that names no parameter is ignored, or draws a warning if it names a field of a structured one.
func Flags[F any](set interface{ Visit(func(*F)) }) Source {
	// Both packages' Flag types have these fields, and using them links neither package.
	for _, field := range []string{"Name", "Value"} {
		if _, ok := reflect.TypeFor[F]().FieldByName(field); !ok {
			panic("config: Flags needs a flag set of package flag or pflag")
		}
	}
	return Source{once: func(s *schema) *layer {
		var given pairs
		set.Visit(func(f *F) {
			flag := reflect.ValueOf(f).Elem()
			name, value := flag.FieldByName("Name").String(), flag.FieldByName("Value").Interface()
			e := entry{name: flatName(strings.ReplaceAll(name, "-", "_")), origin: Origin{Kind: KindFlag, Name: "--" + name}, incidental: true}
			e.raw = rawOfFlag(value)
			given = append(given, e)
		})
		return given.layer(s, Origin{Kind: KindFlag})
	}}
}

// rawOfFlag returns a flag's text, or the items of one of pflag's lists or maps.
func rawOfFlag(value any) any {
	if list, isList := value.(interface{ GetSlice() []string }); isList {
		items := slices.Clone(list.GetSlice())
		for i := range items {
			items[i] = withoutReturn(items[i])
		}
		return items
	}
	text := withoutReturn(fmt.Sprint(value))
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

// checkedParser holds a koanf parser to our limits and keeps the spellings that it loses. Its
// errors are marked, so that a provider's wrong answer can be told from its giving none.
type checkedParser struct{ koanf.Parser }

func (p checkedParser) Unmarshal(data []byte) (map[string]any, error) {
	if err := limit.CheckText(data); err != nil {
		return nil, parseError{err}
	}
	tree, err := p.Parser.Unmarshal(data)
	if err != nil {
		return nil, parseError{err}
	}
	scalar.KeepSpellings(tree, data)
	return tree, nil
}
