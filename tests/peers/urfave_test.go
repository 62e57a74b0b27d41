package peers

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	urfave2 "github.com/urfave/cli/v2"
	urfave3 "github.com/urfave/cli/v3"

	"github.com/mca/mca/config"
)

type flagged struct {
	MaxConns int `max:"9"`
	Wait     time.Duration
	Verify   bool
	Hosts    []string
	Ports    []int
	Compress int
}

var flaggedSettings = config.Bind("", flagged{MaxConns: 1, Compress: 6})

func loadFlags(ctx context.Context, flags config.ParsedFlags) string {
	source := config.NamedFlags(flags, "max-conns", "wait", "verify", "hosts", "ports")
	report := config.Load(ctx, config.Options{Params: flaggedSettings.Params(), Sources: []config.Source{source}})
	return fmt.Sprint(flaggedSettings.Get(report.Snapshot), report.Problems)
}

func runUrfave2(ctx context.Context, args []string) (outcome string, err error) {
	app := &urfave2.App{Flags: []urfave2.Flag{&urfave2.IntFlag{Name: "max-conns", Aliases: []string{"m"}, Value: 5}}}
	app.Commands = []*urfave2.Command{{
		Name: "put",
		Flags: []urfave2.Flag{
			&urfave2.DurationFlag{Name: "wait"}, &urfave2.BoolFlag{Name: "verify"}, &urfave2.BoolFlag{Name: "compress"},
			&urfave2.StringSliceFlag{Name: "hosts"}, &urfave2.IntSliceFlag{Name: "ports"},
		},
		Action: func(c *urfave2.Context) error {
			outcome = loadFlags(ctx, c)
			return nil
		},
	}}
	err = app.RunContext(ctx, args)
	return outcome, err
}

func runUrfave3(ctx context.Context, args []string) (outcome string, err error) {
	app := &urfave3.Command{Flags: []urfave3.Flag{&urfave3.IntFlag{Name: "max-conns", Aliases: []string{"m"}, Value: 5}}}
	app.Commands = []*urfave3.Command{{
		Name: "put",
		Flags: []urfave3.Flag{
			&urfave3.DurationFlag{Name: "wait"}, &urfave3.BoolFlag{Name: "verify"}, &urfave3.BoolFlag{Name: "compress"},
			&urfave3.StringSliceFlag{Name: "hosts"}, &urfave3.IntSliceFlag{Name: "ports"},
		},
		Action: func(ctx context.Context, cmd *urfave3.Command) error {
			outcome = loadFlags(ctx, cmd)
			return nil
		},
	}}
	err = app.Run(ctx, args)
	return outcome, err
}

func TestFlagsOfUrfave(t *testing.T) {
	for args, want := range map[string]string{
		"app put --compress": "{1 0s false [] [] 6} []",
		"app -m 2 put --wait 90s --verify --hosts a --hosts b --ports 1,2": "{2 1m30s true [a b] [1 2] 6} []",
		"app -m 10 put": `--max-conns: error: max_conns = "10"`,
	} {
		for i, run := range []func(context.Context, []string) (string, error){runUrfave2, runUrfave3} {
			if got, err := run(t.Context(), strings.Fields(args)); err != nil || !strings.Contains(got, want) {
				t.Errorf("version %d, %s: got %s, %v; want %s", i+2, args, got, err, want)
			}
		}
	}
}
