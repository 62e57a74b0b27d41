// Package source reads the settings that Open MPI is given in variables, flags and files. It
// reports what cannot be read, and leaves the judging of names and values to package lint.
package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/launcher"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
	settings "github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/tomlfile"
	"github.com/mca/mca/internal/settings/watch"
)

// Options says what a job is started with.
type Options struct {
	// Environ holds the variables. Nil means os.Environ().
	Environ []string
	// Flags holds NAME=VALUE for each --mca.
	Flags []string
	// Files must exist, and later ones win. Those that end in .toml replace the usual
	// mca-params.toml files, and any others replace Open MPI's ordinary files.
	Files []string
	// Allow holds patterns, as for [path.Match], of names that are valid although the catalog
	// lacks them. A component counts as the name framework_component_.
	Allow []string
	// Exporting says that the flags reach Open MPI as exported variables, and not through mpirun.
	Exporting bool
	// Command is the command that starts the job. If it is mpirun, its flags count.
	Command []string
	// OnThisMachine says that the catalog is of this machine's installation, so that the job sees its files.
	OnThisMachine bool
	// WithoutMpirun says that something else starts the processes, such as srun.
	WithoutMpirun bool
}

// Set is all that the sources say.
type Set struct {
	Options Options
	Entries []*Entry
	// FileList is the setting that makes Open MPI read [Options.Files], if any. It is not among Entries.
	FileList *Entry
	// Variables holds the entries of the variables and the flags.
	Variables Variables
	// Environ holds all variables, by their whole names.
	Environ map[string]string
	// Files holds the files that were looked for, strongest first.
	Files    []config.FileStatus
	Problems []config.Problem

	// Launcher holds the settings of PRRTE and PMIx. They are not among Entries.
	Launcher []*Entry
	// Command is mpirun's command line, and Script the file that has it, if any.
	Command mpirun.Line
	Script  string
	// LauncherInScript holds the last value that the Script exports for each of the launcher's variables, at any line.
	LauncherInScript map[string]string
	// Partial says that any other parameter may be set too, where only a run would show it.
	Partial bool
	// Doubtful holds the [Entry.Identity] of the parameters whose value only a run would show.
	Doubtful map[string]bool
	// Silenced holds the lines whose findings a comment turns off.
	Silenced []Silence
	Disk     Disk
}

// Variables is what Open MPI finds in its environment, by the name after [Prefix].
type Variables map[string]*Entry

// Find returns the entry for a name, or nil. The name with its project in front always wins.
func (v Variables) Find(project, name string) *Entry { return cmp.Or(v[project+"_"+name], v[name]) }

// Early is Find for a parameter that Open MPI reads before any file, which a dump may lack.
func (v Variables) Early(name string) *Entry { return v.Find("opal", name) }

// InJob reports whether the variables are those of a process that mpirun has started.
func (s *Set) InJob() bool { return s.Environ["OMPI_COMM_WORLD_RANK"] != "" }

// A reader fills a Set.
type reader struct {
	*Set
	catalog *params.Catalog
	// format, unless it is empty, is the extension that decides the syntax in place of the file's own.
	format string
}

// Read reads the variables, the flags, the TOML files and the installation's own files. It blocks
// for at most a few seconds on a file that is still being written.
func Read(ctx context.Context, c *params.Catalog, opts Options) *Set {
	if opts.Environ == nil {
		opts.Environ = os.Environ()
	}
	r := reader{&Set{Options: opts, Variables: Variables{}, Environ: map[string]string{}}, c, ""}
	// Of a variable that is there twice, C finds the first.
	for _, pair := range slices.Backward(opts.Environ) {
		variable, value, _ := strings.Cut(pair, "=")
		r.Environ[variable] = value
	}
	r.readVariables()
	r.readFlags()
	r.readCommand()
	r.readFiles(ctx)
	r.readLauncherFiles(ctx)
	r.Disk = NewDisk(ctx, opts.OnThisMachine, "")
	r.AddTuneFiles(c)
	return r.Set
}

// Parse returns the set whose only source is one file, and false if that is refused whole.
// Format is the extension that decides the syntax, or "" for the file's own.
func Parse(c *params.Catalog, file config.Origin, format string, content watch.Content, allow []string) (*Set, bool) {
	r := reader{&Set{Options: Options{Allow: allow}, Variables: Variables{}}, c, format}
	ok := r.addFile(file, content, true)
	return r.Set, ok
}

func (r reader) report(severity config.Severity, key string, at config.Origin, message string) {
	r.Problems = append(r.Problems, problem.New(severity, key, at, message))
}

func (r reader) readVariables() {
	for _, variable := range slices.Sorted(maps.Keys(r.Environ)) {
		at := config.Origin{Kind: config.KindEnvironment, Name: variable}
		switch key, hasPrefix := CutPrefix(variable); {
		case !hasPrefix:
			if e := NewVariable(r.catalog, variable, r.Environ[variable], at); e != nil && !r.InJob() {
				r.Add(e)
			} else if advice := Misnamed(r.catalog, variable); advice != "" && strings.Contains(variable, "_MCA_") {
				r.report(config.SeverityWarning, variable, at, advice)
			}
		case variable != Prefix+key:
			r.report(config.SeverityWarning, key, at, "Open MPI ignores it, since the prefix must be in capitals; write "+
				Prefix+printable.Cut(strings.ToLower(key)))
		case !r.setByLauncher(key):
			r.addVariable(newEntry(r.catalog, key, r.Environ[variable], at, Variable), RankVariables)
		}
	}
}

// CutPrefix returns what follows [Prefix], in any letter case, or else all of name and false.
func CutPrefix(name string) (string, bool) {
	if len(name) > len(Prefix) && strings.EqualFold(name[:len(Prefix)], Prefix) {
		return name[len(Prefix):], true
	}
	return name, false
}

func (r reader) setByLauncher(key string) bool {
	moved := r.catalog.MovedTo(key)
	// Slurm, like a careful site, sets a moved name under both prefixes.
	if _, both := r.Environ[moved]; both && moved != "" {
		return true
	}
	return strings.HasPrefix(key, "SOURCE_") || r.InJob() && r.catalog.Find(key) == nil && launcher.Sets(key)
}

func (r reader) readFlags() {
	for _, setting := range r.Options.Flags {
		key, value, _ := strings.Cut(setting, "=")
		at := config.Origin{Kind: config.KindFlag, Name: "--mca " + key}
		if r.Options.Exporting {
			r.addVariable(translate(r.catalog, strings.ReplaceAll(key, ".", "_"), value, at, Flag), RankFlags)
		} else {
			r.Add(NewFlag(r.catalog, key, value, at))
		}
	}
}

func (r reader) addVariable(e *Entry, rank int) {
	e.Rank = rank
	r.Add(e)
}

// addFile adds a file that ranks below those added so far. It returns false if the file is refused whole.
func (r reader) addFile(file config.Origin, content watch.Content, required bool) bool {
	found := !errors.Is(content.Err, fs.ErrNotExist)
	r.Files = append(r.Files, config.FileStatus{Path: file.Name, Kind: file.Kind, Found: found})
	if content.Err != nil {
		if found || required {
			r.report(config.SeverityError, "", file, "cannot be read: "+content.Err.Error())
		}
		return false
	}
	c, owner := r.catalog, LauncherOf(file.Name)
	if owner != "" {
		c = c.Launcher(owner)
	}
	entries, problems, err := parseFile(c, file, r.format, content.Data)
	if syntax, ok := errors.AsType[*tomlfile.Error](err); ok {
		file.Line, err = syntax.Line, errors.New(syntax.Message)
	}
	if err != nil {
		r.report(config.SeverityError, "", file, err.Error())
		return false
	}
	for _, e := range entries {
		e.Rank = RankFiles + len(r.Files)
		if file.Kind == config.KindOverride {
			e.Rank = RankOverride
		}
		if owner != "" {
			e.Launcher, e.MovedTo = owner, ""
		}
		r.Add(e)
	}
	r.Problems = append(r.Problems, problems...)
	isTOML := cmp.Or(r.format, settings.FormatOf(file.Name)) == ".toml"
	r.Silenced = append(r.Silenced, SilenceIn(file.Name, string(content.Data), isTOML))
	return true
}

func parseFile(c *params.Catalog, file config.Origin, format string, data []byte) ([]*Entry, []config.Problem, error) {
	text, err := scalar.Decode(data)
	switch extension := cmp.Or(format, settings.FormatOf(file.Name)); {
	case extension == ".yaml" || extension == ".yml" || extension == ".json":
		return nil, nil, errors.New("YAML and JSON are not read: write a .toml file, or one of key = value lines")
	case err != nil:
		return nil, nil, err
	case extension == ".toml":
		entries, err := parseTOML(c, file, text)
		return entries, nil, err
	}
	p := confParser{catalog: c}
	err = p.parse(file, string(data), text)
	return p.entries, p.problems, err
}

// IsTOML reports whether a file is read as TOML.
func IsTOML(path string) bool { return settings.FormatOf(path) == ".toml" }
