package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// This file gets the commands' data from the program itself. The others only render it.

// An inventory is what params, get and explain show.
type inventory interface {
	Settings() []config.Setting
	Lookup(name string) (config.Setting, error)
	Files() []config.FileStatus
}

// findings is what check shows.
type findings struct {
	problems         []config.Problem
	checked, unknown int
}

// inventory loads the settings and prints their warnings. It opens no component.
func (c *Commands) inventory(cmd *cobra.Command) (inventory, error) {
	report, err := framework.Load(cmd.Context(), c.Options(), c.components...)
	if err != nil {
		return nil, err
	}
	// Someone who has yet to set a required parameter needs these commands most.
	problems := slices.Clone(report.Problems)
	for i, problem := range problems {
		if setting, err := report.Snapshot.Lookup(problem.Name); err == nil && unset(setting) {
			problems[i].Severity = config.SeverityWarning
		}
	}
	if len(errorsAmong(problems)) > 0 {
		return nil, report.Err()
	}
	warn(cmd, problems)
	return report.Snapshot, nil
}

// unset reports whether a setting has no value at all: a required one's default does not count.
func unset(s config.Setting) bool { return s.Required && s.Source.Kind == config.KindDefault }

// declarations returns the parameters with their defaults. It reads no source.
func (c *Commands) declarations(ctx context.Context) (inventory, error) {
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

// judge checks each of the files by itself or, without any, the sources as they stand.
func (c *Commands) judge(ctx context.Context, files []string, strict bool) (findings, error) {
	opts := c.Options()
	opts.Strict = opts.Strict || strict
	if len(files) == 0 {
		report, err := framework.Load(ctx, opts, c.components...)
		return findings{report.Problems, report.Checked, report.Unknown}, err
	}
	var all findings
	for _, file := range files {
		parser := opts.Standard.Parsers[strings.ToLower(filepath.Ext(file))]
		opts.Sources = []config.Source{config.File(file).Parser(parser)}
		report, err := framework.Load(ctx, opts, c.components...)
		if err != nil {
			return findings{}, err
		}
		// What the file leaves unset, another source may set.
		own := slices.DeleteFunc(report.Problems, func(p config.Problem) bool { return p.Source.Kind == config.KindDefault })
		all = findings{append(all.problems, own...), all.checked + report.Checked, all.unknown + report.Unknown}
	}
	return all, nil
}

// open opens the components, with their logs and the warnings on the command's standard error.
func (c *Commands) open(ctx context.Context, cmd *cobra.Command, opts framework.Options) (*framework.Runtime, error) {
	log := newLog(cmd.ErrOrStderr())
	opts.Logger, opts.Inspect = log.logger(), true
	rt, err := framework.Open(ctx, opts, c.components...)
	// The error for bad settings has their warnings too, so what was held would be said twice.
	// An OpenError has none, although a mistyped name may be its cause.
	if errors.As(err, new(*framework.OpenError)) || !errors.As(err, new(*config.Error)) {
		log.release()
	}
	return rt, err
}

// statuses opens one framework, or all for "", and closes it again. If that fails it may
// still have states to show.
func (c *Commands) statuses(cmd *cobra.Command, name string) ([]framework.Status, error) {
	opts := c.Options()
	opts.Watch = false
	if name != "" {
		if err := knownFramework(name, frameworkNames(c.infos())); err != nil {
			return nil, err
		}
		opts.Only = []string{name}
	}
	var statuses []framework.Status
	rt, err := c.open(cmd.Context(), cmd, opts)
	if err == nil {
		statuses = rt.Components()
		err = rt.Close(cmd.Context())
	} else if failed, ok := errors.AsType[*framework.OpenError](err); ok {
		statuses = failed.Components
	}
	return slices.DeleteFunc(statuses, func(s framework.Status) bool { return name != "" && s.Framework != name }), err
}

func frameworkNames(infos []framework.Info) []string {
	var names []string
	for _, info := range infos {
		names = append(names, info.Framework)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func knownFramework(name string, names []string) error {
	switch {
	case slices.Contains(names, name):
		return nil
	case len(names) == 0:
		return fmt.Errorf("unknown framework %q; this program has none", name)
	}
	return fmt.Errorf("unknown framework %q; %sthis program has %s", name, hint(name, names), strings.Join(names, ", "))
}

// hint suggests the nearest of names, as the start of a sentence, if any is near.
func hint(typed string, names []string) string {
	best, shortest := "", min(3, len(typed))
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(typed, name); distance < shortest {
			best, shortest = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "did you mean " + best + "? "
}
