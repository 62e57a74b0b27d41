package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/internal/settings/param"
)

// offeredAnnotation marks the flags that [Commands.AddFlags] has made settings.
const offeredAnnotation = "mca_setting"

// AddFlags offers the named parameters as flags of cmd and of the commands below it, with their help,
// defaults and choices: cache_size becomes --cache-size. Where cmd has that flag already, it stays as it
// is and sets the parameter. AddFlags reads no source, and panics on a name that no parameter has.
func (c *Commands) AddFlags(cmd *cobra.Command, names ...string) {
	declared, wrong := c.declarations(context.Background())
	for _, name := range names {
		var setting config.Setting
		// Wrong declarations are an error of the command that meets them.
		if wrong == nil {
			var err error
			setting, err = declared.Lookup(name)
			if err != nil {
				panic("cli: AddFlags: " + err.Error())
			}
		}
		offer(cmd, strings.ReplaceAll(param.FlatName(name), "_", "-"), setting.Info)
	}
}

func offer(cmd *cobra.Command, name string, info config.Info) {
	for _, set := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		if flag := set.Lookup(name); isOurs(flag) {
			panic(fmt.Sprintf("cli: AddFlags: the flag --%s is taken; offer the parameter under a synonym", name))
		} else if flag != nil {
			annotate(flag, offeredAnnotation)
			return
		}
	}
	flag := cmd.PersistentFlags().VarPF(&paramFlag{info: info}, name, "", usageOf(info))
	annotate(flag, offeredAnnotation)
	if info.Type == "bool" {
		flag.NoOptDefVal = "true"
	}
	if len(info.Choices) > 0 {
		complete := func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return choicesAfter(info, typed), cobra.ShellCompDirectiveNoFileComp
		}
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails only for a missing flag
	}
}

func usageOf(info config.Info) string {
	// pflag would take quoted words for the name of the value.
	usage := strings.ReplaceAll(info.Help, "`", "'")
	var choices []string
	for _, choice := range info.Choices {
		choices = append(choices, choice.Name)
	}
	if len(choices) > 0 && info.Type != "bool" {
		usage += " (" + strings.Join(choices, ", ") + ")"
	}
	if !info.Secret && !info.Required && info.Default != "" && info.Default != "false" {
		usage += " (default " + readable(info, info.Default) + ")"
	}
	return usage
}

// A paramFlag only keeps the text. The load judges it, so that its errors read like those of any source.
type paramFlag struct {
	info  config.Info
	given []string
}

func (f *paramFlag) String() string { return strings.Join(f.given, ",") }

func (f *paramFlag) Type() string {
	if f.info.Type == "filter" {
		return "list"
	}
	return f.info.Type
}

// Set adds to a list, and replaces any other value.
func (f *paramFlag) Set(text string) error {
	if !slices.Contains([]string{"list", "filter", "flags"}, f.info.Type) {
		f.given = nil
	}
	f.given = append(f.given, text)
	return nil
}

// settingFlags is the flags that the user gave, to whichever command, and that are settings.
type settingFlags struct {
	root *cobra.Command
	// own has the parameters that a flag sets by its name alone. A library's are not among them: it
	// could otherwise take over a flag of the program by declaring a parameter.
	own *param.Schema
}

func newSettingFlags(root *cobra.Command, own []config.Descriptor) settingFlags {
	schema, _ := param.NewSchema(param.AllOf(own), nil, nil) // the load reports a clash
	return settingFlags{root, schema}
}

func (s settingFlags) Visit(visit func(*pflag.Flag)) {
	eachCommand(s.root, func(cmd *cobra.Command) {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			_, offered := flag.Annotations[offeredAnnotation]
			_, isBackend := flag.Value.(backend.Backend)
			if offered || !isOurs(flag) && !isBackend && s.own.Sets(flag.Name) {
				visit(flag)
			}
		})
	})
}
