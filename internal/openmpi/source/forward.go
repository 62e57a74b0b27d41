package source

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/watch"
)

// The mpirun of version 5 reads some files itself, and forwards their lines to the job as variables, wherever
// no such variable is set. It then tells the job not to read those files. PMIx does this, in pmdl_ompi.c.

// forwards reports whether version 5's mpirun is still to start the job.
func (s *Set) forwards(c *params.Catalog) bool {
	return c.Major >= 5 && !s.Options.WithoutMpirun && !s.InJob()
}

// readForwardedFiles reads the files that mpirun forwards, strongest first. Listed are those that the job reads too.
func (r reader) readForwardedFiles(ctx context.Context, listed []string) {
	if !r.forwards(r.catalog) {
		return
	}
	var paths []string
	if folder, set := r.Environ["OMPIHOME"]; set {
		paths = append(paths, filepath.Join("/", folder, "etc", systemFile))
	}
	if r.Environ["HOME"] != "" {
		paths = append(paths, r.userFile())
	}
	for _, path := range paths {
		before := len(r.Entries)
		r.addFile(config.Origin{Kind: config.KindFile, Name: path}, watch.Read(ctx, watch.Target{Path: path}), false)
		for _, e := range slices.Backward(r.Entries[before:]) {
			r.forward(e, slices.Contains(listed, path))
		}
	}
}

func (r reader) forward(e *Entry, alsoListed bool) {
	switch {
	case !e.Competes():
	case e.Name == nil || !takenByLauncher(e.Key):
		e.Forwarded = true
		if r.Variables[e.Key] == nil {
			r.Variables[e.Key] = e
		}
	case !alsoListed:
		e.Dropped = true
		r.Problems = append(r.Problems, e.Problem(config.SeverityWarning,
			"mpirun takes this line for its own launcher, so the job never gets it; set "+Prefix+e.Key+" instead"))
	}
}

// takenByLauncher reports whether mpirun forwards one of the library's names with the prefix of PMIx or PRRTE.
func takenByLauncher(key string) bool {
	// mpirun applies this list itself.
	if strings.HasPrefix(key, "mca_base_env_list") {
		return false
	}
	framework, _, _ := strings.Cut(key, "_")
	return slices.Contains([]string{"hwloc", "if", "mca", "pmix", "reachable"}, framework)
}
