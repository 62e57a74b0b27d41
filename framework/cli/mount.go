package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// This file fits the commands into the program's tree of commands. A program can add to the tree
// after Mount, so Execute does it once more.

func (c *Commands) fitIntoTree() {
	c.refuseDuplicates()
	c.updateExamples()
	if !c.parent.HasParent() {
		return
	}
	c.shareSourceFlags()
	if !c.parent.Runnable() {
		refuseUnknownCommands(c.parent)
	}
}

// refuseDuplicates panics where cobra would list a name twice, and run whichever it finds first.
func (c *Commands) refuseDuplicates() {
	children := c.parent.Commands()
	for _, ours := range c.added {
		sameName := func(other *cobra.Command) bool {
			return other != ours && (other.Name() == ours.Name() || other.HasAlias(ours.Name()))
		}
		if slices.Contains(children, ours) && slices.ContainsFunc(children, sameName) {
			const format = "cli: %s has a command %s of its own; give Mount a subcommand, such as one named config"
			panic(fmt.Sprintf(format, c.parent.CommandPath(), ours.Name()))
		}
	}
}

// updateExamples follows a parent that has been added to another command since they were written.
func (c *Commands) updateExamples() {
	before, now := "  "+c.examplePath+" ", "  "+c.parent.CommandPath()+" "
	for _, cmd := range c.parent.Commands() {
		cmd.Example = strings.ReplaceAll(cmd.Example, before, now)
	}
	c.examplePath = c.parent.CommandPath()
}

// shareSourceFlags gives --file and --mca to all the program's commands, unless it has such a flag itself.
func (c *Commands) shareSourceFlags() {
	shared := c.parent.Root().PersistentFlags()
	c.parent.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if isOurs(flag) && shared.Lookup(flag.Name) == nil {
			shared.AddFlag(flag)
		}
	})
}

// refuseUnknownCommands has a group of commands behave as a root does. Cobra would answer a mistyped
// command with the help, and succeed.
func refuseUnknownCommands(group *cobra.Command) {
	group.Run = func(*cobra.Command, []string) {} // cobra validates only a command that can run
	if group.SuggestionsMinimumDistance == 0 {
		group.SuggestionsMinimumDistance = 2
	}
	group.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return pflag.ErrHelp
		}
		var hint string
		if near := group.SuggestionsFor(args[0]); len(near) > 0 {
			hint = "; did you mean " + strings.Join(near, " or ") + "?"
		}
		return fmt.Errorf("unknown command %q for %q%s", args[0], group.CommandPath(), hint)
	}
}
