package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/usual"
)

// This file words what the help says of the places that settings come from.

func (c *Commands) fileUsage() string {
	standard := c.opts.Standard
	files := slices.DeleteFunc(slices.Clone(standard.Files), func(path string) bool { return path == "" })
	usually := strings.Join(files, ", ")
	if len(files) == 0 {
		ordinary, override := usual.Files(standard.File, standard.Folder, standard.SystemFolder)
		usually = filepath.Base(ordinary[0]) + " (here, in your config folder and in " + filepath.Dir(override) + ")"
	}
	return "read `FILE` in place of " + usually + "; repeatable, the last wins"
}

func (c *Commands) settingUsage() string {
	return "set a parameter, above the files and the variable " + cmp.Or(c.opts.Standard.Prefix, param.SharedPrefix) + "NAME; repeatable"
}

// describeOwnSources is for a program that has neither flag, whose help would name them.
func (c *Commands) describeOwnSources() {
	var places []string
	for _, s := range source.All(c.opts.Sources) {
		if place := s.Describe(); place != "" {
			places = append(places, place)
		}
	}
	if len(places) > 0 {
		paragraphs := cmp.Or(c.parent.Long, c.parent.Short) + "\n\nSettings come from these, and later ones win:\n  " + strings.Join(places, "\n  ")
		c.parent.Long = strings.TrimLeft(paragraphs, "\n")
	}
}
