package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/settings/source"
)

// This file chooses where the commands get their data: from the program, or from a flag's backend.

// backends returns the backend of the first such flag that the user gave, or nil, and the names of all.
func (c *Commands) backends() (first backend.Backend, flags []string) {
	note := func(flag *pflag.Flag) {
		if other, ok := flag.Value.(backend.Backend); ok && flag.Changed {
			first, flags = cmp.Or(first, other), append(flags, flag.Name)
		}
	}
	for cmd := c.parent; cmd != nil; cmd = cmd.Parent() {
		cmd.PersistentFlags().VisitAll(note)
	}
	return first, flags
}

// invocation returns the program's name, with the backend's flag if the user gave one.
func (c *Commands) invocation() string {
	if _, flags := c.backends(); len(flags) > 0 {
		placeholder, _ := pflag.UnquoteUsage(c.parent.Flag(flags[0]))
		return c.parent.CommandPath() + " --" + flags[0] + " " + placeholder
	}
	return c.parent.CommandPath()
}

// refuseStrayBackend makes it a usage error to give cmd a backend's flag that would do nothing.
func (c *Commands) refuseStrayBackend(cmd *cobra.Command) {
	// With a validator of its own, the root would no longer suggest a command for a mistyped one.
	if cmd == c.parent.Root() {
		return
	}
	validate := cmd.Args
	if validate == nil {
		validate = cobra.ArbitraryArgs
	}
	cmd.Args = cobra.MatchAll(func(cmd *cobra.Command, _ []string) error {
		other, flags := c.backends()
		switch accepted := cmd.Annotations[backend.AcceptsFlag]; {
		case other == nil || cmd.Name() == "help":
			return nil
		case len(flags) > 1:
			return fmt.Errorf("give --%s or --%s, not both", flags[0], flags[1])
		case accepted != backend.Any && accepted != flags[0]:
			return fmt.Errorf("%s cannot be used with --%s", cmd.Name(), flags[0])
		case !other.ReadsSources() && len(c.files)+len(c.settings.given) > 0:
			return fmt.Errorf("--file and --%s have no effect with --%s; leave them out", c.settings.name, flags[0])
		}
		return nil
	}, validate)
}

// inventory returns the parameters with their values, and prints the problems that go with them.
func (c *Commands) inventory(cmd *cobra.Command) (backend.Inventory, error) {
	load := c.localInventory
	if other, _ := c.backends(); other != nil {
		load = other.Inventory
	}
	all, err := load(cmd.Context())
	if err == nil {
		screen.Warn(cmd, all.Problems)
	}
	return all, err
}

func (c *Commands) findings(cmd *cobra.Command, files []source.Input, strict bool) (backend.Findings, error) {
	other, _ := c.backends()
	if other == nil {
		return c.localFindings(cmd.Context(), files, strict)
	}
	found, err := other.Findings(cmd.Context(), files)
	if strict {
		for i := range found.Problems {
			found.Problems[i].Severity = config.SeverityError
		}
	}
	return found, err
}

// statuses returns the states of one framework's components, or of all for "". With an error it
// may still have some to show.
func (c *Commands) statuses(cmd *cobra.Command, name string) (statuses []framework.Status, err error) {
	if other, _ := c.backends(); other == nil {
		statuses, err = c.localStatuses(cmd, name)
	} else if statuses, err = other.Statuses(cmd.Context()); err == nil && name != "" {
		err = knownFramework(name, frameworkNames(infosOf(statuses)))
	}
	return slices.DeleteFunc(statuses, func(s framework.Status) bool { return name != "" && s.Framework != name }), err
}

func infosOf(statuses []framework.Status) []framework.Info {
	infos := make([]framework.Info, len(statuses))
	for i, status := range statuses {
		infos[i] = status.Info
	}
	return infos
}
