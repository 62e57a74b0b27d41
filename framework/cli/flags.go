package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (c *Commands) addSourceFlags() {
	flags := c.parent.PersistentFlags()
	flags.StringArrayVar(&c.files, "file", nil, c.fileUsage())
	flags.Var(&c.settings, c.settings.name, c.settingUsage())
	markAsOurs(flags.Lookup("file"))
	markAsOurs(flags.Lookup(c.settings.name))
	_ = c.parent.RegisterFlagCompletionFunc(c.settings.name, c.completeSetting) // fails only for a missing flag
}

// settingFlag is --mca. It holds NAME=VALUE for each use.
type settingFlag struct {
	name  string
	given []string
	// valueApart says that the value being completed is a word of its own.
	valueApart bool
}

func (f *settingFlag) Type() string   { return "NAME VALUE" }
func (f *settingFlag) String() string { return "" }

func (f *settingFlag) Set(setting string) error {
	if name, _, ok := strings.Cut(setting, "="); !ok || name == "" {
		return fmt.Errorf("want --%s NAME VALUE or --%[1]s NAME=VALUE", f.name)
	}
	f.given = append(f.given, setting)
	return nil
}

func (f *settingFlag) starts(arg string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	return flag == "--"+f.name || flag == "-"+f.name
}

// args is never nil, which would have config search the process's own arguments.
func (f *settingFlag) args() []string {
	args := []string{}
	for _, setting := range f.given {
		args = append(args, "--"+f.name, setting)
	}
	return args
}

// joinSettings turns each --mca NAME VALUE into one word, since pflag gives a flag only one.
func (c *Commands) joinSettings(args []string) []string {
	joined := make([]string, 0, len(args))
	completing := len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
	if completing {
		joined, args = append(joined, args[0]), args[1:]
	}
	var others []string
	for i := 0; i < len(args); i++ {
		if c.opts.Sources != nil || !c.settings.starts(args[i]) || !c.flagCanFollow(others) {
			joined, others = append(joined, args[i]), append(others, args[i])
			continue
		}
		_, setting, attached := strings.Cut(args[i], "=")
		if !attached {
			if i+1 == len(args) {
				return append(joined, "--"+c.settings.name)
			}
			i++
			setting = args[i]
		}
		if !strings.Contains(setting, "=") && i+1 < len(args) {
			i++
			setting += "=" + args[i]
			c.settings.valueApart = completing && i+1 == len(args)
		}
		joined = append(joined, "--"+c.settings.name+"="+setting)
	}
	return joined
}

// flagCanFollow reports whether the word after args would be read as a flag, and not as another
// flag's value or an argument. Only pflag knows, so a copy of the command's set tries it.
func (c *Commands) flagCanFollow(args []string) bool {
	cmd, rest, _ := c.parent.Root().Find(args) // running the command reports the error
	if cmd.DisableFlagParsing {
		return false
	}
	cmd.InheritedFlags() // merges them into Flags
	// A command may have a flag of its own by that name.
	if flag := cmd.Flags().Lookup(c.settings.name); flag != nil && !isOurs(flag) {
		return false
	}
	trial := *cmd.Flags()
	trial.ParseErrorsAllowlist.UnknownFlags = true
	trial.Usage = func() {}
	trial.SetOutput(io.Discard)
	read := false
	err := trial.ParseAll(append(slices.Clip(rest), "--"+c.settings.name+"="), func(flag *pflag.Flag, _ string) error {
		read = flag.Name == c.settings.name
		return nil
	})
	return read || err != nil
}

// oursAnnotation marks the flags of this package. They set no parameter, whatever their names.
const oursAnnotation = "mca_cli"

func markAsOurs(flag *pflag.Flag) { annotate(flag, oursAnnotation) }

func isOurs(flag *pflag.Flag) bool { return flag != nil && flag.Annotations[oursAnnotation] != nil }

func annotate(flag *pflag.Flag, key string) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[key] = []string{}
}
