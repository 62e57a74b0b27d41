package catalog

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/openmpi/source"
)

func (in *installation) upgradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade FILE",
		Short: "Print a file of Open MPI 4 as version 5 needs it",
		Long: "Print a .conf file of Open MPI 4 as version 5 needs it, with its comments. Warnings say which\n" +
			"lines change, which have no successor, and which move to the file of version 5's launcher, PRRTE.\n" +
			"FILE is never changed. The catalog must be that of version 5." + usesAuto,
		Example: screen.Examples(in.root,
			"upgrade old/openmpi-mca-params.conf > new/openmpi-mca-params.conf",
			"upgrade --prte old/openmpi-mca-params.conf > new/prte-mca-params.conf"),
	}
	forPRRTE := cmd.Flags().Bool("prte", false, "print the lines that move to PRRTE's file instead")
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		switch {
		case source.IsTOML(args[0]):
			return fmt.Errorf("%s is TOML, which env and exec respell for either version; want a .conf file", args[0])
		case printsInto(cmd, args[0]):
			return fmt.Errorf("the output goes into %s itself; send it to another file", args[0])
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		catalog, err := in.readDumps(cmd.Context())
		if err != nil {
			return err
		}
		if catalog.Major < 5 {
			return errors.New("the catalog is of version 4; put version 5 on PATH, or give its dump to --" + flagName)
		}
		upgraded, err := catalog.Upgrade(cmd.Context(), args[0], in.options())
		switch {
		case err != nil:
			return err
		case *forPRRTE:
			return printFile(cmd, upgraded.PRRTE, nil)
		}
		return printFile(cmd, upgraded.Library, upgraded.Notes)
	}
	return cmd
}

func printsInto(cmd *cobra.Command, path string) bool {
	out, isFile := cmd.OutOrStdout().(*os.File)
	if !isFile {
		return false
	}
	written, errOut := out.Stat()
	read, errIn := os.Stat(path)
	return errOut == nil && errIn == nil && read.Mode().IsRegular() && os.SameFile(written, read)
}
