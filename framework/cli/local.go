package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// This file gets the commands' data from the program itself.

// localInventory loads the settings. It opens no component.
func (c *Commands) localInventory(ctx context.Context) (backend.Inventory, error) {
	report, err := framework.Load(ctx, c.Options(), c.components...)
	if err != nil {
		return backend.Inventory{}, err
	}
	// Someone who has yet to set a required parameter needs these commands most.
	problems := slices.Clone(report.Problems)
	for i, p := range problems {
		if setting, err := report.Snapshot.Lookup(p.Name); err == nil && unset(setting) {
			problems[i].Severity = config.SeverityWarning
		}
	}
	// Without one of the sources, any value shown could be wrong.
	if slices.ContainsFunc(errorsAmong(problems), func(p config.Problem) bool { return p.Name == "" }) {
		return backend.Inventory{}, report.Err()
	}
	problem.Sort(problems)
	all := backend.Inventory{Values: report.Snapshot, Components: c.infos(), Problems: problems}
	if err := problem.ErrorOf(problems); err != nil {
		all.Err = reported{err}
	}
	return all, nil
}

// unset reports whether a setting has no value at all: a required one's default does not count.
func unset(s config.Setting) bool { return s.Required && s.Source.Kind == config.KindDefault }

// declarations returns the parameters with their defaults. It reads no source.
func (c *Commands) declarations(ctx context.Context) (backend.Values, error) {
	opts := c.opts
	opts.Sources = []config.Source{}
	report, err := framework.Load(ctx, opts, c.components...)
	return report.Snapshot, err
}

func (c *Commands) infos() []framework.Info { return framework.Describe(c.components...) }

// localFindings checks each of the files by itself or, without any, the sources as they stand.
func (c *Commands) localFindings(ctx context.Context, files []source.Input, strict bool) (backend.Findings, error) {
	opts := c.Options()
	opts.Strict = opts.Strict || strict
	if len(files) == 0 {
		report, err := framework.Load(ctx, opts, c.components...)
		return backend.Findings{Problems: report.Problems, Checked: report.Checked, Unknown: report.Unknown}, err
	}
	var all backend.Findings
	for _, file := range files {
		opts.Sources = []config.Source{config.Source(c.sourceFor(file.Name, file.Format).ReadingInput(file))}
		report, err := framework.Load(ctx, opts, c.components...)
		if err != nil {
			return backend.Findings{}, err
		}
		// What the file leaves unset, another source may set.
		own := slices.DeleteFunc(report.Problems, func(p config.Problem) bool { return p.Source.Kind == config.KindDefault })
		all.Problems = append(all.Problems, own...)
		all.Checked, all.Unknown = all.Checked+report.Checked, all.Unknown+report.Unknown
	}
	return all, nil
}

// open opens the components for a dry run, with their logs and the warnings on the command's standard error.
func (c *Commands) open(ctx context.Context, cmd *cobra.Command, opts framework.Options) (*framework.Runtime, error) {
	console := zerolog.ConsoleWriter{Out: screen.Escaping(cmd.ErrOrStderr()), NoColor: true, TimeFormat: time.TimeOnly}
	opts.Logger = new(zerolog.New(zerolog.SyncWriter(console)).With().Timestamp().Logger())
	opts.Quiet, opts.DryRun = true, true
	opts.ReloadOnSIGHUP = false // watch handles the signal itself
	rt, err := framework.Open(ctx, opts, c.components...)
	if failed, ok := errors.AsType[*framework.OpenError](err); ok {
		screen.Warn(cmd, failed.Warnings)
	} else if err == nil {
		screen.Warn(cmd, rt.Snapshot().Warnings())
	}
	return rt, err
}

// localStatuses opens one framework, or all for "", and closes it again. If that fails it may
// still have states to show.
func (c *Commands) localStatuses(cmd *cobra.Command, name string) ([]framework.Status, error) {
	opts := c.Options()
	opts.Watch = false
	if name != "" {
		if err := knownFramework(name, frameworkNames(c.infos())); err != nil {
			return nil, err
		}
		opts.Only = []string{name}
	}
	rt, err := c.open(cmd.Context(), cmd, opts)
	if failed, ok := errors.AsType[*framework.OpenError](err); ok {
		return failed.Components, err
	} else if err != nil {
		return nil, err
	}
	statuses := rt.Components()
	return statuses, rt.Close(cmd.Context())
}
