package framework

import "strings"

// Under returns the same components, with their frameworks and parameters known to users as prefix_NAME.
// It lets a program have two libraries that declare the same names. Their code does not change: Use and
// Get work as before. The prefix belongs to the frameworks, so it also covers components of theirs that
// are given without Under. One framework cannot be under two prefixes in one runtime.
func Under(prefix string, components ...*Component) []*Component {
	requireName("prefix", prefix)
	prefixed := make([]*Component, len(components))
	for i, c := range components {
		prefixed[i] = new(*c)
		prefixed[i].prefix = strings.TrimSuffix(prefix, "_") + "_" + c.prefix
	}
	return prefixed
}
