package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
)

func (c *Commands) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]...",
		Short: "Report every problem in the settings",
		Long: "Report every problem in the files, variables and flags that the program would start with.\n" +
			"With files, judge each of them by itself and nothing else. No component is opened.\n" +
			"The exit status is 1 if there is an error.",
		Example: c.examples("check", "check --strict staging.toml production.toml", "check --json"),
	}
	asJSON := jsonFlag(cmd, "print a JSON list of all the problems")
	strict := cmd.Flags().Bool("strict", false, "treat warnings as errors")
	cmd.RunE = reporting(func(cmd *cobra.Command, files []string) error {
		found, err := c.findings(cmd, files, *strict)
		if err != nil {
			return err
		}
		// Errors come first, so that they are among the few that are printed.
		slices.SortStableFunc(found.Problems, func(a, b config.Problem) int { return cmp.Compare(a.Severity, b.Severity) })
		if *asJSON {
			err = printList(cmd.OutOrStdout(), found.Problems)
		} else {
			p := newPage(cmd.OutOrStdout())
			p.findings(found)
			err = p.Flush()
		}
		if err == nil && len(errorsAmong(found.Problems)) > 0 {
			return reported{&config.Error{Problems: found.Problems}}
		}
		return err
	})
	return cmd
}

func errorsAmong(problems []config.Problem) []config.Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p config.Problem) bool { return p.Severity != config.SeverityError })
}

func (p *page) findings(found backend.Findings) {
	p.Problems(found.Problems)
	errs := len(errorsAmong(found.Problems))
	p.Line(fmt.Sprintf("%s checked, %d unknown to this %s: %s, %s",
		screen.Count(found.Checked, "setting"), found.Unknown, cmp.Or(found.Subject, "program"),
		screen.Count(errs, "error"), screen.Count(len(found.Problems)-errs, "warning")))
}
