package scalar

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These regular expressions match all that this package's functions read, and some text that they
// refuse. They keep to what JSON Schema allows, so that an editor can catch text of the wrong kind.
const (
	NumberPattern   = `[+-]?(0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|[0-9_.]+([eE][+-]?[0-9]+)?)\s*([kKmMgGtT][iI]?[bB]?|[bB])?`
	DurationPattern = `[+-]?(0|([0-9.]+\s*([nNuUµμmM]?[sS]|[mMhHdDwW])\s*)+)`
)

// BoolPattern matches what [Bool] reads.
func BoolPattern() string { return AnyCase(slices.Concat(onWords, offWords)...) + `|[+-]?[0-9]+` }

// FloatPattern matches what [Float] reads.
func FloatPattern() string {
	return NumberPattern + "|[+-]?(" + AnyCase("inf", "infinity", "nan") + ")"
}

// AnyCase matches one of the words in any letter case, for which JSON Schema has no flag.
func AnyCase(words ...string) string {
	var pattern strings.Builder
	for _, word := range words {
		pattern.WriteByte('|')
		for _, r := range word {
			if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
				pattern.WriteString("[" + string(lower) + string(upper) + "]")
			} else {
				pattern.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
	}
	return strings.TrimPrefix(pattern.String(), "|")
}
