package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/mca/mca/framework"
)

func frameworkNames(infos []framework.Info) []string {
	var names []string
	for _, info := range infos {
		names = append(names, info.Framework)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func knownFramework(name string, names []string) error {
	switch {
	case slices.Contains(names, name):
		return nil
	case len(names) == 0:
		return fmt.Errorf("unknown framework %q; this program has none", name)
	}
	return fmt.Errorf("unknown framework %q; %sthis program has %s", name, hint(name, names), strings.Join(names, ", "))
}

// hint suggests the nearest of names, as the start of a sentence, if any is near.
func hint(typed string, names []string) string {
	best, shortest := "", min(3, len(typed))
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(typed, name); distance < shortest {
			best, shortest = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "did you mean " + best + "? "
}
