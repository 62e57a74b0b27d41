// Package lint finds the settings that Open MPI misreads, refuses or ignores. Each kind of
// mistake is one rule: a function from ranked settings to problems, listed in one of the tables here.
package lint

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
)

type (
	entryRule func(*rank.Result, *source.Entry) []config.Problem
	jobRule   func(*rank.Result) []config.Problem
)

var (
	// nameRules judge every entry.
	nameRules = []entryRule{unexportableName, unknownName, constantName, deprecatedName, tooLateForFile}
	// candidateRules judge the entries that compete for a parameter.
	candidateRules = []entryRule{wrongValue, synonymInOverride, aggregateFiles, repeatedFlag, outranked}
	// jobRules judge what the winning values mean together.
	jobRules = []jobRule{
		unknownExclusion, replacedExclusions, inexactTransportList, bothTransportLists, bothInterfaceLists, tiedPriorities,
		missingCollectives, emptiedFramework, longPMLList, noPML, ob1Dependencies, ob1Transports, smallEagerLimit,
	}
)

// Check returns the problems of reading the sources, and those that the rules find. The errors
// come before the warnings, and each in the order of their places.
func Check(r *rank.Result) []config.Problem {
	problems := slices.Clone(r.Sources.Problems)
	for _, e := range r.Sources.Entries {
		for _, rule := range nameRules {
			problems = append(problems, rule(r, e)...)
		}
	}
	for _, e := range r.Sources.Entries {
		if e.Competes() {
			for _, rule := range candidateRules {
				problems = append(problems, rule(r, e)...)
			}
		}
	}
	for _, rule := range jobRules {
		problems = append(problems, rule(r)...)
	}
	order := map[string]int{}
	for i, file := range r.Sources.Files {
		order[file.Path] = i + 1
	}
	slices.SortStableFunc(problems, func(a, b config.Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), order[a.Source.Name]-order[b.Source.Name], a.Source.Line-b.Source.Line)
	})
	return problems
}

func errorAt(e *source.Entry, message string) []config.Problem {
	return []config.Problem{e.Problem(config.SeverityError, message)}
}

func warningAt(e *source.Entry, message string) []config.Problem {
	return []config.Problem{e.Problem(config.SeverityWarning, message)}
}

// placeOf names other's place in a message about e.
func placeOf(other, e *source.Entry) string {
	if other.Origin.Line > 0 && other.Origin.Name == e.Origin.Name {
		return "line " + strconv.Itoa(other.Origin.Line)
	}
	return other.Origin.String()
}
