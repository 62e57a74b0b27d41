package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/usual"
)

const (
	defaultPrefix = "OMPI_MCA_"
	// sharedFileStem is in the names of the default files, and of Open MPI's own.
	sharedFileStem = "mca-params"
	// fileListName is the variable or flag that replaces the ordinary files.
	fileListName = "mca_base_param_files"
)

// Standard describes the standard sources. The zero value gives, strongest first:
//
//   - /etc/mca/mca-params-override.toml
//   - --mca NAME VALUE on the command line
//   - OMPI_MCA_NAME in the environment
//   - mca-params.toml in the working folder, in mca under the user's config folder, and in /etc/mca
//
// On Unix, one of these files is passed over with a warning if it belongs to another user, root
// aside, and lies in a folder that everyone can write to.
type Standard struct {
	_ struct{}

	// Prefix starts the name of every variable. The default is OMPI_MCA_.
	Prefix string
	// File is the name of the three ordinary files. The default is mca-params.toml. The
	// override file has -override before the extension.
	File string
	// Folder is the program's folder in the user's config folder and in /etc. The default is mca.
	Folder string
	// SystemFolder replaces that folder in /etc, for a program that is installed elsewhere.
	SystemFolder string
	// Flag is the flag that takes a name and a value, without dashes. The default is mca.
	Flag string

	// Args is searched for that flag, up to a lone "--". Nil means the process's arguments.
	Args []string
	// Environ holds the variables. Nil means os.Environ().
	Environ []string
	// Flags is the program's own flags, from [Flags]. They rank with the flag above.
	Flags Source
	// Files replaces the three ordinary files. Each must exist, and later ones win.
	// Empty paths are ignored, and if none is left the ordinary files apply.
	Files []string
	// Parsers reads files of other formats, by extension, such as ".yaml".
	Parsers map[string]koanf.Parser
}

// Sources returns the sources, weakest first. It reads no file.
func (s Standard) Sources() []Source {
	s = s.withDefaults()
	given, _ := s.scanArgs()
	ordinary, override := usual.Files(s.File, s.Folder, s.SystemFolder)
	sources := s.ordinaryFiles(ordinary, given)
	return append(sources, Env(s.Prefix, s.Environ), s.commandLine(given), s.usualFile(override).Override())
}

// OtherArgs returns the arguments without the settings that [Standard.Sources] takes from
// them. Parse those with the program's own flag set, which would refuse --mca NAME VALUE.
func (s Standard) OtherArgs() []string {
	_, others := s.withDefaults().scanArgs()
	return others
}

func (s Standard) withDefaults() Standard {
	s.Prefix = cmp.Or(s.Prefix, defaultPrefix)
	s.Flag = cmp.Or(s.Flag, "mca")
	if s.Args == nil && len(os.Args) > 0 {
		s.Args = os.Args[1:]
	}
	if s.Environ == nil {
		s.Environ = os.Environ()
	}
	return s
}

func (s Standard) file(path string) Source {
	return File(path).Parser(s.Parsers[strings.ToLower(filepath.Ext(path))])
}

// usualFile is a file that is read because of where it lies, though nobody has named it.
func (s Standard) usualFile(path string) Source {
	source := s.file(path).Optional()
	source.target.Guard = usual.Guard(path)
	return source
}

// sharedFiles returns the named files that other programs read too, if this one takes the shared
// variables: those in the list that all such programs inherit, and those in Open MPI's syntax.
func (s Standard) sharedFiles() []string {
	s = s.withDefaults()
	if !strings.EqualFold(s.Prefix, defaultPrefix) {
		return nil
	}
	given, _ := s.scanArgs()
	named, _ := s.namedFiles(given)
	conf := slices.DeleteFunc(named, func(path string) bool { return !strings.EqualFold(filepath.Ext(path), ".conf") })
	inherited, _ := listedFiles(s.listInVariable())
	return append(conf, inherited...)
}

func (s Standard) ordinaryFiles(usualPaths []string, flags pairs) []Source {
	var sources []Source
	if paths, named := s.namedFiles(flags); named {
		for _, path := range paths {
			sources = append(sources, s.file(path))
		}
		return sources
	}
	for _, path := range usualPaths {
		sources = append(sources, s.usualFile(path))
	}
	return sources
}

// namedFiles returns the files, weakest first, with which the user replaced the ordinary ones.
func (s Standard) namedFiles(flags pairs) (paths []string, named bool) {
	paths = slices.DeleteFunc(slices.Clone(s.Files), func(path string) bool { return path == "" })
	if len(paths) > 0 {
		return paths, true
	}
	for _, flag := range slices.Backward(flags) {
		if flag.name != fileListName || flag.raw == nil {
			continue
		}
		if paths, named = listedFiles(spell(flag.raw)); named {
			return paths, true
		}
	}
	return listedFiles(s.listInVariable())
}

func (s Standard) listInVariable() (list string) {
	variables := variablesOf(s.Environ)
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		if strings.EqualFold(variable, s.Prefix+fileListName) {
			list = variables[variable]
		}
	}
	return list
}

// listedFiles returns the files of a list, weakest first. An empty list counts as none given:
// it is what a script makes of a variable that is not set.
func listedFiles(list string) (paths []string, named bool) {
	if strings.TrimSpace(list) == "none" {
		return nil, true
	}
	for _, path := range slices.Backward(scalar.Split(list)) {
		if expanded, err := expandHome(path); err == nil {
			path = expanded
		}
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths, len(paths) > 0
}

// scanArgs parts the settings among Args from the rest. A setting without a value has a nil one.
func (s Standard) scanArgs() (given pairs, others []string) {
	others = []string{}
	args := s.Args
	next := func() (arg string, ok bool) {
		if ok = len(args) > 0; ok {
			arg, args = args[0], args[1:]
		}
		return arg, ok
	}
	for len(args) > 0 && args[0] != "--" {
		arg, _ := next()
		flag, setting, joined := strings.Cut(arg, "=")
		if flag != "--"+s.Flag && flag != "-"+s.Flag {
			others = append(others, arg)
			continue
		}
		if !joined {
			setting, _ = next()
		}
		name, text, ok := strings.Cut(setting, "=")
		if !ok {
			text, ok = next()
		}
		e := entry{name: flatName(name), origin: Origin{Kind: KindFlag, Name: strings.TrimSpace("--" + s.Flag + " " + name)}}
		if e.incidental = e.name == fileListName; ok && name != "" {
			e.raw = withoutReturn(text)
		}
		given = append(given, e)
	}
	return given, append(others, args...)
}

// commandLine joins the settings among Args with the program's own flags, as one source.
func (s Standard) commandLine(given pairs) Source {
	return Source{once: func(declared *schema) *layer {
		complete := slices.DeleteFunc(slices.Clone(given), func(e entry) bool { return e.raw == nil })
		if s.Flags.once != nil {
			complete = append(complete, s.Flags.once(declared).entries...)
		}
		l := complete.layer(declared, Origin{Kind: KindFlag})
		for _, e := range given {
			if e.raw == nil {
				l.fail(e.origin, fmt.Sprintf("want --%s NAME VALUE or --%[1]s NAME=VALUE", s.Flag))
			}
		}
		return l
	}}
}
