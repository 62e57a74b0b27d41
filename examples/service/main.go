// Service keeps values over HTTP, in a store that an edit of service.toml swaps while it serves.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

func main() {
	root := &cobra.Command{Use: "service", Short: "Keep values over HTTP, in memory or on disk"}
	commands := cli.Mount(root, options(), memory, disk)
	root.AddCommand(&cobra.Command{
		Use:   "serve",
		Short: "Answer requests, and apply each edit of the settings",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			opts := commands.Options()
			opts.Watch = true
			rt, err := framework.Open(ctx, opts, memory, disk)
			if err != nil {
				return err
			}
			err = serve(ctx, rt, cmd.OutOrStdout())
			return errors.Join(err, rt.Close(ctx))
		},
	})
	os.Exit(commands.Execute(context.Background(), os.Args[1:]))
}
