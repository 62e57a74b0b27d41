package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/usual"
	"github.com/mca/mca/internal/settings/watch"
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
	// Flags is the program's own flags, from [Flags] or [NamedFlags]. They rank with the flag above.
	Flags Source
	// Files replaces the three ordinary files. Each must exist, and later ones win.
	// Empty paths are ignored, and if none is left the ordinary files apply.
	Files []string
	// Parsers reads files of other formats, by extension, such as ".yaml".
	Parsers map[string]koanf.Parser

	// Layers are further sources, such as a [Glob] or a [DotEnv]. They rank above the files and below
	// the variables, and later ones win.
	Layers []Source
	// Expand applies [Source.Expand] to the standard files, and SkipEmpty applies [Source.SkipEmpty] to the variables.
	Expand, SkipEmpty bool
}

// Sources returns the sources, weakest first. It reads no file.
func (s Standard) Sources() []Source {
	s = s.withDefaults()
	commandLine := source.ScanArgs(s.Flag, s.Args)
	ordinary, override := usual.Files(s.File, s.Folder, s.SystemFolder)
	sources, named := s.namedFiles(commandLine)
	if !named {
		for _, path := range ordinary {
			file := s.usualFile(path)
			// A service is often started in another user's folder, or with a home that is not its own.
			if filepath.Dir(path) != filepath.Dir(override) {
				file = Source(source.Source(file).SkipIfHidden())
			}
			sources = append(sources, file)
		}
	}
	flags := Source(commandLine.Source(source.Source(s.Flags)))
	own, copiedByMpirun := source.EnvUnderMpirun(s.Prefix, s.Environ)
	if copiedByMpirun != nil {
		sources = slices.Insert(sources, 0, Source(*copiedByMpirun))
	}
	variables := Source(own)
	if s.SkipEmpty {
		variables = variables.SkipEmpty()
	}
	return slices.Concat(sources, s.Layers, []Source{variables, flags, s.usualFile(override).Override()})
}

// OtherArgs returns the arguments without the settings that [Standard.Sources] takes from
// them. Parse those with the program's own flag set, which would refuse --mca NAME VALUE.
func (s Standard) OtherArgs() []string {
	s = s.withDefaults()
	return source.ScanArgs(s.Flag, s.Args).Others
}

func (s Standard) withDefaults() Standard {
	s.Prefix = cmp.Or(s.Prefix, param.SharedPrefix)
	s.Flag = cmp.Or(s.Flag, "mca")
	if s.Args == nil && len(os.Args) > 0 {
		s.Args = os.Args[1:]
	}
	if s.Environ == nil {
		s.Environ = os.Environ()
	}
	return s
}

func (s Standard) file(path string, guard watch.Guard) source.Source {
	format := source.FormatOf(path, slices.Collect(maps.Keys(s.Parsers))...)
	file := source.File(path, guard).WithParser(s.Parsers[format])
	if s.Expand {
		return file.Expand()
	}
	return file
}

// usualFile is a file that is read because of where it lies, though nobody has named it.
func (s Standard) usualFile(path string) Source {
	return Source(s.file(path, usual.Guard(path)).Optional())
}

// namedFiles returns the files, weakest first, with which the user replaced the ordinary ones.
func (s Standard) namedFiles(commandLine source.CommandLine) (files []Source, named bool) {
	paths := slices.DeleteFunc(slices.Clone(s.Files), func(path string) bool { return path == "" })
	named = len(paths) > 0
	inVariable := s.listInVariable()
	for _, list := range slices.Backward(append([]string{inVariable}, commandLine.ValuesOf(param.FileListName)...)) {
		if !named {
			paths, named = listedFiles(list)
		}
	}
	inherited, _ := listedFiles(inVariable)
	for _, path := range paths {
		file := s.file(path, watch.GuardNothing)
		// Every program with the shared prefix inherits the variable's list, and Open MPI reads .conf files.
		if strings.EqualFold(s.Prefix, param.SharedPrefix) && (slices.Contains(inherited, path) || strings.EqualFold(filepath.Ext(path), ".conf")) {
			file = file.Shared()
		}
		files = append(files, Source(file))
	}
	return files, named
}

func (s Standard) listInVariable() (list string) {
	variables := source.Variables(s.Environ)
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		if strings.EqualFold(variable, s.Prefix+param.FileListName) {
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
		if expanded, err := codec.ExpandHome(path); err == nil {
			path = expanded
		}
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths, len(paths) > 0
}
