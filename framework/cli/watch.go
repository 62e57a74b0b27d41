package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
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
		err = follow(ctx, rt, hangUps, journal{cmd.OutOrStdout(), *asJSON})
		stop() // a second signal ends a close that hangs
		return errors.Join(err, rt.Close(ctx))
	})
	return cmd
}

// follow reports reloads until ctx ends or the output fails.
func follow(ctx context.Context, rt *framework.Runtime, hangUps <-chan os.Signal, j journal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := make(chan config.Event)
	defer rt.Subscribe(func(event config.Event) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	})()
	err := j.ready(rt.Components(), rt.Snapshot().Files())
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case event := <-events:
			err = j.reload(event)
		case <-hangUps:
			// A reload that fails or changes something arrives as an event.
			if applied := rt.Stats().Applied; rt.Reload(ctx) == nil && rt.Stats().Applied == applied {
				err = j.unchanged()
			}
		}
	}
	return err
}

// A journal prints the events of watch.
type journal struct {
	out    io.Writer
	asJSON bool
}

type entry struct {
	Event      string              `json:"event"`
	Time       time.Time           `json:"time"`
	Changes    []config.Change     `json:"changes,omitempty"`
	Errors     []config.Problem    `json:"errors,omitempty"`
	Components []framework.Status  `json:"components,omitempty"`
	Files      []config.FileStatus `json:"files,omitempty"`
}

func (j journal) print(e entry, tone colour, text string) error {
	if j.asJSON {
		return printJSON(j.out, e, "")
	}
	p := newPage(j.out)
	p.line(p.paint(faint, e.Time.Format(time.TimeOnly)) + " " + p.paint(tone, escape(text)))
	return p.flush()
}

func (j journal) ready(statuses []framework.Status, files []config.FileStatus) error {
	var selected, found []string
	for _, s := range statuses {
		if s.State == framework.Selected {
			selected = append(selected, s.Framework+"/"+s.Component)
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
		text += fmt.Sprintf("; watching for %s, none there yet", count(absent, "file"))
	}
	return j.print(entry{Event: "ready", Time: time.Now(), Components: statuses, Files: files}, plain, text)
}

func (j journal) unchanged() error {
	return j.print(entry{Event: "unchanged", Time: time.Now()}, plain, "reloaded, nothing changed")
}

// reload prints a line for each kind of outcome that the event has.
func (j journal) reload(event config.Event) error {
	var errs []error
	say := func(e entry, tone colour, part config.Event) {
		if e.Time = event.Time; len(e.Changes)+len(e.Errors) > 0 {
			errs = append(errs, j.print(e, tone, part.String()))
		}
	}
	say(entry{Event: "applied", Changes: event.Changes}, green, config.Event{Changes: event.Changes})
	say(entry{Event: "pending", Changes: event.Pending}, yellow, config.Event{Pending: event.Pending})
	say(entry{Event: "outranked", Changes: event.Outranked}, yellow, config.Event{Outranked: event.Outranked})
	say(entry{Event: "rejected", Errors: problemsOf(event.Err)}, red, config.Event{Err: event.Err})
	return errors.Join(errs...)
}

// problemsOf gives a veto or a failure to open the shape of a bad setting, without a place.
func problemsOf(err error) []config.Problem {
	if err == nil {
		return nil
	}
	if bad, ok := errors.AsType[*config.Error](err); ok {
		return errorsAmong(bad.Problems)
	}
	return []config.Problem{{Severity: config.SeverityError, Source: config.Origin{Kind: config.KindDefault}, Message: err.Error()}}
}
