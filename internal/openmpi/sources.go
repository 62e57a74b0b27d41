package openmpi

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/tomlfile"
	"github.com/mca/mca/internal/settings/usual"
	"github.com/mca/mca/internal/settings/watch"
)

// This file reads the sources, in Open MPI's order.

// The ranks of the sources. Each file has one of its own, from rankFiles on.
const (
	rankOverride = iota
	rankFlags
	rankVariables
	rankFiles
)

const (
	paramFiles    = "mca_base_param_files"
	oldParamFiles = "mca_param_files"
	tuneFiles     = "mca_base_envar_file_prefix"
	overridePath  = "mca_base_override_param_file"
	overrideFile  = "openmpi-mca-params-override.conf"
)

// readFirst holds the parameters that Open MPI looks up before it has read any file.
var readFirst = []string{
	paramFiles, tuneFiles, overridePath, "mca_base_suppress_override_warning",
	"mca_base_param_file_prefix", "mca_base_param_file_path", "mca_base_param_file_path_force",
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

func (l *load) readSources(ctx context.Context) {
	l.readVariables()
	l.readFlags()
	var ours, theirs []string
	for _, path := range l.opts.Files {
		if isTOML(path) {
			ours = append(ours, path)
		} else {
			theirs = append(theirs, path)
		}
	}
	if theirs != nil {
		l.replaceParamFiles(theirs)
	}
	listed, oldListed, none := l.ordinaryFiles()
	override := filepath.Join(l.etc(), overrideFile)
	if none == "" {
		l.override.addAll(l.readFile(ctx, override, config.KindOverride, false))
	} else if _, err := os.Stat(override); err == nil {
		at := cmp.Or(l.early(paramFiles), l.early(oldParamFiles), &entry{origin: config.Origin{Kind: config.KindEnvironment, Name: none}})
		l.report(config.SeverityWarning, at.key, at.origin, none+" turns off every file, and so also the site's "+override)
	}
	l.readOurFiles(ctx, ours)
	if none == "" {
		listed = append(l.tuneFiles(), listed...)
	}
	l.readList(ctx, l.listed, listed, theirs != nil)
	l.readList(ctx, l.oldListed, oldListed, false)
}

// readOurFiles reads the TOML files. Those that are named, of which the last wins, replace the ordinary ones.
func (l *load) readOurFiles(ctx context.Context, named []string) {
	paths, override := usual.Files("", "", "")
	// Open MPI has an override file of its own, so ours is listed only where there is one.
	l.readUsualFile(ctx, override)
	if !l.files[len(l.files)-1].Found {
		l.files = l.files[:len(l.files)-1]
	}
	for _, path := range slices.Backward(named) {
		l.readFile(ctx, path, config.KindFile, true)
	}
	if named == nil {
		for _, path := range slices.Backward(paths) {
			l.readUsualFile(ctx, path)
		}
	}
}

// readUsualFile reads one of our standard files, unless another user may have put it there.
func (l *load) readUsualFile(ctx context.Context, path string) {
	content := watch.Read(ctx, watch.Target{Path: path, Guard: usual.Guard(path)})
	if errors.Is(content.Err, watch.ErrUntrusted) {
		l.report(config.SeverityWarning, "", config.Origin{Kind: config.KindFile, Name: path}, "is not applied: "+content.Err.Error())
		content.Err = fs.ErrNotExist
	}
	l.addFile(path, config.KindFile, content, false)
}

func (l *load) etc() string { return cmp.Or(l.environ["OPAL_SYSCONFDIR"], l.sysconfdir) }

func (l *load) readVariables() {
	for _, variable := range slices.Sorted(maps.Keys(l.environ)) {
		at := config.Origin{Kind: config.KindEnvironment, Name: variable}
		key, ok := strings.CutPrefix(variable, variablePrefix)
		if n := len(variablePrefix); !ok && len(variable) > n && strings.EqualFold(variable[:n], variablePrefix) {
			l.report(config.SeverityWarning, variable[n:], at, "Open MPI ignores it, since the prefix must be in capitals; write "+
				variablePrefix+printable.Cut(strings.ToLower(variable[n:])))
		}
		if value := l.environ[variable]; ok && !l.fromLauncher(key) {
			l.addVariable(&entry{key: key, name: l.find(key), raw: value, clean: value, origin: at, syntax: syntaxVariable, rank: rankVariables})
		}
	}
}

func (l *load) readFlags() {
	for _, setting := range l.opts.Flags {
		key, value, _ := strings.Cut(setting, "=")
		at := config.Origin{Kind: config.KindFlag, Name: "--mca " + key}
		e := &entry{key: key, name: l.find(key), raw: value, clean: value, origin: at, syntax: syntaxOption}
		if l.exporting {
			e = l.ourEntry(strings.ReplaceAll(key, ".", "_"), value, at, syntaxOption)
		}
		e.rank = rankFlags
		l.addVariable(e)
	}
}

func (l *load) addVariable(e *entry) {
	l.entries = append(l.entries, e)
	if !e.lost {
		l.setVariable(e.key, e)
	}
}

// readList reads files, the strongest first, into one table.
func (l *load) readList(ctx context.Context, into table, paths []string, required bool) {
	var files [][]*entry
	for i, path := range paths {
		if !slices.Contains(paths[:i], path) {
			files = append(files, l.readFile(ctx, path, config.KindFile, required))
		}
	}
	for _, entries := range slices.Backward(files) {
		into.addAll(entries)
	}
}

// readFile reads a source that ranks below those read so far.
func (l *load) readFile(ctx context.Context, path string, kind config.Kind, required bool) []*entry {
	return l.addFile(path, kind, watch.Read(ctx, watch.Target{Path: path}), required)
}

func (l *load) addFile(path string, kind config.Kind, content watch.Content, required bool) []*entry {
	file, found := config.Origin{Kind: kind, Name: path}, !errors.Is(content.Err, fs.ErrNotExist)
	l.files = append(l.files, config.FileStatus{Path: path, Kind: kind, Found: found})
	if content.Err != nil {
		if found || required {
			l.report(config.SeverityError, "", file, "cannot be read: "+content.Err.Error())
		}
		return nil
	}
	entries, _ := l.parse(file, content.Data)
	return entries
}

var errFormat = errors.New("YAML and JSON are not read: write a .toml file, or one of key = value lines")

// parse adds a file's settings to the load. It reports false if the file is refused whole.
func (l *load) parse(file config.Origin, data []byte) (entries []*entry, ok bool) {
	var err error
	switch strings.ToLower(filepath.Ext(file.Name)) {
	case ".toml":
		entries, err = l.parseTOML(file, data)
	case ".yaml", ".yml", ".json":
		err = errFormat
	default:
		entries, err = l.parseConf(file, data)
	}
	if syntax, ok := errors.AsType[*tomlfile.Error](err); ok {
		file.Line, err = syntax.Line, errors.New(syntax.Message)
	}
	if err != nil {
		l.report(config.SeverityError, "", file, err.Error())
	}
	for _, e := range entries {
		if e.rank = rankFiles + len(l.files); file.Kind == config.KindOverride {
			e.rank = rankOverride
		}
	}
	l.entries = append(l.entries, entries...)
	return entries, err == nil
}
