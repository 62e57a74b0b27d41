package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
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
	for i, problem := range problems {
		if setting, err := report.Snapshot.Lookup(problem.Name); err == nil && unset(setting) {
			problems[i].Severity = config.SeverityWarning
		}
	}
	if len(errorsAmong(problems)) > 0 {
		return backend.Inventory{}, report.Err()
	}
	return backend.Inventory{Values: report.Snapshot, Components: c.infos(), Problems: problems}, nil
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

func (c *Commands) infos() []framework.Info {
	var infos []framework.Info
	for i, component := range c.components {
		if !slices.Contains(c.components[:i], component) {
			infos = append(infos, component.Info())
		}
	}
	return infos
}

// localFindings checks each of the files by itself or, without any, the sources as they stand.
func (c *Commands) localFindings(ctx context.Context, files []string, strict bool) (backend.Findings, error) {
	opts := c.Options()
	opts.Strict = opts.Strict || strict
	if len(files) == 0 {
		report, err := framework.Load(ctx, opts, c.components...)
		return backend.Findings{Problems: report.Problems, Checked: report.Checked, Unknown: report.Unknown}, err
	}
	var all backend.Findings
	for _, file := range files {
		parser := opts.Standard.Parsers[strings.ToLower(filepath.Ext(file))]
		opts.Sources = []config.Source{config.File(file).Parser(parser)}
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

// open opens the components, with their logs and the warnings on the command's standard error.
func (c *Commands) open(ctx context.Context, cmd *cobra.Command, opts framework.Options) (*framework.Runtime, error) {
	log := newLog(cmd.ErrOrStderr())
	opts.Logger, opts.DryRun = log.logger(), true
	rt, err := framework.Open(ctx, opts, c.components...)
	// The error for bad settings has their warnings too, so what was held would be said twice.
	// An OpenError has none, although a mistyped name may be its cause.
	if errors.As(err, new(*framework.OpenError)) || !errors.As(err, new(*config.Error)) {
		log.release()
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
