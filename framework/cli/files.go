package cli

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/source"
)

// This file says how the program would read a settings file.

// mainFile returns the last file among the program's own sources, or else its usual file.
func (c *Commands) mainFile() source.Source {
	for _, s := range slices.Backward(source.All(c.opts.Sources)) {
		if s.CanBeMain() {
			return s
		}
	}
	path := cmp.Or(c.opts.Standard.File, "mca-params.toml")
	return c.standardFile(path, c.formatOf(path))
}

func (c *Commands) standardFile(path, format string) source.Source {
	file := config.File(path).Parser(c.opts.Standard.Parsers[format])
	if c.opts.Standard.Expand {
		file = file.Expand()
	}
	return source.Source(file)
}

// fileSources returns the program's own sources that read settings files.
func (c *Commands) fileSources() []source.Source {
	return slices.DeleteFunc(source.All(slices.Concat(c.opts.Sources, c.opts.Standard.Layers)), func(s source.Source) bool {
		return !s.IsSettingsFile() && (s.Target() == nil || s.Target().Pattern == "")
	})
}

// parsedFormats returns the extensions for which the program has a parser.
func (c *Commands) parsedFormats() []string {
	formats := slices.Collect(maps.Keys(c.opts.Standard.Parsers))
	for _, s := range c.fileSources() {
		if s.Parser() != nil {
			formats = append(formats, strings.ToLower(filepath.Ext(s.Origin().Name)))
		}
	}
	return formats
}

func (c *Commands) formatOf(path string) string { return source.FormatOf(path, c.parsedFormats()...) }

// sourceFor returns the source whose parser and options suit a file: the one with this path, or else one with this format.
func (c *Commands) sourceFor(path, format string) source.Source {
	found := c.standardFile(path, format)
	for _, s := range c.fileSources() {
		if c.formatOf(s.Origin().Name) != format {
			continue
		}
		if isMatch, _ := filepath.Match(filepath.Clean(s.Origin().Name), filepath.Clean(path)); isMatch {
			return s
		}
		if c.opts.Sources != nil || found.Parser() == nil && s.Parser() != nil {
			found = s
		}
	}
	return found
}
