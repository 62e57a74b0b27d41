package catalog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/openmpi/source"
)

func (in *installation) convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Print one of Open MPI's files as TOML, or the other way",
		Long: "Print a .conf or tune file as TOML, or a .toml file in Open MPI's syntax, with its comments.\n" +
			"Open MPI gets the same values from the result, even those that it misreads; where it can use\n" +
			"none, the result has the likely meaning. Warnings say so, and do not fail the command." + usesAuto,
		Example: screen.Examples(in.root, "convert openmpi-mca-params.conf > mca-params.toml", "convert --to conf mca-params.toml"),
	}
	to := cmd.Flags().String("to", "", "the `SYNTAX` to print, toml or conf; by default the one that FILE does not have")
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
		switch {
		case *to == "toml" && source.IsTOML(args[0]):
			return fmt.Errorf("%s is TOML already; to get Open MPI's syntax, give --to conf", args[0])
		case *to == "conf" && !source.IsTOML(args[0]):
			return fmt.Errorf("--to conf takes a file whose name ends in .toml, not %s", args[0])
		case !slices.Contains([]string{"", "toml", "conf"}, *to):
			return fmt.Errorf("--to is %q; want toml or conf", *to)
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		catalog, err := in.readDumps(cmd.Context())
		if err != nil {
			return err
		}
		text, warnings, err := catalog.Convert(cmd.Context(), args[0], in.options())
		if err != nil {
			return err
		}
		return printFile(cmd, text, warnings)
	}
	return cmd
}

// printFile prints a file's text, and all the warnings about it on standard error.
func printFile(cmd *cobra.Command, text string, warnings []config.Problem) error {
	notes := screen.NewPage(cmd.ErrOrStderr())
	for _, warning := range warnings {
		notes.Problem(warning)
	}
	result := screen.NewPage(cmd.OutOrStdout())
	result.Verbatim(text)
	return errors.Join(result.Flush(), notes.Flush())
}
