// Command mca shows, checks and watches the settings of the built-in components.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch/runcmd"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/catalog"
	"github.com/mca/mca/framework/cli/remote"
)

func main() {
	root := &cobra.Command{
		Use: "mca",
		Long: "Show, check and watch the settings that choose and tune components. They come from --mca,\n" +
			"OMPI_MCA_ variables and mca-params.toml, in that order of strength. With --catalog, do the same\n" +
			"for an installed Open MPI, and find the mistakes that it swallows.",
		Example: "  mca params --changed\n  mca explain rcache_rb_mru_len\n  mca --mca memheap buddy components\n" +
			"  mca --catalog auto check",
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version + ", built with " + build.GoVersion
	}
	commands := cli.Mount(root, framework.Options{}, job.Components()...)
	catalog.Mount(root, commands)
	remote.Mount(root)
	root.AddCommand(runcmd.New(commands, job.Components()...))
	os.Exit(commands.Execute(context.Background(), os.Args[1:]))
}
