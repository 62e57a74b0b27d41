// Package openmpi tells what an installed Open MPI, of version 4.1 or 5, will make of its settings:
// which value each parameter gets, and which settings it misreads, refuses or ignores. It runs nothing.
//
// The work is done in stages, each a package that takes data and returns data:
//
//	params   output of ompi_info      -> the installation's parameters and components
//	source   variables, flags, files  -> entries
//	rank     entries                  -> each parameter's winner, and the variables to export
//	lint     ranked entries           -> problems
//	convert  one ranked file          -> its text in the other syntax, or for version 5
//
// A script has several launches. Package script finds them, and package launches takes each through the stages.
package openmpi

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/convert"
	"github.com/mca/mca/internal/openmpi/launches"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/script"
	"github.com/mca/mca/internal/openmpi/source"
	settings "github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// Catalog is one installation, which ReadDump describes. Its own methods are safe for concurrent
// use. They block for at most a few seconds on a file that is still being written, and change nothing.
type Catalog struct{ params.Catalog }

// Options says what a job is started with.
type Options = source.Options

// Load reads all sources, and reports what Open MPI makes of them.
func (c *Catalog) Load(ctx context.Context, opts Options) *Report {
	return newReport(rank.Resolve(&c.Catalog, source.Read(ctx, &c.Catalog, opts)))
}

// LoadFile judges one file by itself. Of opts it heeds only Allow and OnThisMachine. In the report, the
// parameters that only a variable can set, such as mca_base_param_files, are read-only.
func (c *Catalog) LoadFile(ctx context.Context, path string, opts Options) *Report {
	return c.LoadInput(ctx, settings.Input{Name: path, Content: watch.Read(ctx, watch.Target{Path: path})}, opts)
}

// LoadInput is [Catalog.LoadFile] for a file that has been read.
func (c *Catalog) LoadInput(ctx context.Context, input settings.Input, opts Options) *Report {
	file := config.Origin{Kind: config.KindFile, Name: input.Name}
	if filepath.Base(input.Name) == source.OverrideFile {
		file.Kind = config.KindOverride
	}
	sources, _ := source.Parse(&c.Catalog, file, input.Format, input.Content, opts.Allow)
	sources.Disk = source.NewDisk(ctx, opts.OnThisMachine, input.Name)
	report := newReport(rank.Resolve(&c.Catalog, sources))
	report.oneFile = true
	return report
}

// CheckScript judges a shell script, a Dockerfile or a modulefile, and returns false for any other file.
// Of opts it heeds only Allow and OnThisMachine.
func (c *Catalog) CheckScript(ctx context.Context, input settings.Input, opts Options) (launches.Findings, bool) {
	return launches.Check(ctx, &c.Catalog, input, opts)
}

// Export is [Catalog.Load] for a job that is started with the returned variables, each NAME=VALUE,
// added to its environment. They carry the TOML files and the flags. If the report has an error,
// no job should be started with them.
func (c *Catalog) Export(ctx context.Context, opts Options) (variables []string, report *Report) {
	opts.Exporting = true
	report = c.Load(ctx, opts)
	for _, name := range slices.Sorted(maps.Keys(report.ranked.Exports)) {
		variables = append(variables, name+"="+report.ranked.Exports[name])
	}
	return variables, report
}

// Convert returns what [convert.File] makes of a file. Of opts it heeds only Allow. The error
// is a [*config.Error], for a file that cannot be read at all.
func (c *Catalog) Convert(ctx context.Context, path string, opts Options) (string, []config.Problem, error) {
	data, ranked, err := c.rankFile(ctx, path, opts)
	if err != nil {
		return "", nil, err
	}
	text, warnings := convert.File(config.Origin{Kind: config.KindFile, Name: path}, data, ranked)
	return text, warnings, nil
}

// Upgrade is [Catalog.Convert] for [convert.Upgrade]. The catalog must be that of version 5.
func (c *Catalog) Upgrade(ctx context.Context, path string, opts Options) (convert.Upgraded, error) {
	data, ranked, err := c.rankFile(ctx, path, opts)
	if err != nil {
		return convert.Upgraded{}, err
	}
	if language := script.LanguageOf(path, string(data)); language != "" && filepath.Ext(path) != ".conf" {
		return convert.Upgraded{}, fmt.Errorf("%s is a %s, and upgrade rewrites only a .conf file; check says what to change in it", path, language)
	}
	return convert.Upgrade(config.Origin{Kind: config.KindFile, Name: path}, data, ranked), nil
}

func (c *Catalog) rankFile(ctx context.Context, path string, opts Options) ([]byte, *rank.Result, error) {
	file, content := config.Origin{Kind: config.KindFile, Name: path}, watch.Read(ctx, watch.Target{Path: path})
	sources, ok := source.Parse(&c.Catalog, file, "", content, opts.Allow)
	if !ok {
		return nil, nil, &config.Error{Problems: sources.Problems}
	}
	return content.Data, rank.Resolve(&c.Catalog, sources), nil
}
