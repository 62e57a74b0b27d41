package cli

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/scalar"
)

// This file makes the regular expressions for keys. They use no look-ahead, which Taplo and Go lack.

// separator matches what can stand for an underscore in a name.
const separator = "[-_]"

// keyPatterns returns a pattern for each key, which matches it in any letter case and with any separators.
// The words may also run together, as in maxConns, unless two of the keys would then be alike.
func keyPatterns(keys []string) map[string]string {
	alike := map[string]int{}
	for _, key := range keys {
		alike[strings.ReplaceAll(key, "_", "")]++
	}
	patterns := map[string]string{}
	for _, key := range keys {
		between := separator + "*"
		if alike[strings.ReplaceAll(key, "_", "")] > 1 {
			between = separator
		}
		words := strings.Split(key, "_")
		for i, word := range words {
			words[i] = scalar.AnyCase(word)
		}
		patterns[key] = strings.Join(words, between)
	}
	return patterns
}

// nearMisses returns patterns for a key with one character added, dropped or changed, or with two swapped.
func nearMisses(key string) []string {
	// Shorter names are often one slip from a real one, as btl is from Open MPI's mtl.
	const shortest = 4
	if len(key) < shortest {
		return nil
	}
	patterns := []string{key + "."}
	for i := range len(key) {
		patterns = append(patterns, key[:i]+"."+key[i:], key[:i]+".?"+key[i+1:])
		if i > 0 {
			patterns = append(patterns, key[:i-1]+key[i:i+1]+key[i-1:i]+key[i+1:])
		}
	}
	return patterns
}

// refuseUnless returns the rule for a table's keys that refuses the suspect ones, unless they are known.
// Known maps each key to its pattern.
func refuseUnless(known map[string]string, suspects []string) *rule {
	if len(suspects) == 0 {
		return nil
	}
	suspect := regexp.MustCompile(anyOf(suspects))
	var exceptions []string
	for _, key := range slices.Sorted(maps.Keys(known)) {
		if suspect.MatchString(key) {
			exceptions = append(exceptions, known[key])
		}
	}
	return &rule{Description: "a known setting", AnyOf: []*rule{{Not: &rule{Pattern: suspect.String()}}, {Pattern: anyOf(exceptions)}}}
}

func anyOf(patterns []string) string { return "^(" + strings.Join(patterns, "|") + ")$" }
