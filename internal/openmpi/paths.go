package openmpi

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
)

// This file finds the files that Open MPI reads.

// replaceParamFiles makes files, of which the last wins, the ones that Open MPI reads.
func (l *load) replaceParamFiles(files []string) {
	var paths []string
	at := config.Origin{Kind: config.KindFlag, Name: "--file"}
	for _, path := range slices.Backward(files) {
		// The job may start in another folder.
		if absolute, err := filepath.Abs(path); err == nil && l.exporting {
			path = absolute
		}
		if strings.Contains(path, ",") {
			l.report(config.SeverityError, paramFiles, at, "Open MPI cannot be given "+printable.Quote(path)+", since it splits paths at commas")
		}
		paths = append(paths, path)
	}
	list := strings.Join(paths, ",")
	l.chosenFiles = &entry{key: paramFiles, name: l.find(paramFiles), raw: list, clean: list, origin: at, ours: true, rank: rankFlags}
	l.setVariable(paramFiles, l.chosenFiles)
	l.setVariable("opal_"+paramFiles, l.chosenFiles)
}

// early returns the variable or flag that sets one of [readFirst], or nil.
func (l *load) early(key string) *entry { return l.variables.find(&name{text: key, project: "opal"}) }

// usualFiles returns the default of mca_base_param_files.
func (l *load) usualFiles() string {
	system := filepath.Join(l.etc(), "openmpi-mca-params.conf")
	_, noSystem := l.environ["OPAL_SYS_PARAMS_GIVEN"]
	_, noUser := l.environ["OPAL_USER_PARAMS_GIVEN"]
	switch {
	case l.major >= 5 && noSystem:
		return "none"
	case l.major >= 5 && noUser || l.home == "":
		return system
	}
	return filepath.Join(l.home, ".openmpi", "mca-params.conf") + "," + system
}

// ordinaryFiles returns the files that Open MPI reads, strongest first, and below them those that
// the old name of the list adds. If it reads no file at all, none says what makes that so.
func (l *load) ordinaryFiles() (listed, oldListed []string, none string) {
	current, old := l.early(paramFiles), l.early(oldParamFiles)
	switch last := cmp.Or(old, current); {
	case last != nil && last.raw == "none":
		return nil, nil, last.key + " = none"
	case last == nil && l.usualFiles() == "none":
		return nil, nil, "OPAL_SYS_PARAMS_GIVEN"
	}
	if listed = splitList(l.usualFiles()); current != nil {
		listed = l.filesOf(current)
	}
	if old != nil {
		oldListed = l.filesOf(old)
	}
	return listed, oldListed, ""
}

// filesOf splits a list of files, and reports what Open MPI skips in silence.
func (l *load) filesOf(e *entry) []string {
	paths := splitList(expandHome(e.raw, l.home))
	if len(paths) == 0 {
		l.fault(e, "Open MPI crashes on an empty list of files; write "+e.written(e.key, os.DevNull)+" to read no ordinary file")
	}
	if e == l.chosenFiles {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		switch {
		case err == nil && isTOML(path):
			l.fault(e, "Open MPI cannot read TOML; give "+printable.Cut(path)+" to mca with --file, or convert it with --to conf")
			return true
		case err == nil:
		case strings.Contains(path, ":"):
			l.fault(e, "only commas part the files, so Open MPI reads none of these; write "+
				e.written(e.key, printable.Excerpt(strings.ReplaceAll(e.raw, ":", ","))))
		case strings.HasPrefix(path, "~"):
			l.warn(e, "Open MPI skips "+printable.Quote(path)+", since it expands ~/ only at the very start; write the whole path")
		default:
			l.warn(e, "Open MPI skips "+printable.Quote(path)+", which does not exist")
		}
		return false
	})
}

// tuneFiles returns the files that mpirun --tune names, strongest first.
func (l *load) tuneFiles() []string {
	e := l.early(tuneFiles)
	if e == nil {
		return nil
	}
	folders := []string{filepath.Join(l.pkgdatadir, "amca-param-sets"), "."}
	if search := l.early("mca_base_param_file_path"); search != nil {
		folders = strings.Split(search.raw, ":")
	}
	base := "."
	if forced := l.early("mca_base_param_file_path_force"); forced != nil {
		base, folders = forced.raw, append(strings.Split(forced.raw, ":"), folders...)
	}
	var paths []string
	for _, file := range splitList(expandHome(e.raw, l.home)) {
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
			l.fault(e, "there is no "+printable.Quote(file)+", so Open MPI reads none of these tune files")
			return nil
		}
		paths = append(paths, filepath.Join(where[i], file))
	}
	return paths
}
