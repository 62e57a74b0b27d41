// Package difference says where two spellings of a value differ.
package difference

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
)

// Step is the change of one part of a value. Its texts are short, and fit for a terminal.
type Step struct{ Path, From, To string }

// Steps returns a step for each part that differs between two JSON tables or arrays.
// Any other pair of values is one step.
func Steps(name, from, to string) []Step {
	var steps []Step
	if was, is := treeOf(from), treeOf(to); was != nil && is != nil {
		steps = appendSteps(nil, name, was, is)
	}
	if len(steps) == 0 {
		return []Step{{name, printable.Quote(from), printable.Quote(to)}}
	}
	return steps
}

func treeOf(text string) (tree any) {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // it is valid
	return tree
}

// absent is the part that only the other value has.
type absent struct{}

func appendSteps(steps []Step, path string, was, is any) []Step {
	oldTable, wasTable := was.(map[string]any)
	newTable, isTable := is.(map[string]any)
	oldItems, wasArray := was.([]any)
	newItems, isArray := is.([]any)
	switch {
	case wasTable && isTable:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldTable)), maps.Keys(newTable))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			steps = appendSteps(steps, path+"."+spellKey(key), member(oldTable, key), member(newTable, key))
		}
	case wasArray && isArray:
		for i := range max(len(oldItems), len(newItems)) {
			steps = appendSteps(steps, path+"["+strconv.Itoa(i)+"]", item(oldItems, i), item(newItems, i))
		}
	case was != is: // never two tables or two arrays, which cannot be compared
		steps = append(steps, Step{printable.Excerpt(path), spell(was), spell(is)})
	}
	return steps
}

func member(table map[string]any, key string) any {
	if value, ok := table[key]; ok {
		return value
	}
	return absent{}
}

func item(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return absent{}
}

// spellKey quotes the keys that TOML does.
func spellKey(key string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if key == "" || strings.Trim(key, bare) != "" {
		return printable.Quote(key)
	}
	return printable.Cut(key)
}

func spell(part any) string {
	if part == (absent{}) {
		return "(none)"
	}
	return printable.Escape(printable.Cut(scalar.ToJSON(part)))
}
