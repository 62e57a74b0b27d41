package source

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/watch"
)

// This file reads the settings of PRRTE and PMIx, which the library's lookup never sees.

// LauncherOf returns the prefix of the launcher's variables if path is a file of PRRTE or PMIx, and else "".
func LauncherOf(path string) string {
	folder, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
	switch {
	case name == "prte-mca-params.conf", folder == ".prte" && name == "mca-params.conf":
		return params.PRRTEPrefix
	case name == "pmix-mca-params.conf", folder == ".pmix" && name == "mca-params.conf":
		return params.PMIxPrefix
	}
	return ""
}

// NewVariable returns the entry for a variable of Open MPI, PRRTE or PMIx, and nil for any other.
func NewVariable(c *params.Catalog, variable, value string, at config.Origin) *Entry {
	var e *Entry
	if prefix, key := params.CutLauncherPrefix(variable); prefix != "" {
		e = newEntry(c.Launcher(prefix), key, value, at, Variable)
		e.Launcher, e.MovedTo = prefix, ""
	} else if key, _ := CutPrefix(variable); variable == Prefix+key {
		e = newEntry(c, key, value, at, Variable)
	} else {
		return nil
	}
	e.Rank = RankVariables
	return e
}

// NewFlag returns the entry for mpirun's --mca, which version 5 hands on to the launcher if the name is one of its.
func NewFlag(c *params.Catalog, key, value string, at config.Origin) *Entry {
	e := NewVariable(c, cmp.Or(c.RoutedTo(key), Prefix+key), value, at)
	if e == nil {
		e = newEntry(c, key, value, at, Flag)
	}
	e.Syntax, e.Rank = Flag, RankFlags
	return e
}

// Add adds an entry that has its rank.
func (s *Set) Add(e *Entry) {
	if e.Launcher != "" {
		s.Launcher = append(s.Launcher, e)
		return
	}
	s.Entries = append(s.Entries, e)
	if !e.Dropped && (e.Rank == RankFlags || e.Rank == RankVariables) {
		s.Variables[e.Key] = e
	}
}

// LauncherWinner returns the strongest entry that sets one of the launcher's variables, or nil.
func (s *Set) LauncherWinner(variables ...string) (winner *Entry) {
	for _, e := range s.Launcher {
		if !e.Dropped && (winner == nil || e.Rank <= winner.Rank) && slices.Contains(variables, e.Launcher+e.Key) {
			winner = e
		}
	}
	return winner
}

// readLauncherFiles reads those of the launcher's usual files that exist.
func (r reader) readLauncherFiles(ctx context.Context) {
	if r.catalog.Major < 5 {
		return
	}
	var paths []string
	if home := r.Environ["HOME"]; home != "" {
		paths = append(paths, filepath.Join(home, ".prte", "mca-params.conf"), filepath.Join(home, ".pmix", "mca-params.conf"))
	}
	for _, path := range append(paths, r.sysconfFile(r.catalog, "prte-mca-params.conf"), r.sysconfFile(r.catalog, "pmix-mca-params.conf")) {
		if _, err := os.Stat(path); err == nil {
			r.addFile(config.Origin{Kind: config.KindFile, Name: path}, watch.Read(ctx, watch.Target{Path: path}), false)
		}
	}
}
