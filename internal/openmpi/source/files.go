package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/usual"
	"github.com/mca/mca/internal/settings/watch"
)

// OverrideFile is the name of the site's file that outranks every other source.
const OverrideFile = "openmpi-mca-params-override.conf"

const systemFile = "openmpi-mca-params.conf"

// readFiles finds and reads the files, strongest first.
func (r reader) readFiles(ctx context.Context) {
	tomlFiles := slices.DeleteFunc(slices.Clone(r.Options.Files), func(path string) bool { return !IsTOML(path) })
	r.setFileList(slices.DeleteFunc(slices.Clone(r.Options.Files), IsTOML))
	override := config.Origin{Kind: config.KindOverride, Name: r.sysconfFile(r.catalog, OverrideFile)}
	if cause, at := r.filesTurnedOff(); cause != "" {
		if _, err := os.Stat(override.Name); err == nil {
			r.report(config.SeverityWarning, at.Key, at.Origin, cause+" turns off every file, and so also the site's "+override.Name)
		}
		r.readTOMLFiles(ctx, tomlFiles)
		r.readForwardedFiles(ctx, nil)
		return
	}
	listed := params.SplitList(r.DefaultFileList(r.catalog))
	if e := r.Variables.Early(params.ParamFiles); e != nil {
		listed = r.filesOf(e)
	}
	var oldListed []string
	if e := r.Variables.Early(params.OldParamFiles); e != nil {
		oldListed = r.filesOf(e)
	}
	r.addFile(override, watch.Read(ctx, watch.Target{Path: override.Name}), false)
	r.readTOMLFiles(ctx, tomlFiles)
	listed = append(r.tuneFiles(), listed...)
	stronger := len(r.Files)
	r.readForwardedFiles(ctx, slices.Concat(listed, oldListed))
	for _, forwarded := range r.Files[stronger:] {
		isForwarded := func(path string) bool { return forwarded.Found && path == forwarded.Path }
		listed, oldListed = slices.DeleteFunc(listed, isForwarded), slices.DeleteFunc(oldListed, isForwarded)
	}
	r.readList(ctx, listed, r.FileList != nil)
	before := len(r.Entries)
	r.readList(ctx, oldListed, false)
	for _, e := range r.Entries[before:] {
		e.InOldList = true
	}
}

// readList reads each file of a list once.
func (r reader) readList(ctx context.Context, paths []string, required bool) {
	for i, path := range paths {
		if !slices.Contains(paths[:i], path) {
			r.addFile(config.Origin{Kind: config.KindFile, Name: path}, watch.Read(ctx, watch.Target{Path: path}), required)
		}
	}
}

// readTOMLFiles reads the TOML override file, and then the named files or else the usual ones.
func (r reader) readTOMLFiles(ctx context.Context, named []string) {
	paths, override := usual.Files("", "", "")
	// Open MPI has an override file of its own, so this one is listed only where it exists.
	r.readUsualFile(ctx, override)
	if last := len(r.Files) - 1; !r.Files[last].Found {
		r.Files = r.Files[:last]
	}
	if len(named) > 0 {
		slices.Reverse(named)
		r.readList(ctx, named, true)
		return
	}
	for _, path := range slices.Backward(paths) {
		r.readUsualFile(ctx, path)
	}
}

// readUsualFile reads one of the standard TOML files, unless another user may have put it there.
func (r reader) readUsualFile(ctx context.Context, path string) {
	file := config.Origin{Kind: config.KindFile, Name: path}
	content := watch.Read(ctx, watch.Target{Path: path, Guard: usual.Guard(path)})
	if errors.Is(content.Err, watch.ErrUntrusted) {
		r.report(config.SeverityWarning, "", file, "is not applied: "+content.Err.Error())
		content.Err = fs.ErrNotExist
	}
	r.addFile(file, content, false)
}

// setFileList makes files, of which the last wins, the ones that Open MPI reads.
func (r reader) setFileList(files []string) {
	if len(files) == 0 {
		return
	}
	var paths []string
	at := config.Origin{Kind: config.KindFlag, Name: "--file"}
	for _, path := range slices.Backward(files) {
		// The job may start in another folder.
		if absolute, err := filepath.Abs(path); err == nil && r.Options.Exporting {
			path = absolute
		}
		if strings.Contains(path, ",") {
			r.report(config.SeverityError, params.ParamFiles, at, "Open MPI cannot be given "+printable.Quote(path)+", since it splits paths at commas")
		}
		paths = append(paths, path)
	}
	r.FileList = newEntry(r.catalog, params.ParamFiles, strings.Join(paths, ","), at, Line)
	r.FileList.Translated, r.FileList.Rank = true, RankFlags
	r.Variables[params.ParamFiles], r.Variables["opal_"+params.ParamFiles] = r.FileList, r.FileList
}

func (s *Set) sysconfFile(c *params.Catalog, name string) string {
	return filepath.Join(cmp.Or(s.Environ["OPAL_SYSCONFDIR"], c.SysconfDir), name)
}

// SystemFile returns the path of the installation's ordinary file.
func (s *Set) SystemFile(c *params.Catalog) string { return s.sysconfFile(c, systemFile) }

func (s *Set) userFile() string {
	return filepath.Join(s.Environ["HOME"], ".openmpi", "mca-params.conf")
}

// defaultFilesOff returns the variable for which version 5 reads no file by default, or "".
func (s *Set) defaultFilesOff(c *params.Catalog) string {
	if _, set := s.Environ["OPAL_SYS_PARAMS_GIVEN"]; set && c.Major >= 5 {
		return "OPAL_SYS_PARAMS_GIVEN"
	}
	// With this one, mpirun sets the other.
	if _, set := s.Environ["OMPIHOME"]; set && s.forwards(c) {
		return "OMPIHOME"
	}
	return ""
}

// DefaultFileList returns the default of [params.ParamFiles].
func (s *Set) DefaultFileList(c *params.Catalog) string {
	_, noUser := s.Environ["OPAL_USER_PARAMS_GIVEN"]
	switch {
	case s.defaultFilesOff(c) != "":
		return "none"
	case c.Major >= 5 && noUser || s.forwards(c) || c.NoUserFile || s.Environ["HOME"] == "":
		return s.SystemFile(c)
	}
	return s.userFile() + "," + s.SystemFile(c)
}

// filesTurnedOff returns what makes Open MPI read no file at all, if anything does, and where to report it.
func (r reader) filesTurnedOff() (cause string, at *Entry) {
	current, old := r.Variables.Early(params.ParamFiles), r.Variables.Early(params.OldParamFiles)
	switch last, variable := cmp.Or(old, current), r.defaultFilesOff(r.catalog); {
	case last != nil && last.Raw == "none":
		return last.Key + " = none", cmp.Or(current, old)
	case last == nil && variable != "":
		return variable, &Entry{Origin: config.Origin{Kind: config.KindEnvironment, Name: variable}}
	}
	return "", nil
}

// filesOf splits a list of files, and reports what Open MPI skips in silence.
func (r reader) filesOf(e *Entry) []string {
	report := func(severity config.Severity, message string) {
		r.Problems = append(r.Problems, e.Problem(severity, message))
	}
	paths := params.SplitList(params.ExpandHome(e.Raw, r.Environ["HOME"]))
	if len(paths) == 0 {
		report(config.SeverityError, "Open MPI crashes on an empty list of files; write "+e.Spell(e.Key, os.DevNull)+" to read no ordinary file")
	}
	if e == r.FileList {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		switch {
		case err == nil && IsTOML(path):
			report(config.SeverityError, "Open MPI cannot read TOML; give "+printable.Cut(path)+" to mca with --file, or convert it with --to conf")
			return true
		case err == nil:
		case strings.Contains(path, ":"):
			report(config.SeverityError, "only commas part the files, so Open MPI reads none of these; write "+e.Spell(e.Key, strings.ReplaceAll(e.Raw, ":", ",")))
		case strings.HasPrefix(path, "~"):
			report(config.SeverityWarning, "Open MPI skips "+printable.Quote(path)+", since it expands ~/ only at the very start; write the whole path")
		default:
			report(config.SeverityWarning, "Open MPI skips "+printable.Quote(path)+", which does not exist")
		}
		return false
	})
}

// tuneFiles returns the files that mpirun --tune names, strongest first.
func (r reader) tuneFiles() []string {
	e := r.Variables.Early(params.TuneFiles)
	if e == nil {
		return nil
	}
	folders := []string{filepath.Join(r.catalog.PkgDataDir, "amca-param-sets"), "."}
	if search := r.Variables.Early(params.SearchPath); search != nil {
		folders = strings.Split(params.ExpandHome(search.Raw, r.Environ["HOME"]), ":")
	}
	base := "."
	if forced := r.Variables.Early(params.ForcedPath); forced != nil {
		base = params.ExpandHome(forced.Raw, r.Environ["HOME"])
		folders = append(strings.Split(base, ":"), folders...)
	}
	folders = r.expandFolders(folders)
	var paths []string
	for _, file := range params.SplitList(params.ExpandHome(e.Raw, r.Environ["HOME"])) {
		where := folders
		if filepath.IsAbs(file) {
			where = []string{""}
		} else if strings.Contains(file, "/") {
			where = []string{base}
		}
		i := slices.IndexFunc(where, func(folder string) bool {
			_, err := os.Stat(filepath.Join(folder, file))
			return err == nil
		})
		if i < 0 {
			r.Problems = append(r.Problems, e.Problem(config.SeverityError, "there is no "+printable.Quote(file)+", so Open MPI reads none of these tune files"))
			return nil
		}
		paths = append(paths, filepath.Join(where[i], file))
	}
	return paths
}

// expandFolders replaces a leading $NAME in each folder of a search path, and leaves out those whose variable is not set.
func (r reader) expandFolders(folders []string) (expanded []string) {
	for _, folder := range folders {
		first, rest, _ := strings.Cut(folder, "/")
		name, isVariable := strings.CutPrefix(first, "$")
		if !isVariable {
			expanded = append(expanded, folder)
		} else if value, set := r.Environ[name]; set {
			expanded = append(expanded, filepath.Join(value, rest))
		}
	}
	return expanded
}
