package cli

import (
	"strings"

	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/settings/param"
)

// The examples in the help use the program's own names, so that they run as they stand.

func (c *Commands) examples(lines ...string) string {
	return screen.Examples(c.parent, lines...)
}

func (c *Commands) sampleFramework() string {
	if len(c.components) == 0 {
		return "NAME"
	}
	return c.infos()[0].Framework
}

func (c *Commands) sampleName() string {
	for _, own := range c.opts.Params {
		if !param.IsRetired(own) {
			return own.Name()
		}
	}
	if len(c.components) > 0 {
		return strings.Replace(c.infos()[0].Name(), "/", "_", 1) + "_priority"
	}
	return "NAME"
}
