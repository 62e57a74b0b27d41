package config

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// Source is a place that settings come from. It is a plain value that opens nothing, so
// stores can share it. The zero Source is empty.
type Source source.Source

// File is a settings file, which must exist. A name that ends in .toml is read as TOML.
// One that ends in .yaml, .yml or .json needs [Source.Parser]. Any other has Open MPI's syntax.
// The path is not a pattern. A relative one is taken from the working folder at the time a store opens.
func File(path string) Source { return Source(source.File(path, watch.GuardNothing)) }

// Glob is the files that match a pattern such as conf.d/*.toml, each read as [File] does. They rank in the
// order of their names, and later ones win. Only the last part of the pattern can have wildcards. Hidden
// files and editors' backups are left out, and a watching store sees files come and go.
func Glob(pattern string) Source { return Source(source.Glob(pattern)) }

// DotEnv is a .env file, whose variables are read as [Env] reads those of the process.
func DotEnv(prefix, path string) Source { return Source(source.DotEnv(prefix, path)) }

// Dir is a folder with one file for each setting, as secrets are mounted. A file's name is
// the setting's, and its content, without a final line break, is the value. A []byte
// parameter gets the content as it is.
func Dir(path string) Source { return Source(source.Dir(path)) }

// Provider is any koanf provider, which messages call by name. Give it [Source.Parser] if it
// provides bytes. A watching store also calls its Watch method if it has one, and its
// Unwatch method on closing.
func Provider(name string, provider koanf.Provider) Source {
	return Source(source.Provider(name, provider))
}

// Optional returns a source that counts as empty when its file or folder does not exist or its path is "",
// and draws only a warning when its provider gives no answer.
func (s Source) Optional() Source { return Source(source.Source(s).Optional()) }

// Parser returns a file or provider whose bytes are read by one of koanf's parsers.
func (s Source) Parser(parser koanf.Parser) Source {
	return Source(source.Source(s).WithParser(parser))
}

// Expand returns a source in whose values ${NAME} and ${NAME:-default} stand for variables of the process,
// and $$ for a dollar sign. That happens after parsing, so a variable cannot add a key. A variable that is
// not set and has no default is an error.
func (s Source) Expand() Source { return Source(source.Source(s).Expand()) }

// SkipEmpty returns a source in which an empty value counts as not set.
func (s Source) SkipEmpty() Source { return Source(source.Source(s).SkipEmpty()) }

// Override returns a file or provider that outranks all others, and [Store.Set] too.
// A setting that it outranks draws a warning.
func (s Source) Override() Source { return Source(source.Source(s).Override()) }

// Env is the variables of environ, as from os.Environ, whose names start with prefix in
// any letter case. It also supplies those named by [Param.FromEnv]. NAME_FILE names a file that holds
// the value of NAME, unless name_file is itself a parameter.
func Env(prefix string, environ []string) Source { return Source(source.Env(prefix, environ)) }

// Values is literal settings, spelled as in a variable. Their kind is [KindSet].
func Values(values map[string]string) Source { return Source(source.Values(values)) }

// Flags is the flags of a *flag.FlagSet or *pflag.FlagSet that the user gave. It is read when
// a store opens, so parse the set before that. The flag --cache-size sets cache_size; a flag
// that names no parameter is ignored. Every flag of the set counts, so keep out of it those that
// could share a name with a library's parameter by chance.
func Flags[F any](set interface{ Visit(func(*F)) }) Source {
	// Both packages' Flag types have these fields, and using them links neither package.
	for _, field := range []string{"Name", "Value"} {
		if _, ok := reflect.TypeFor[F]().FieldByName(field); !ok {
			panic("config: Flags needs a flag set of package flag or pflag")
		}
	}
	return Source(source.Flags(func() (given []source.Flag) {
		set.Visit(func(f *F) {
			flag := reflect.ValueOf(f).Elem()
			value := source.ValueOfFlag(flag.FieldByName("Value").Interface().(fmt.Stringer))
			given = append(given, source.Flag{Name: flag.FieldByName("Name").String(), Value: value, Incidental: true})
		})
		return given
	}))
}

// ParsedFlags is a parsed command line that answers by a flag's name, as urfave/cli's *Command and *Context do.
type ParsedFlags interface {
	IsSet(name string) bool
	Value(name string) any
}

// NamedFlags is [Flags] for such a command line. Only the flags with these names are settings.
func NamedFlags(flags ParsedFlags, names ...string) Source {
	names = slices.Clone(names)
	return Source(source.Flags(func() (given []source.Flag) {
		for _, name := range names {
			if flags.IsSet(name) {
				given = append(given, source.Flag{Name: name, Value: source.ValueOfUrfaveFlag(flags.Value(name))})
			}
		}
		return given
	}))
}
