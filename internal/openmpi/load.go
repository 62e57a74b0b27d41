package openmpi

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
)

// Options says what a job is started with. Use keyed fields.
type Options struct {
	_ struct{}

	// Environ holds the variables. Nil means os.Environ().
	Environ []string
	// Flags holds NAME=VALUE for each --mca.
	Flags []string
	// Files must exist, and later ones win. Those that end in .toml replace the usual
	// mca-params.toml files, and any others Open MPI's ordinary files.
	Files []string
	// Allow holds patterns, as for [path.Match], of names that are valid although the catalog
	// lacks them. A component counts as the name framework_component_.
	Allow []string
}

// Load reads the installation's own files, the variables, the flags and the TOML files, and
// reports what Open MPI makes of them.
func (c *Catalog) Load(ctx context.Context, opts Options) *Report {
	l := c.newLoad(opts)
	l.readSources(ctx)
	return l.finish()
}

// LoadFile judges one file by itself. Of opts it heeds only Allow. In the report, the
// parameters that only a variable can set, such as mca_base_param_files, are read-only.
func (c *Catalog) LoadFile(ctx context.Context, path string, opts Options) *Report {
	l := c.newLoad(Options{Environ: []string{}, Allow: opts.Allow})
	l.alone = true
	if filepath.Base(path) == overrideFile {
		l.override.addAll(l.readFile(ctx, path, config.KindOverride, true))
	} else {
		l.listed.addAll(l.readFile(ctx, path, config.KindFile, true))
	}
	return l.finish()
}

// A load is one reading of the sources.
type load struct {
	*Catalog
	opts    Options
	environ map[string]string
	home    string
	// exporting says that the flags reach Open MPI through us, and not through mpirun.
	exporting bool
	// alone says that one file is the only source.
	alone bool

	entries  []*entry
	files    []config.FileStatus
	problems []config.Problem
	// chosenFiles is the list of files that [Options.Files] makes, if any.
	chosenFiles *entry

	// Open MPI looks each name up in these, in this order.
	override, variables, listed, oldListed table

	outcomes map[string]*outcome // by subject
	usables  map[[2]string]bool  // by framework and component
	lastOf   map[repeat]*entry
	exports  map[string]string // by variable
}

func (c *Catalog) newLoad(opts Options) *load {
	l := &load{
		Catalog: c, opts: opts, environ: map[string]string{}, outcomes: map[string]*outcome{}, exports: map[string]string{},
		lastOf: map[repeat]*entry{}, usables: map[[2]string]bool{},
		override: table{}, variables: table{}, listed: table{}, oldListed: table{},
	}
	if opts.Environ == nil {
		opts.Environ = os.Environ()
	}
	// Of a variable that is there twice, C finds the first.
	for _, pair := range slices.Backward(opts.Environ) {
		variable, value, _ := strings.Cut(pair, "=")
		l.environ[variable] = value
	}
	l.home = l.environ["HOME"]
	return l
}

func (l *load) finish() *Report {
	l.resolve()
	report := &Report{load: l}
	for _, e := range l.entries {
		if report.Checked++; l.judgeName(e) {
			report.Unknown++
		}
	}
	for _, e := range l.entries {
		if !e.lost || e.ours {
			l.judgePlace(e)
		}
	}
	l.judgeSelection()
	order := map[string]int{}
	for i, file := range l.files {
		order[file.Path] = i + 1
	}
	slices.SortStableFunc(l.problems, func(a, b config.Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(order[a.Source.Name], order[b.Source.Name]), cmp.Compare(a.Source.Line, b.Source.Line))
	})
	report.Problems = l.problems
	return report
}

func (l *load) report(severity config.Severity, key string, at config.Origin, message string) {
	l.problems = append(l.problems, newProblem(severity, key, at, message))
}

func (l *load) fault(e *entry, message string) {
	l.report(config.SeverityError, e.key, e.origin, e.String()+": "+message)
}

func (l *load) warn(e *entry, message string) {
	l.report(config.SeverityWarning, e.key, e.origin, e.String()+": "+message)
}

// allowed reports whether the site vouches for a name.
func (l *load) allowed(key string) bool { return matchesAny(l.opts.Allow, key) }
