package cli

import (
	"strings"

	"github.com/mca/mca/framework/cli/internal/screen"
)

// The examples in the help use the program's own names, so that they run as they stand.

func (c *Commands) examples(lines ...string) string {
	return screen.Examples(c.root, lines...)
}

func (c *Commands) sampleFramework() string {
	if len(c.components) == 0 {
		return "NAME"
	}
	name, _, _ := strings.Cut(c.components[0].String(), "/")
	return name
}

func (c *Commands) sampleName() string {
	switch {
	case len(c.opts.Params) > 0:
		return c.opts.Params[0].Name()
	case len(c.components) > 0:
		return strings.Replace(c.components[0].String(), "/", "_", 1) + "_priority"
	}
	return "NAME"
}
