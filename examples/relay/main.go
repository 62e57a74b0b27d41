// Relay takes lines over TCP and HTTP, passes them through a chain of filters, and writes them to
// files and to an HTTP endpoint. An edit of relay.toml applies while the lines flow.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/remote"
)

var components = []*framework.Component{
	tcpInput, httpInput,
	dropFilter, replaceFilter,
	fileSink, httpSink,
	endpointDelivery, spoolDelivery, diskSpool,
}

func main() {
	os.Exit(run(context.Background(), os.Args[1:]))
}

func run(ctx context.Context, args []string) int {
	root := &cobra.Command{Use: "relay", Short: "Pass lines from TCP and HTTP through filters to files and an endpoint"}
	commands := cli.Mount(root, framework.Options{
		Params: []config.Descriptor{adminListen},
		Standard: config.Standard{
			Prefix: "RELAY_", File: "relay.toml", Folder: "relay", Flag: "set",
			// Outside systemd the variable is not set, and the source is then absent.
			Layers: []config.Source{config.Dir(os.Getenv("CREDENTIALS_DIRECTORY")).Optional()},
		},
		// The other frameworks open when a component needs them, so without sink/http there is no spool.
		Only: []string{inputs.Name()},
	}, components...)
	remote.Mount(root)
	root.AddCommand(&cobra.Command{
		Use:   "serve",
		Short: "Relay lines, and apply each edit of the settings",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			opts := commands.Options()
			opts.Watch, opts.ReloadOnSIGHUP = true, true
			rt, err := framework.Open(ctx, opts, components...)
			if err != nil {
				return err
			}
			err = serveAdmin(ctx, rt, cmd.OutOrStdout())
			return errors.Join(err, rt.Close(ctx))
		},
	})
	return commands.Execute(ctx, args)
}
