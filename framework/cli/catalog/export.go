package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
)

const usesAuto = "\nWithout --catalog, it asks the ompi_info on PATH."

// export returns the variables that carry the settings, unless any setting has an error.
// If the command to start is mpirun, its flags count among the settings.
func (in *installation) export(cmd *cobra.Command, command ...string) ([]string, *openmpi.Report, error) {
	catalog, err := in.readDumps(cmd.Context())
	if err != nil {
		return nil, nil, err
	}
	opts := in.options()
	opts.Command = command
	variables, report := catalog.Export(cmd.Context(), opts)
	if slices.ContainsFunc(report.Problems, isError) {
		return nil, nil, &config.Error{Problems: report.Problems}
	}
	screen.Warn(cmd, report.Problems)
	return variables, report, nil
}

func (in *installation) envCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "env",
		Short: "Print what TOML and --mca set, as exports for Open MPI",
		Long: "Print what the TOML files and --mca set as a shell's export lines, spelled so that Open MPI\n" +
			"reads them correctly. If any setting has an error, print none." + usesAuto,
		Example: `  eval "$(` + in.root.CommandPath() + ` env)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			variables, report, err := in.export(cmd)
			if err != nil {
				return err
			}
			warnings := outranked(report)
			shellName := regexp.MustCompile(`^\w+$`)
			exports := screen.NewPage(cmd.OutOrStdout())
			for _, pair := range variables {
				if name, value, _ := strings.Cut(pair, "="); shellName.MatchString(name) {
					exports.Verbatim("export " + name + "=" + printable.ShellQuote(value) + "\n")
				} else {
					warnings = append(warnings, problem.New(config.SeverityWarning, "", config.Origin{Kind: config.KindDefault}, name+" is left out, since a shell cannot export it; exec can"))
				}
			}
			screen.Warn(cmd, warnings)
			return exports.Flush()
		},
	}
}

// outranked warns of lines that lose to a variable, which may be left from an earlier env.
func outranked(report *openmpi.Report) []config.Problem {
	var warnings []config.Problem
	for _, s := range report.Settings() {
		i := slices.IndexFunc(s.Shadowed, func(c config.Candidate) bool { return c.Source.Kind == config.KindFile && source.IsTOML(c.Source.Name) })
		if i >= 0 && s.Source.Kind == config.KindEnvironment && s.Shadowed[i].Value != s.Value {
			warnings = append(warnings, problem.New(config.SeverityWarning, "", s.Shadowed[i].Source, s.Name+" is left out, since "+s.Source.String()+" is set and outranks it"))
		}
	}
	return warnings
}

func (in *installation) execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec -- COMMAND [ARG]...",
		Short: "Run a command, such as mpirun, with what TOML and --mca set",
		Long: "Check the settings, and then become COMMAND with the variables of env added. If any setting\n" +
			"has an error, start nothing. A variable that is set already outranks the files.\n" +
			"If COMMAND is mpirun, its flags are checked too." + usesAuto,
		Example: screen.Examples(in.root, "exec -- mpirun -n 4 ./a.out"),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("want a command to run, as in: exec -- mpirun -n 4 ./a.out")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			variables, _, err := in.export(cmd, args...)
			if err != nil {
				return err
			}
			program, err := exec.LookPath(args[0])
			// A shell also runs what the user's PATH finds in the working folder.
			if err == nil || errors.Is(err, exec.ErrDot) {
				err = syscall.Exec(program, args, (&exec.Cmd{Env: append(os.Environ(), variables...)}).Environ())
			} else {
				err = errors.Unwrap(err)
			}
			return startError{fmt.Errorf("cannot run %s: %w", args[0], err)}
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// A startError gives the exit status that a shell has for a command that it cannot run.
type startError struct{ error }

func (e startError) ExitCode() int {
	if errors.Is(e.error, exec.ErrNotFound) || errors.Is(e.error, fs.ErrNotExist) {
		return 127
	}
	return 126
}
