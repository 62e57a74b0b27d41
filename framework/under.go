package framework

import (
	"fmt"
	"slices"
	"strings"
)

// Under returns the same components, with their frameworks and parameters known to users as prefix_NAME.
// It lets a program have two libraries that declare the same names. Their code does not change: Use and
// Get work as before, and only calls that take a name as text, such as Lookup, need the prefix.
//
// The prefix belongs to the frameworks, so it also covers components of theirs that are given without
// Under. One framework cannot be under two prefixes in one runtime. Two runtimes can each have it
// under their own, and share a file.
func Under(prefix string, components ...*Component) []*Component {
	requireName("prefix", prefix)
	prefixed := make([]*Component, len(components))
	for i, c := range components {
		own := *c
		own.prefix = strings.TrimSuffix(prefix, "_") + "_" + c.prefix
		// What is added to the copy must not overwrite what is added to another.
		own.params, own.checks = slices.Clip(c.params), slices.Clip(c.checks)
		own.needs, own.uses = slices.Clip(c.needs), slices.Clip(c.uses)
		own.aliases, own.oldNames = slices.Clip(c.aliases), slices.Clip(c.oldNames)
		prefixed[i] = &own
	}
	return prefixed
}

// Describe returns the [Component.Info] of each distinct component, with the prefixes that a runtime
// of them all would give. It opens nothing.
func Describe(components ...*Component) []Info {
	prefixes := prefixesOf(components)
	var infos []Info
	described := map[*Component]bool{}
	for _, c := range components {
		if !described[c.identity] {
			infos = append(infos, c.infoUnder(prefixes))
		}
		described[c.identity] = true
	}
	return infos
}

// prefixesOf returns the prefix of each framework that the components belong to, need or use.
func prefixesOf(components []*Component) map[*definition]string {
	prefixes := map[*definition]string{}
	for _, c := range components {
		if prefixes[c.framework] == "" {
			prefixes[c.framework] = c.prefix
		}
	}
	// An optional framework may have no component to give it one.
	for _, c := range components {
		for _, d := range slices.Concat(c.needs, c.uses) {
			if _, known := prefixes[d]; !known {
				prefixes[d] = prefixes[c.framework]
			}
		}
	}
	return prefixes
}

func checkPrefix(c *Component, ofFramework string) error {
	if c.prefix == "" || c.prefix == ofFramework {
		return nil
	}
	const format = "the framework %s, declared at %s, is under both %s and %s; give it one prefix, or open a runtime for each"
	return fmt.Errorf(format, c.framework.name, c.framework.place, strings.TrimSuffix(ofFramework, "_"), strings.TrimSuffix(c.prefix, "_"))
}
