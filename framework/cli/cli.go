// Package cli adds the commands params, get, explain, components, check, diff, watch, init and schema to a
// program built on cobra. They speak of that program's own components and parameters.
//
//	root := &cobra.Command{Use: "shop"}
//	commands := cli.Mount(root, framework.Options{}, memory, disk)
//	os.Exit(commands.Execute(ctx, os.Args[1:]))
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/settings/source"
)

// Commands is the commands that [Mount] added to one parent, with the flags that the user gave.
// Like a cobra command, it serves one command line and is not safe for concurrent use.
type Commands struct {
	parent     *cobra.Command
	opts       framework.Options
	components []*framework.Component

	added []*cobra.Command
	// examplePath is the path of the parent, as the examples in the help have it.
	examplePath string

	files    []string
	settings settingFlag
}

// Mount adds the commands to parent, which is the program's root or a subcommand such as config. The whole
// program gets the flags --file and --mca; the second has the name in opts.Standard.Flag. If opts.Sources is
// set, it alone is read and neither flag is added. Mount opens nothing, and panics if parent already has
// one of those commands or flags.
//
// The commands components and watch open modules as a dry run: see [framework.Component.DryRunSafe].
//
// Run the root with [Commands.Execute]. Its own Execute method works too, with cobra's error
// messages, if the program's tree of commands is complete before Mount.
func Mount(parent *cobra.Command, opts framework.Options, components ...*framework.Component) *Commands {
	c := &Commands{parent: parent, opts: opts, components: slices.Clone(components), examplePath: parent.CommandPath()}
	c.settings.name = cmp.Or(opts.Standard.Flag, "mca")
	commands := []*cobra.Command{
		c.paramsCommand(), c.getCommand(), c.explainCommand(), c.componentsCommand(), c.checkCommand(), c.initCommand(), c.schemaCommand(),
	}
	for _, cmd := range commands {
		cmd.Annotations = map[string]string{backend.AcceptsFlag: backend.Any}
	}
	c.added = append(commands, c.diffCommand(), c.watchCommand())
	for _, cmd := range c.added {
		cmd.Flags().VisitAll(markAsOurs)
		c.refuseStrayBackend(cmd)
		parent.AddCommand(cmd)
	}
	if opts.Sources == nil {
		c.addSourceFlags()
	} else {
		c.describeOwnSources()
	}
	c.fitIntoTree()
	if given := os.Args[min(1, len(os.Args)):]; slices.ContainsFunc(given, c.settings.starts) {
		parent.Root().SetArgs(c.joinSettings(given))
	}
	return c
}

// Options returns the options given to [Mount] with the command line applied, for the program's
// own commands to open a runtime with. Call it from a running command. It does not block.
//
// Standard.Files holds the files of --file, if any, and Standard.Args the settings of --mca and
// nothing else. Standard.Flags gains those of the program's flags that the user gave and that are settings:
// the ones of [Commands.AddFlags] and, unless the program set Standard.Flags, the ones that name a parameter
// of Options.Params. If the program lists its own Sources, those of AddFlags come last among them.
func (c *Commands) Options() framework.Options {
	opts := c.opts
	opts.Standard.Args = c.settings.args()
	if len(c.files) > 0 {
		opts.Standard.Files = slices.Clone(c.files)
	}
	var own []config.Descriptor
	if opts.Sources == nil && reflect.ValueOf(opts.Standard.Flags).IsZero() {
		own = opts.Params
	}
	flags := config.Flags(newSettingFlags(c.parent.Root(), own))
	if opts.Sources != nil {
		opts.Sources = append(slices.Clip(opts.Sources), flags)
	} else {
		opts.Standard.Flags = config.Source(source.JoinFlags(source.Source(opts.Standard.Flags), source.Source(flags)))
	}
	return opts
}

// Execute runs the command that args name, which leave out the program's name. It blocks until
// that returns, prints its error and returns the exit status: 0, 1 for a command that failed,
// or 2 for bad usage. An error with a method ExitCode() int chooses its own status above 0.
//
// Arguments after "--" reach a command untouched. So do those from the first that is no flag,
// if the command has called Flags().SetInterspersed(false).
//
// It panics if the program has since added a command with the name of one of Mount's.
func (c *Commands) Execute(ctx context.Context, args []string) int {
	c.fitIntoTree()
	root := c.parent.Root()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(c.joinSettings(args))
	root.InitDefaultCompletionCmd(args...)
	eachCommand(root, markFailures)
	eachCommand(root, c.refuseStrayBackend)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, failed := errors.AsType[failure](err); !failed {
		root.PrintErrf("error: %s\nRun '%s --help' for usage.\n", escapeLines(err.Error()), cmd.CommandPath())
		return 2
	}
	if _, done := errors.AsType[reported](err); !done {
		printError(root, err)
	}
	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) {
		return max(coded.ExitCode(), 1)
	}
	return 1
}

// A failure came from a command's own code. Every other error is cobra's, about the usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// reported is an error that has been printed.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

type runFunc = func(cmd *cobra.Command, args []string) error

func markFailures(cmd *cobra.Command) {
	for _, hook := range []*runFunc{&cmd.PersistentPreRunE, &cmd.PreRunE, &cmd.RunE, &cmd.PostRunE, &cmd.PersistentPostRunE} {
		if run := *hook; run != nil {
			*hook = func(cmd *cobra.Command, args []string) error {
				if err := run(cmd, args); err != nil {
					return failure{err}
				}
				return nil
			}
		}
	}
}

// reporting makes a command print its own error, in one form however the root is run.
func reporting(run runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		err := run(cmd, args)
		if _, done := errors.AsType[reported](err); err == nil || done {
			return err
		}
		printError(cmd, err)
		return reported{err}
	}
}

func printError(cmd *cobra.Command, err error) {
	// An error that wraps bad settings has more to say than they do.
	if bad, ok := errors.AsType[*config.Error](err); ok && bad.Error() == err.Error() {
		screen.Warn(cmd, bad.Problems)
		return
	}
	p := newPage(cmd.ErrOrStderr())
	p.Line(p.Paint(screen.Red, "error") + ": " + escapeLines(err.Error()))
	_ = p.Flush() // there is nowhere else to say it
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func oneName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want the name of one parameter, but got %d arguments", len(args))
	}
	return nil
}

func jsonFlag(cmd *cobra.Command, usage string) *bool {
	return cmd.Flags().Bool("json", false, usage)
}
