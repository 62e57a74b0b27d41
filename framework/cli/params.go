package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/framework/internal/shape"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
)

const highestLevel = 9

func (c *Commands) paramsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "params [PREFIX]",
		Short: "List the parameters, with their values and sources",
		Long: "List the parameters whose names start with PREFIX, or all of them, each with its value,\n" +
			"the place that sets it and what it does. No component is opened.",
		Example:           c.examples("params", "params "+c.sampleFramework(), "params --changed", "params --changed --toml", "params --search limit", "params --level 3 --json"),
		ValidArgsFunction: c.completeName,
	}
	asJSON := jsonFlag(cmd, "print a JSON list of what explain gives")
	parsable := cmd.Flags().Bool("parsable", false, "print the lines of ompi_info --parsable")
	asTOML := cmd.Flags().Bool("toml", false, "print what is set as a settings file, without secrets; implies --changed")
	changed := cmd.Flags().Bool("changed", false, "list only what a file, variable or flag sets")
	search := cmd.Flags().String("search", "", "list only those with each of the `WORDS` in a name or the help")
	level := cmd.Flags().Int("level", highestLevel, "list up to level `N`: 1-3 for users, 4-6 tuners, 7-9 developers")
	cmd.MarkFlagsMutuallyExclusive("json", "parsable", "toml")
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), func(*cobra.Command, []string) error {
		if *level < 1 || *level > highestLevel {
			return fmt.Errorf("--level is %d; want 1 to %d", *level, highestLevel)
		}
		return nil
	})
	cmd.RunE = reporting(func(cmd *cobra.Command, args []string) error {
		all, err := c.inventory(cmd)
		if err != nil {
			return err
		}
		settings, err := withPrefix(all, strings.Join(args, ""))
		if err != nil {
			return err
		}
		settings = slices.DeleteFunc(settings, func(s config.Setting) bool {
			return s.Level > *level || !mentions(s.Info, *search)
		})
		p := newPage(cmd.OutOrStdout())
		if *asTOML {
			text, err := settingsAsTOML(all, settings)
			if err != nil {
				return err
			}
			p.Verbatim(text)
			return cmp.Or(p.Flush(), all.Err)
		}
		if *changed {
			settings = slices.DeleteFunc(settings, func(s config.Setting) bool { return s.Source.Kind == config.KindDefault })
		}
		if *asJSON {
			return cmp.Or(printList(cmd.OutOrStdout(), shape.Explain(all.Files(), settings...)), all.Err)
		}
		if *parsable {
			p.parsable(settings, all, all.Components)
		} else {
			p.params(settings)
		}
		return cmp.Or(p.Flush(), all.Err)
	})
	return cmd
}

func mentions(param config.Info, words string) bool {
	text := strings.ToLower(strings.Join(slices.Concat([]string{param.Name, param.Help}, param.Synonyms, param.Deprecated), " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(text, word) })
}

// withPrefix returns the settings of which any name starts with the typed prefix.
func withPrefix(all backend.Values, typed string) ([]config.Setting, error) {
	prefix := param.Normal(typed)
	var found []config.Setting
	var prefixes []string
	for _, s := range all.Settings() {
		names := slices.Concat([]string{s.Name}, s.Synonyms, s.Deprecated)
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(param.Normal(name), prefix) }) {
			found = append(found, s)
		}
		for end, r := range s.Name + "_" {
			if r == '_' {
				prefixes = append(prefixes, s.Name[:end])
			}
		}
	}
	if len(found) > 0 || prefix == "" {
		return found, nil
	}
	if s, err := all.Lookup(typed); err == nil {
		return []config.Setting{s}, nil
	}
	return nil, fmt.Errorf("no parameter starts with %q; %sleave the prefix out to list them all", typed, hint(prefix, prefixes))
}

func (p *page) params(settings []config.Setting) {
	rows := []row{heading("NAME", "VALUE", "SOURCE")}
	for _, s := range settings {
		tone := screen.Green
		if s.Source.Kind == config.KindDefault {
			tone = screen.Plain
		}
		value, tone := shownValue(s, tone)
		source := s.Source.String()
		// It would pass for a line that was read just now.
		if s.Source.Line > 0 && s.Source.Kind != config.KindFile && s.Source.Kind != config.KindOverride {
			source = placeInWords(s.Source)
		}
		if unset(s) {
			source = "required"
		}
		r := row{[]cell{{printable.Escape(s.Name), screen.Plain}, {value, tone}, {source, tone}}, printable.Escape(s.Help)}
		rows = append(rows, r)
	}
	p.table(rows)
}

// shownValue returns a setting's value for people, in the given tone if it has one.
func shownValue(s config.Setting, tone screen.Colour) (string, screen.Colour) {
	if unset(s) {
		return "(not set)", screen.Red
	}
	if s.Refused != nil {
		return strconv.Quote(*s.Refused) + " (not valid)", screen.Red
	}
	return readable(s.Info, s.Value), tone
}
