package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
)

// Completion reads no source, so it is quick and works while the settings are broken.

func (c *Commands) completeName(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	all, err := c.declarations(cmd.Context())
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []cobra.Completion
	for _, s := range all.Settings() {
		if strings.HasPrefix(s.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(s.Name, printable.Escape(s.Help)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (c *Commands) completeFramework(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(frameworkNames(c.infos()), func(name string) bool {
		return len(args) > 0 || !strings.HasPrefix(name, typed)
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeSetting completes the NAME of --mca, and then its VALUE.
func (c *Commands) completeSetting(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	name, value, hasValue := strings.Cut(typed, "=")
	if !hasValue {
		return c.completeName(cmd, nil, name)
	}
	all, err := c.declarations(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	setting, err := all.Lookup(name)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	values := choicesAfter(setting.Info, value)
	if !c.settings.valueApart {
		for i := range values {
			values[i] = name + "=" + values[i]
		}
	}
	return values, cobra.ShellCompDirectiveNoFileComp
}

// choicesAfter returns the values that start with typed. In a list it completes the last item.
func choicesAfter(info config.Info, typed string) []string {
	var done string
	if info.Type == "filter" || info.Type == "list" || info.Type == "flags" {
		done = typed[:strings.LastIndexAny(typed, ",^")+1]
	}
	listed := strings.Split(strings.TrimLeft(done, "^"), ",")
	var values []string
	for _, choice := range info.Choices {
		if strings.HasPrefix(done+choice.Name, typed) && !slices.Contains(listed, choice.Name) {
			values = append(values, done+choice.Name)
		}
	}
	return values
}
