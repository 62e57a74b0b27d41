package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/suggest"
)

// A lostSetting is one that an edit took from a source. Of a structured one it may have taken a part.
type lostSetting struct {
	*source.Entry
	param  *param.Declaration
	partly bool
}

// MistypedEdits compares each source's layer before and after an edit. It returns an error for
// each new, unknown name that stands for a setting which the edit takes away. Unknown names that
// were there before do not count, or another program's name could keep a line from being deleted.
func (rules *Rules) MistypedEdits(oldSchema, newSchema *param.Schema, before, after []*source.Layer) []problem.Problem {
	var lost []lostSetting
	for i := range before {
		if before[i] != after[i] && !after[i].Broken() {
			lost = append(lost, lostSettings(oldSchema, before[i], after[i])...)
		}
	}
	var problems []problem.Problem
	for i := range before {
		if len(lost) == 0 || before[i] == after[i] {
			continue
		}
		ownSource := !rules.Lenient && !after[i].Shared
		for _, e := range newUnknownEntries(newSchema, before[i], after[i]) {
			at := slices.IndexFunc(lost, func(l lostSetting) bool { return l.mistypedAs(e) })
			// Where no other program's names are expected, any new one is suspect.
			if at < 0 && ownSource {
				at = slices.IndexFunc(lost, func(l lostSetting) bool { return !l.partly })
			}
			if at < 0 {
				continue
			}
			message := fmt.Sprintf("%v %s, in an edit that removes %s; did you mean %[3]s? If not, make the two changes one at a time",
				param.ErrUnknown, printable.Name(e.Name), lost[at].param.Info.Name)
			problems = append(problems, problem.New(problem.SeverityError, e.Name, e.Origin, message))
			// These are enough to reject the edit, and each costs a pass over the lost settings.
			if len(problems) == problem.Shown {
				return problems
			}
		}
	}
	return problems
}

func lostSettings(schema *param.Schema, before, after *source.Layer) []lostSetting {
	var lost []lostSetting
	remaining := after.Settings(schema)
	for i := range before.Entries {
		old := &before.Entries[i]
		meaning, known := old.Setting(schema)
		if !known {
			continue
		}
		d, current := schema.Params[meaning.Index], remaining[meaning]
		if current == nil || d.Structured() && codec.Spell(current.Raw) != codec.Spell(old.Raw) {
			lost = append(lost, lostSetting{Entry: old, param: d, partly: current != nil})
		}
	}
	return lost
}

func newUnknownEntries(schema *param.Schema, before, after *source.Layer) []*source.Entry {
	oldNames := make(map[string]bool, len(before.Entries))
	for _, e := range before.Entries {
		oldNames[strings.ToLower(e.Name)] = true
	}
	var added []*source.Entry
	for i := range after.Entries {
		e := &after.Entries[i]
		if schema.Sets(e.Name) || e.Incidental || oldNames[strings.ToLower(e.Name)] {
			continue
		}
		if !strings.HasSuffix(param.Normal(e.Name), "_file") && !ofOtherRuntime(schema, e) && schema.RetiredAbove(e.Name) == nil {
			added = append(added, e)
		}
	}
	return added
}

// mistypedAs reports whether the unknown entry e is likely to be the lost setting under a wrong name.
// The two changes coming together is evidence, so the names need be less alike than for a near miss.
func (l lostSetting) mistypedAs(e *source.Entry) bool {
	typed, old := param.PlainName(e.Name), strings.ToLower(l.Name)
	if l.param.Structured() {
		for table := range param.TablesOf(typed) {
			if suggest.Resembles(table, old) {
				return true
			}
		}
	}
	if l.partly {
		return false
	}
	if suggest.Resembles(typed, old) || suggest.Resembles(typed, l.param.Info.Name) {
		return true
	}
	// A key in the wrong table, or in none, ends as it did.
	return lastWord(typed) == lastWord(old) && codec.Spell(e.Raw) == codec.Spell(l.Raw)
}

func lastWord(name string) string { return name[strings.LastIndexByte(name, '_')+1:] }
