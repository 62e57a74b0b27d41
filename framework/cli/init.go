package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/internal/printable"
)

func (c *Commands) initCommand() *cobra.Command {
	usual := cmp.Or(c.opts.Standard.File, "mca-params.toml")
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented starter file",
		Long: "Write " + usual + ", or FILE, with the parameters commented out at their defaults.\n" +
			"A file that exists is never overwritten. For FILE, - is standard output.",
		Example: c.examples("init", "init --level 9 everything.toml", "init -"),
	}
	level := cmd.Flags().Int("level", 4, "list up to level `N`: 1-3 for users, 4-6 tuners, 7-9 developers")
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), func(_ *cobra.Command, args []string) error {
		switch {
		case *level < 1 || *level > highestLevel:
			return fmt.Errorf("--level is %d; want 1 to %d", *level, highestLevel)
		case len(args) == 0 && c.opts.Sources != nil:
			return errors.New("this program has no usual file; name the one to write")
		}
		return nil
	})
	cmd.RunE = reporting(func(cmd *cobra.Command, args []string) error {
		path := cmp.Or(strings.Join(args, ""), usual)
		model := path
		if path == "-" {
			model = c.mainFile().Origin().Name
		}
		written, err := c.syntaxOf(model)
		if err != nil {
			return err
		}
		d, err := c.declared(cmd)
		if err != nil {
			return err
		}
		if d.foreign && written != syntaxTOML {
			return fmt.Errorf("%s is no .toml file; write one, and convert that", path)
		}
		if err := c.dropRefusedDefaults(cmd, d); err != nil {
			return err
		}
		text := starter{d, c.parent.Root().CommandPath(), c.invocation(), *level, written}.text()
		if path == "-" {
			_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		}
		if err := create(path, text); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "wrote", printable.Escape(path))
		return err
	})
	return cmd
}

// syntaxOf returns the syntax in which the program would read a file.
func (c *Commands) syntaxOf(path string) (syntax, error) {
	extension := c.formatOf(path)
	isYAML, hasParser := extension == ".yaml" || extension == ".yml", c.sourceFor(path, extension).Parser() != nil
	switch {
	case extension == ".toml":
		return syntaxTOML, nil
	case isYAML && hasParser:
		return syntaxYAML, nil
	case isYAML:
		return 0, fmt.Errorf("cannot write a %s file, which this program does not read; name a .toml file", extension)
	case hasParser || extension == ".json":
		return 0, fmt.Errorf("cannot write a commented %s file; the command params lists what it can hold", extension)
	}
	return syntaxOpenMPI, nil
}

// dropRefusedDefaults notes the defaults that cannot be written, as when a check refuses the
// empty text that stands for "not set".
func (c *Commands) dropRefusedDefaults(cmd *cobra.Command, d declaredParams) error {
	if d.foreign {
		return nil
	}
	defaults := map[string]string{}
	for _, param := range d.params {
		if !d.noDefault[param.Name] {
			defaults[param.Name] = param.Default
		}
	}
	opts := c.opts
	opts.Sources, opts.Strict = []config.Source{config.Values(defaults)}, false
	report, err := framework.Load(cmd.Context(), opts, c.components...)
	for _, problem := range errorsAmong(report.Problems) {
		d.noDefault[problem.Name] = true
	}
	return err
}

// create writes a new file, and leaves none behind if it fails.
func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists and is left as it is; name another file, or - to print the text", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
