// Quickstart reads mca-params.toml, says which components won and why, and uses them.
// Then it edits a temporary copy of the settings while they run.
//
//	go run ./examples/quickstart
//	OMPI_MCA_memheap=buddy go run ./examples/quickstart
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func main() {
	err := run(context.Background(), os.Stdout, framework.Options{}, ptmalloc.Component, buddy.Component, rb.Component)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, opts framework.Options, components ...*framework.Component) (err error) {
	rt, err := framework.Open(ctx, opts, components...)
	var unopened *framework.OpenError
	if errors.As(err, &unopened) && onlyDeclined(unopened.Components) {
		// Away from Linux there is no heap, but the settings still work.
		fmt.Fprintf(out, "Going on without a heap: %v\n\n", err)
		opts.Only = []string{"rcache"}
		rt, err = framework.Open(ctx, opts, components...)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(ctx)) }()

	showSettings(out, rt.Snapshot())
	showComponents(out, rt.Components())
	if err := work(out, rt); err != nil {
		return err
	}
	if err := editLive(ctx, out, rt.Snapshot(), components); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nNext, edit mca-params.toml or set OMPI_MCA_memheap=buddy, and run this again.")
	return nil
}

// onlyDeclined tells a machine that the components do not support from a fault.
func onlyDeclined(components []framework.Status) bool {
	some := func(state framework.State) bool {
		return slices.ContainsFunc(components, func(c framework.Status) bool { return c.State == state })
	}
	return some(framework.Declined) && !some(framework.Failed)
}

func showSettings(out io.Writer, settings *config.Snapshot) {
	fmt.Fprintln(out, "Settings")
	given := givenSettings(settings)
	if len(given) == 0 {
		fmt.Fprintln(out, "  all at their defaults: no mca-params.toml or OMPI_MCA_ variable sets one")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range given {
		fmt.Fprintf(table, "  %s = %s\tfrom %s\n", s.Name, s.Value, s.Source)
	}
	table.Flush()
	fmt.Fprintln(out)
}

func givenSettings(settings *config.Snapshot) []config.Setting {
	return slices.DeleteFunc(settings.Settings(), func(s config.Setting) bool {
		return s.Source.Kind == config.KindDefault
	})
}

func showComponents(out io.Writer, components []framework.Status) {
	fmt.Fprintln(out, "Components")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, c := range components {
		fmt.Fprintf(table, "  %s/%s\t%s\t%s\n", c.Framework, c.Component, c.State, c.Reason)
	}
	table.Flush()
}
