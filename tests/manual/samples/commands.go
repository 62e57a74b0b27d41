package samples

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

// Mount is the sample of docs/commands.md.
func Mount(memory, disk *framework.Component, serve func(context.Context, *framework.Runtime) error) {
	root := &cobra.Command{Use: "shop"}
	commands := cli.Mount(root, framework.Options{}, memory, disk)
	root.AddCommand(&cobra.Command{Use: "serve", RunE: func(cmd *cobra.Command, _ []string) error {
		rt, err := framework.Open(cmd.Context(), commands.Options(), memory, disk)
		if err != nil {
			return err
		}
		return errors.Join(serve(cmd.Context(), rt), rt.Close(cmd.Context()))
	}})
	os.Exit(commands.Execute(context.Background(), os.Args[1:]))
}
