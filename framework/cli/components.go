package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/printable"
)

func (c *Commands) componentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "components [FRAMEWORK]",
		Short: "Show which components are selected here, and why the others are not",
		Long: "Open the components that the settings select, show the state of each with its reason, and\n" +
			"close them again. One that could disturb a running copy of the program is listed as untried.\n" +
			"With FRAMEWORK, open only that one and those that it needs.",
		Example:           c.examples("components", "components "+c.sampleFramework(), "components --json"),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeFramework,
	}
	asJSON := jsonFlag(cmd, "print a JSON list")
	cmd.RunE = reporting(func(cmd *cobra.Command, args []string) error {
		statuses, err := c.statuses(cmd, strings.ToLower(strings.Join(args, "")))
		if err != nil && len(statuses) == 0 {
			return err
		}
		if *asJSON {
			return errors.Join(err, printList(cmd.OutOrStdout(), statuses))
		}
		p := newPage(cmd.OutOrStdout())
		p.components(statuses)
		return errors.Join(err, p.Flush())
	})
	return cmd
}

var stateColours = map[framework.State]screen.Colour{framework.Selected: screen.Green, framework.Declined: screen.Yellow, framework.Failed: screen.Red}

func (p *page) components(statuses []framework.Status) {
	rows := []row{heading("FRAMEWORK", "COMPONENT", "PRIORITY", "STATE", "REASON")}
	for _, s := range statuses {
		rows = append(rows, row{cells: []cell{
			{printable.Escape(s.Framework), screen.Plain}, {printable.Escape(strings.TrimPrefix(s.Name(), s.Framework+"/")), screen.Plain}, {strconv.Itoa(s.Priority), screen.Plain},
			{printable.Escape(string(s.State)), stateColours[s.State]}, {printable.Escape(s.Reason), screen.Plain},
		}})
	}
	p.table(rows)
}
