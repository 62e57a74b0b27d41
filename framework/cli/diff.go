package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/live/difference"
	"github.com/mca/mca/internal/settings/source"
)

// A diffResult is what diff prints.
type diffResult struct {
	framework.Difference
	// NotCompared are the settings whose values a running program does not show whole.
	NotCompared []string `json:"not_compared,omitempty"`
}

func (c *Commands) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [OLD] FILE",
		Short: "Show what saving a file would change",
		Long: "Show what would change if FILE were saved over the main settings file: the values, the modules\n" +
			"that would be tried, reopened or closed, and what would wait for a restart. With OLD, take that\n" +
			"for the main file as it stands. For either, - is standard input. Nothing is opened. The exit status\n" +
			"is 1 if FILE would be rejected.",
		Example:     c.examples("diff new.toml", "diff staging.toml production.toml", "diff --json new.toml"),
		Args:        cobra.MatchAll(cobra.RangeArgs(1, 2), standardInputOnce),
		Annotations: map[string]string{backend.AcceptsFlag: "url"},
	}
	asJSON := jsonFlag(cmd, "print a JSON object")
	cmd.RunE = reporting(func(cmd *cobra.Command, paths []string) error {
		var files []source.Input
		for _, path := range paths {
			files = append(files, c.readInput(cmd, path, ""))
		}
		if comparison, err := c.compareOtherFiles(files); err != nil {
			return err
		} else if comparison != nil {
			return printComparison(cmd, comparison, *asJSON)
		}
		result, err := c.diff(cmd.Context(), files)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), result, "  ")
		} else {
			screen.Warn(cmd, result.Problems)
			p := newPage(cmd.OutOrStdout())
			p.diff(result)
			err = p.Flush()
		}
		if err == nil && result.Err() != nil {
			return reported{result.Err()}
		}
		return err
	})
	return cmd
}

// compareOtherFiles returns nil and no error for the program's own settings files.
func (c *Commands) compareOtherFiles(files []source.Input) (comparison backend.Comparison, err error) {
	if running, _ := c.backends(); running != nil {
		return nil, nil
	}
	c.parent.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if comparer, ok := flag.Value.(backend.Comparer); ok {
			comparison, err = comparer.Compare(files)
		}
	})
	return comparison, err
}

func printComparison(cmd *cobra.Command, comparison backend.Comparison, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), comparison, "  ")
	}
	p := screen.NewPage(cmd.OutOrStdout())
	comparison.Print(p)
	return p.Flush()
}

func (c *Commands) diff(ctx context.Context, files []source.Input) (diffResult, error) {
	running, _ := c.backends()
	switch {
	case running == nil:
		return c.diffLocally(ctx, files)
	case len(files) > 1:
		return diffResult{}, errors.New("give one file to compare with the running program, or leave out --url")
	}
	return c.diffWithRunning(ctx, running, files[0])
}

func (c *Commands) diffLocally(ctx context.Context, files []source.Input) (result diffResult, err error) {
	opts := c.Options()
	own := sourcesOf(opts)
	file := files[len(files)-1]
	after, err := live.WithMainFile(own, file.Name, file.Content)
	if err != nil {
		return result, err
	}
	if len(files) > 1 {
		before, err := live.WithMainFile(own, files[0].Name, files[0].Content)
		if err != nil {
			return result, err
		}
		opts.Sources = configSources(before...)
	}
	result.Difference, err = framework.Diff(ctx, opts, configSources(after...), nil, c.components...)
	return result, err
}

func sourcesOf(opts framework.Options) []source.Source {
	if opts.Sources == nil {
		return source.All(opts.Standard.Sources())
	}
	return source.All(opts.Sources)
}

func configSources(sources ...source.Source) []config.Source {
	all := make([]config.Source, len(sources))
	for i, s := range sources {
		all[i] = config.Source(s)
	}
	return all
}

func (p *page) diff(result diffResult) {
	if result.Err() != nil {
		p.Line("The file would be rejected, and nothing would change.")
		return
	}
	if len(result.Changes)+len(result.Pending)+len(result.Modules) == 0 {
		p.Line("Nothing would change.")
	}
	var modules []string
	for _, plan := range result.Modules {
		modules = append(modules, fmt.Sprintf("%-6s %s: %s", plan.Action, plan.Module, plan.Reason))
	}
	p.section("Values that would change:", describeChanges(result.Changes, describeStep))
	p.section("Values that would wait for a restart:", describeChanges(result.Pending, describeStep))
	p.section("Values that would have no effect:", describeChanges(result.Outranked, describeOutrankedStep))
	p.section("Modules:", modules)
	if len(result.NotCompared) > 0 {
		p.section("Not compared, since the program does not show them whole:", []string{strings.Join(result.NotCompared, ", ")})
	}
}

func (p *page) section(heading string, lines []string) {
	if len(lines) > 0 {
		p.Line(heading)
	}
	for _, line := range lines {
		p.Line("  " + printable.Escape(line))
	}
}

// describeChanges gives a line for each change, or for each part of a structured value that changes.
func describeChanges(changes []config.Change, describe func(config.Change, difference.Step) string) (lines []string) {
	for _, change := range changes {
		for _, step := range difference.Steps(change.Name, change.Old, change.New) {
			lines = append(lines, describe(change, step))
		}
	}
	return lines
}

func describeStep(change config.Change, step difference.Step) string {
	return fmt.Sprintf("%s: %s -> %s (%s)", step.Path, step.From, step.To, change.Source)
}

func describeOutrankedStep(change config.Change, step difference.Step) string {
	return fmt.Sprintf("%s = %s (%s keeps it at %s)", step.Path, step.To, change.Source, step.From)
}
