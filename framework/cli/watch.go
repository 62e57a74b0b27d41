package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/framework/internal/shape"
	"github.com/mca/mca/internal/printable"
)

func (c *Commands) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Run the components and report each reload",
		Long: "Open the components and report what each save of a settings file does: applied, rejected,\n" +
			"outranked or pending restart. SIGHUP reloads; SIGINT (Ctrl-C) and SIGTERM end it.",
		Example:           c.examples("watch", "watch --json"),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(cmd, "print a line of JSON for each event")
	cmd.RunE = reporting(func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)

		opts := c.Options()
		opts.Watch = true
		rt, err := c.open(ctx, cmd, opts)
		if err != nil {
			if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
				return nil
			}
			return err
		}
		err = follow(ctx, rt, hangUps, eventPrinter{cmd, *asJSON})
		stop() // a second signal ends a close that hangs
		return errors.Join(err, rt.Close(ctx))
	})
	return cmd
}

// follow reports reloads until ctx ends or the output fails.
func follow(ctx context.Context, rt *framework.Runtime, hangUps <-chan os.Signal, printer eventPrinter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := make(chan config.Event)
	defer rt.Subscribe(func(event config.Event) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	})()
	err := printer.ready(rt.Components(), rt.Snapshot().Files())
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case event := <-events:
			err = printer.reload(event)
		case <-hangUps:
			// A reload that fails or changes something arrives as an event.
			if applied := rt.Stats().Applied; rt.Reload(ctx) == nil && rt.Stats().Applied == applied {
				err = printer.unchanged()
			}
		}
	}
	return err
}

// An eventPrinter prints the events of watch.
type eventPrinter struct {
	cmd    *cobra.Command
	asJSON bool
}

var eventColours = map[string]screen.Colour{shape.Applied: screen.Green, shape.Pending: screen.Yellow, shape.Outranked: screen.Yellow, shape.Rejected: screen.Red}

func (printer eventPrinter) print(e shape.Entry) error {
	if printer.asJSON {
		return printJSON(printer.cmd.OutOrStdout(), e, "")
	}
	p := newPage(printer.cmd.OutOrStdout())
	p.Line(p.Paint(screen.Faint, e.Time.Format(time.TimeOnly)) + " " + p.Paint(eventColours[e.Event], printable.Escape(e.Text)))
	return p.Flush()
}

func (printer eventPrinter) ready(statuses []framework.Status, files []config.FileStatus) error {
	var selected, found []string
	for _, s := range statuses {
		if s.State == framework.Selected {
			selected = append(selected, s.Name())
		}
	}
	for _, file := range files {
		if file.Found {
			found = append(found, file.Path)
		}
	}
	text := "ready"
	if len(selected) > 0 {
		text += " with " + strings.Join(selected, ", ")
	}
	if len(found) > 0 {
		text += "; watching " + strings.Join(found, ", ")
	}
	if absent := len(files) - len(found); absent > 0 && len(found) == 0 {
		text += fmt.Sprintf("; watching for %s, none there yet", screen.Count(absent, "file"))
	}
	return printer.print(shape.Entry{Event: "ready", Time: time.Now(), Components: statuses, Files: files, Text: text})
}

func (printer eventPrinter) unchanged() error {
	return printer.print(shape.Entry{Event: "unchanged", Time: time.Now(), Text: "reloaded, nothing changed"})
}

func (printer eventPrinter) reload(event config.Event) error {
	screen.Warn(printer.cmd, event.Warnings)
	for _, entry := range shape.Entries(event) {
		if err := printer.print(entry); err != nil {
			return err
		}
	}
	return nil
}
