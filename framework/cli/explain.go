package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/framework/internal/shape"
	"github.com/mca/mca/internal/printable"
)

func (c *Commands) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get NAME",
		Short: "Print the value of one parameter",
		Long: "Print the value of one parameter and nothing else, for scripts: sizes in bytes, lists with\n" +
			"commas, a secret as ***. No component is opened.",
		Example:           c.examples("get "+c.sampleName(), "get --json "+c.sampleName()),
		Args:              oneName,
		ValidArgsFunction: c.completeName,
	}
	asJSON := jsonFlag(cmd, "print the value as a JSON string")
	cmd.RunE = reporting(func(cmd *cobra.Command, args []string) error {
		setting, all, err := c.lookUp(cmd, args[0])
		if err := cmp.Or(err, all.Err); err != nil {
			return err
		}
		if unset(setting) {
			return fmt.Errorf("%s has no value", setting.Name)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), setting.Value, "")
		}
		p := newPage(cmd.OutOrStdout())
		if p.Terminal {
			setting.Value = printable.Escape(setting.Value)
		}
		p.Line(setting.Value)
		return p.Flush()
	})
	return cmd
}

func (c *Commands) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAME",
		Short: "Show why a parameter has its value",
		Long: "Show a parameter's value, the place that sets it and every value that this outranks; its type,\n" +
			"default and limits; how a change applies; and the files searched. No component is opened.",
		Example:           c.examples("explain "+c.sampleName(), "explain --json "+c.sampleName()),
		Args:              oneName,
		ValidArgsFunction: c.completeName,
	}
	asJSON := jsonFlag(cmd, "print a JSON object")
	cmd.RunE = reporting(func(cmd *cobra.Command, args []string) error {
		setting, all, err := c.lookUp(cmd, args[0])
		if err != nil {
			return err
		}
		e := shape.Explain(all.Files(), setting)[0]
		if *asJSON {
			return cmp.Or(printJSON(cmd.OutOrStdout(), e, "  "), all.Err)
		}
		p := newPage(cmd.OutOrStdout())
		p.explanation(e)
		return cmp.Or(p.Flush(), all.Err)
	})
	return cmd
}

func (c *Commands) lookUp(cmd *cobra.Command, name string) (config.Setting, backend.Inventory, error) {
	all, err := c.inventory(cmd)
	if err != nil {
		return config.Setting{}, all, err
	}
	setting, err := all.Lookup(name)
	return setting, all, err
}

var appliesInWords = map[config.Applies]string{
	config.AppliesLive:        "applies on reload, and reopens nothing",
	config.AppliesByReopening: "applies on reload, and reopens the components that depend on it",
	config.AppliesAtRestart:   "needs a restart",
}

func (p *page) explanation(e shape.Explanation) {
	var rows []row
	add := func(label string, tone screen.Colour, texts ...string) {
		for _, text := range texts {
			if text != "" {
				rows, label = append(rows, row{cells: []cell{{label, screen.Faint}, {text, tone}}}), ""
			}
		}
	}
	from := func(c config.Candidate) string { return readable(e.Info, c.Value) + " from " + placeInWords(c.Source) }
	value, tone := shownValue(e.Setting, screen.Green)
	if e.Type == "size" && !unset(e.Setting) && e.Refused == nil && value != e.Value {
		value += " (" + e.Value + " bytes)"
	}
	var outranked, dropped, keys, files []string
	for _, lost := range e.Shadowed {
		outranked = append(outranked, from(lost))
		if len(lost.Dropped) > 0 {
			dropped = append(dropped, printable.Escape(strings.Join(lost.Dropped, ", "))+" of "+lost.Source.String()+", whose table is replaced whole")
		}
	}
	for _, key := range e.Keys {
		keys = append(keys, printable.Escape(key.Key)+" from "+placeInWords(key.Source))
	}
	for _, file := range e.Files {
		state := " (not found)"
		if file.Found {
			state = " (read)"
		}
		files = append(files, printable.Escape(file.Path)+state)
	}

	add("name", screen.Bold, printable.Escape(e.Name))
	add("purpose", screen.Plain, printable.Escape(e.Help))
	add("value", tone, value)
	if !unset(e.Setting) {
		add("source", screen.Plain, placeInWords(e.Source))
	}
	add("inherited from", screen.Plain, printable.Escape(e.Inherited))
	add("keys", screen.Plain, keys...)
	add("outranks", screen.Plain, outranked...)
	add("drops", screen.Yellow, dropped...)
	if e.Pending != nil {
		add("at restart", screen.Yellow, from(*e.Pending))
	}
	if e.DefaultUnknown {
		add("default", screen.Plain, "not known, since something had set the parameter when the dump was made")
	} else if !e.Required {
		add("default", screen.Plain, readable(e.Info, e.Default))
	}
	add("type", screen.Plain, printable.Escape(typeInWords(e.Info)))
	if !e.ReadOnly {
		add("accepts", screen.Plain, printable.Escape(e.Accepts))
		add("a change", screen.Plain, cmp.Or(appliesInWords[e.Applies], printable.Escape(string(e.Applies))))
	}
	add("level", screen.Plain, strconv.Itoa(e.Level))
	add("synonyms", screen.Plain, printable.Escape(strings.Join(e.Synonyms, ", ")))
	add("deprecated", screen.Plain, printable.Escape(strings.Join(e.Deprecated, ", ")))
	add("falls back on", screen.Plain, printable.Escape(strings.Join(e.Variables, ", ")))
	add("files", screen.Plain, files...)
	p.table(rows)
}

func placeInWords(source config.Origin) string {
	if source.Name == "" {
		return source.String()
	}
	return source.String() + " (" + printable.Escape(string(source.Kind)) + ")"
}

func typeInWords(info config.Info) string {
	words := info.Type
	if info.Required {
		words += ", required"
	}
	if info.Secret {
		words += ", secret"
	}
	if info.Merge {
		words += ", merged"
	}
	if info.ReadOnly {
		words += ", read-only"
	}
	return words
}
