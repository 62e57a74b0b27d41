package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/suggest"
)

// A lostSetting is one that an edit took from a source. Of a structured one it may have taken a part.
type lostSetting struct {
	*entry
	param  *declaration
	partly bool
}

// mistypedEdits compares each source's layer before and after an edit. It returns an error for
// each new, unknown name that stands for a setting which the edit takes away. Unknown names that
// were there before do not count, or another program's name could keep a line from being deleted.
func (p namePolicy) mistypedEdits(s *schema, before, after []*layer) []Problem {
	var lost []lostSetting
	for i := range before {
		if before[i] != after[i] && !after[i].broken() {
			lost = append(lost, s.lostSettings(before[i], after[i])...)
		}
	}
	var problems []Problem
	for i := range before {
		if len(lost) == 0 || before[i] == after[i] {
			continue
		}
		ownSource := !p.lenient && !p.shared(after[i])
		for _, e := range s.newUnknownEntries(before[i], after[i]) {
			at := slices.IndexFunc(lost, func(l lostSetting) bool { return l.mistypedAs(e, ownSource) })
			if at < 0 {
				continue
			}
			message := fmt.Sprintf("%v %s, in an edit that removes %s; did you mean %[3]s? If not, make the two changes one at a time",
				ErrUnknown, printable.Name(e.name), lost[at].param.info.Name)
			problems = append(problems, newProblem(SeverityError, e.name, e.origin, message))
			// These are enough to reject the edit, and each costs a pass over the lost settings.
			if len(problems) == shownProblems {
				return problems
			}
		}
	}
	return problems
}

// settingsIn returns an entry for each declared setting that a layer gives.
func (s *schema) settingsIn(l *layer) map[spelling]*entry {
	settings := make(map[spelling]*entry, len(l.entries))
	for i := range l.entries {
		if meaning, known := s.meaningOf(l.entries[i].name); known {
			settings[meaning] = &l.entries[i]
		}
	}
	return settings
}

// meaningOf returns what a name sets, which is the same for all its synonyms.
func (s *schema) meaningOf(name string) (spelling, bool) {
	meaning, known := s.spellings[strings.ToLower(name)]
	if meaning.role == roleDeprecated {
		meaning.role = roleValue
	}
	return meaning, known
}

func (s *schema) lostSettings(before, after *layer) []lostSetting {
	var lost []lostSetting
	remaining := s.settingsIn(after)
	for i := range before.entries {
		old := &before.entries[i]
		meaning, known := s.meaningOf(old.name)
		if !known {
			continue
		}
		param, current := s.params[meaning.param], remaining[meaning]
		if current == nil || param.codec.name == structuredType && spell(current.raw) != spell(old.raw) {
			lost = append(lost, lostSetting{entry: old, param: param, partly: current != nil})
		}
	}
	return lost
}

func (s *schema) newUnknownEntries(before, after *layer) []*entry {
	oldNames := make(map[string]bool, len(before.entries))
	for _, e := range before.entries {
		oldNames[strings.ToLower(e.name)] = true
	}
	var added []*entry
	for i := range after.entries {
		e := &after.entries[i]
		if _, known := s.meaningOf(e.name); !known && !oldNames[strings.ToLower(e.name)] {
			added = append(added, e)
		}
	}
	return added
}

// mistypedAs reports whether the unknown entry e is likely to be the lost setting under a wrong name.
// The two changes coming together is evidence, so the names need be less alike than for a near miss.
func (l lostSetting) mistypedAs(e *entry, ownSource bool) bool {
	typed, old := plainName(e.name), strings.ToLower(l.name)
	if l.param.codec.name == structuredType {
		for table := range tablesOf(typed) {
			if suggest.Resembles(table, old) {
				return true
			}
		}
	}
	if l.partly {
		return false
	}
	if suggest.Resembles(typed, old) || suggest.Resembles(typed, l.param.info.Name) {
		return true
	}
	// A key in the wrong table, or in none, ends as it did. Where no other program's names are
	// expected, the value alone gives it away.
	return (ownSource || lastWord(typed) == lastWord(old)) && spell(e.raw) == spell(l.raw)
}

func lastWord(name string) string { return name[strings.LastIndexByte(name, '_')+1:] }
