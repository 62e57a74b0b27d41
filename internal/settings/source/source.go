// Package source is the first stage of a load: it reads each source into a [Layer] of settings
// with their places. Every source is a koanf provider and every format a koanf parser. No value
// is decoded or ranked here.
package source

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/watch"
)

// A Source says where settings come from. It is a plain value that opens nothing. The zero Source is empty.
type Source struct{ spec }

type spec struct {
	origin                          problem.Origin
	optional                        bool
	shared                          bool
	parser                          koanf.Parser
	expand, skipEmpty, skipIfHidden bool
	// matched says that the file is one of those that match a pattern.
	matched bool
	// content, unless it is nil, is what the target was found to hold, so it is not read again.
	content *watch.Content
	// format, unless it is empty, is the extension that decides the syntax in place of the file's own.
	format string
	// dotEnvPrefix, unless it is nil, makes the file one of variables.
	dotEnvPrefix *string

	// envPrefix, unless it is nil, says that the source is the variables with that prefix.
	envPrefix *string

	// One of these is set.
	target   *watch.Target
	provider koanf.Provider
	constant func(*param.Schema) *Layer // for variables, flags and literal values
	pathless string                     // what kind of source has an empty path
}

// File is a settings file. Guard says how safe from other users it must be.
func File(path string, guard watch.Guard) Source {
	if path == "" {
		return withoutPath("file")
	}
	// The default files and Open MPI's own have this in their names.
	shared := strings.Contains(filepath.Base(path), "mca-params")
	origin := problem.Origin{Kind: problem.KindFile, Name: path}
	return Source{spec{origin: origin, shared: shared, target: &watch.Target{Path: path, Guard: guard}}}
}

// Dir is a folder with one file for each setting.
func Dir(path string) Source {
	if path == "" {
		return withoutPath("folder")
	}
	return Source{spec{origin: problem.Origin{Kind: problem.KindFile, Name: path}, target: &watch.Target{Path: path, Dir: true}}}
}

// withoutPath is a source whose path is empty, as when it comes from a variable that is not set.
// It counts as missing, and not as the working folder.
func withoutPath(what string) Source { return Source{spec{pathless: what}} }

// Provider is a program's own koanf provider, which messages call by name.
func Provider(name string, provider koanf.Provider) Source {
	return Source{spec{origin: problem.Origin{Kind: problem.KindProvider, Name: name}, provider: provider}}
}

func constant(read func(*param.Schema) *Layer) Source { return Source{spec{constant: read}} }

// Optional returns a source that may be absent.
func (s Source) Optional() Source {
	s.optional = true
	return s
}

// SkipIfHidden returns a source that counts as absent if the user may not look into its folder.
func (s Source) SkipIfHidden() Source {
	s.skipIfHidden = true
	return s
}

// Shared returns a source that other programs read too.
func (s Source) Shared() Source {
	s.shared = true
	return s
}

// WithParser returns a source whose bytes parser reads.
func (s Source) WithParser(parser koanf.Parser) Source {
	s.parser = parser
	return s
}

// Expand returns a source in whose values ${NAME} stands for a variable of the process.
func (s Source) Expand() Source {
	s.expand = true
	return s
}

// SkipEmpty returns a source in which an empty value counts as not set.
func (s Source) SkipEmpty() Source {
	s.skipEmpty = true
	return s
}

// Override returns a source that outranks all others.
func (s Source) Override() Source {
	s.origin.Kind = problem.KindOverride
	return s
}

// Absolute returns a source whose path does not depend on the working folder, which may change.
func (s Source) Absolute() Source {
	if s.target == nil {
		return s
	}
	// If the program has no working folder, reading says so.
	path, err := filepath.Abs(s.target.Path)
	// If a folder above the working folder is closed to this user, only the relative path leads to the file.
	if err == nil && !isHidden(path) {
		s.target = new(*s.target)
		s.target.Path = path
	}
	return s
}

// Replaced returns a file source that has another file's name and content. A name such as next.txt,
// whose extension says nothing, is read as the source's own file is.
func (s Source) Replaced(path string, content watch.Content) Source {
	extension, own := FormatOf(path), FormatOf(s.origin.Name)
	if extension != own && (extension == ".toml" || extension == ".conf") {
		s.parser, s.format = nil, ""
	} else if s.format == "" {
		s.format = cmp.Or(own, ".conf")
	}
	s.origin.Name, s.target, s.content, s.optional = path, &watch.Target{Path: path}, &content, false
	return s
}

// IsSettingsFile reports whether the source is one file, and not one of variables.
func (s Source) IsSettingsFile() bool {
	return s.target != nil && !s.target.Dir && s.dotEnvPrefix == nil
}

// CanBeMain reports whether the source can be the main file: a settings file that is no override, and no match of a pattern.
func (s Source) CanBeMain() bool {
	return s.IsSettingsFile() && s.origin.Kind == problem.KindFile && !s.matched
}

// Origin names the source.
func (s Source) Origin() problem.Origin { return s.origin }

// Describe names the file, the provider or the variables that the source reads, for a program's help. Others give "".
func (s Source) Describe() string {
	if s.envPrefix != nil {
		return "the variable " + *s.envPrefix + "NAME"
	}
	return s.origin.Name
}

// IsOptional reports whether the source may be absent.
func (s Source) IsOptional() bool { return s.optional }

// IsShared reports whether other programs read the source too.
func (s Source) IsShared() bool { return s.shared }

// Expands reports whether ${NAME} in a value stands for a variable.
func (s Source) Expands() bool { return s.expand }

// IsConstant reports whether the source cannot change while the program runs.
func (s Source) IsConstant() bool { return s.target == nil && s.provider == nil }

// Target returns the file or folder that the source reads, or nil.
func (s Source) Target() *watch.Target { return s.target }

// Provider returns the program's provider that the source reads, or nil.
func (s Source) Provider() koanf.Provider { return s.provider }

// Parser returns the parser that the program gave, or nil.
func (s Source) Parser() koanf.Parser { return s.parser }

// A FileReader returns the whole of a file or folder, as [watch.Read] does.
type FileReader func(context.Context, watch.Target) watch.Content

// Read reads the source as it is now. What is wrong with it is among the layer's problems.
func (s Source) Read(ctx context.Context, schema *param.Schema, readFile FileReader) *Layer {
	switch {
	case s.pathless != "" && !s.optional:
		l := &Layer{}
		l.fail(problem.Origin{Kind: problem.KindDefault}, "the path of a settings "+s.pathless+" is empty")
		return l
	case s.content != nil:
		return s.Parse(schema, *s.content)
	case s.target != nil:
		return s.Parse(schema, readFile(ctx, *s.target))
	case s.provider != nil:
		return s.finish(s.readProvider(schema))
	case s.constant != nil:
		return s.finish(s.constant(schema))
	}
	return &Layer{}
}

// All converts sources of package config's type.
func All[S ~struct{ spec }](sources []S) []Source {
	all := make([]Source, len(sources))
	for i, s := range sources {
		all[i] = Source(s)
	}
	return all
}
