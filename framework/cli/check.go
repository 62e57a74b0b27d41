package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

func (c *Commands) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]...",
		Short: "Report every problem in the settings",
		Long: "Report every problem in the files, variables and flags that the program would start with.\n" +
			"With files, judge each of them by itself and nothing else. For FILE, - is standard input.\n" +
			"No component is opened. The exit status is 1 if there is an error.",
		Example: c.examples("check", "check --strict staging.toml production.toml", "check --format toml - < draft", "check --json"),
	}
	asJSON := jsonFlag(cmd, "print a JSON list of all the problems")
	strict := cmd.Flags().Bool("strict", false, "treat warnings as errors")
	format := cmd.Flags().String("format", "", "read the files as `FORMAT` whatever their names: "+strings.Join(c.formatNames(), ", "))
	cmd.Args = cobra.MatchAll(standardInputOnce, func(_ *cobra.Command, paths []string) error {
		*format = strings.TrimPrefix(strings.ToLower(*format), ".")
		switch {
		case *format != "" && !slices.Contains(c.formatNames(), *format):
			return fmt.Errorf("--format is %q; want one of %s", *format, strings.Join(c.formatNames(), ", "))
		case *format != "" && len(paths) == 0:
			return errors.New("--format needs a file to check, or - for standard input")
		}
		return nil
	})
	cmd.RunE = reporting(func(cmd *cobra.Command, paths []string) error {
		var files []source.Input
		for _, path := range paths {
			files = append(files, c.readInput(cmd, path, *format))
		}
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

func standardInputOnce(_ *cobra.Command, paths []string) error {
	if slices.Contains(paths[slices.Index(paths, "-")+1:], "-") {
		return errors.New("standard input can be read only once")
	}
	return nil
}

// formatNames returns what --format takes.
func (c *Commands) formatNames() []string {
	names := []string{"toml", "conf"}
	for _, extension := range slices.Sorted(slices.Values(c.parsedFormats())) {
		if name := strings.TrimPrefix(extension, "."); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// readInput reads a file to check. An error stays in the content, to be reported as one of the file's problems.
func (c *Commands) readInput(cmd *cobra.Command, path, format string) source.Input {
	input := source.Input{Name: path, Format: c.formatOf(path)}
	if path == "-" {
		input.Name, input.Content = "standard input", watch.ReadAll(cmd.InOrStdin())
	} else {
		input.Content = watch.Read(cmd.Context(), watch.Target{Path: path})
	}
	// A pipe's name says nothing of its syntax, so it has that of the program's own file. Open MPI's is the default.
	isPipe := path == "-" || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
	other, _ := c.backends()
	switch {
	case format != "":
		input.Format = "." + format
	case isPipe && other == nil:
		input.Format = c.formatOf(c.mainFile().Origin().Name)
	}
	return input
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
