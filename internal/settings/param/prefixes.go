package param

import (
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/suggest"
)

// Runtimes whose frameworks are under different prefixes can share their sources. This file tells
// another runtime's names from mistakes.

// prefixes are those of a schema's parameters.
type prefixes struct {
	all []string // each with its underscore
	// coverAll says that every listed parameter has one.
	coverAll bool
}

func prefixesOf(params []*Declaration) prefixes {
	found, coverAll := map[string]bool{}, true
	for _, d := range params {
		if d.Prefix != "" {
			found[d.Prefix] = true
		} else if !d.Unlisted {
			coverAll = false
		}
	}
	return prefixes{slices.Sorted(maps.Keys(found)), coverAll}
}

// OfOtherRuntime reports whether an unknown name is taken for that of a runtime with another prefix.
func (s *Schema) OfOtherRuntime(name string) bool {
	if len(s.prefixes.all) == 0 {
		return false
	}
	name = PlainName(name)
	meantForUs := func(prefix string) bool { return strings.HasPrefix(name, prefix) || mistypes(name, prefix) }
	if slices.ContainsFunc(s.prefixes.all, meantForUs) || s.withLostPrefix(name) != "" {
		return false
	}
	if s.prefixes.coverAll {
		return true
	}
	// It could be a mistake for a name without a prefix, unless it is one of ours under another.
	for table := range TablesOf(name) {
		if !s.HasTable(table) && s.withLostPrefix(name[len(table)+1:]) != "" {
			return true
		}
	}
	return false
}

// withLostPrefix returns the known name that lacks only its prefix in name, or "".
func (s *Schema) withLostPrefix(name string) string {
	for _, prefix := range s.prefixes.all {
		if s.Sets(prefix + name) {
			return prefix + name
		}
	}
	return ""
}

// mistypes reports whether name starts with one slip in prefix. People tell short prefixes apart by
// one letter, and others by their last, as in shard1 and shard2, so those are no slips.
func mistypes(name, prefix string) bool {
	const shortest = 4
	word := strings.TrimSuffix(prefix, "_")
	if len(word) < shortest {
		return false
	}
	for table := range TablesOf(name) {
		sibling := strings.HasPrefix(table, word[:len(word)-1]) && len(table) >= len(word)
		if !sibling && suggest.OneSlipApart(table, word) {
			return true
		}
	}
	return false
}
