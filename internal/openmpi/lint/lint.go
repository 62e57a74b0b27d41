// Package lint finds the settings that Open MPI misreads, refuses or ignores. Each kind of
// mistake is one rule: a function from ranked settings to problems, listed in one of the tables here.
package lint

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
)

type entryRule func(*rank.Result, *source.Entry) []config.Problem

// A jobRule judges what the winning values mean together.
type jobRule struct {
	find func(*rank.Result) []config.Problem
	// only is the one major version that the rule holds for, or 0.
	only int
	// assumes names a parameter which, if it were set unseen, could make a finding untrue.
	assumes string
}

var (
	// nameRules judge every entry of the library.
	nameRules = []entryRule{unexportableName, unknownName, constantName, deprecatedName, tooLateForFile}
	// candidateRules judge the entries that compete for a parameter.
	candidateRules = []entryRule{wrongValue, synonymInOverride, aggregateFiles, repeatedFlag, outranked}
	// launcherRules judge every entry of PRRTE and PMIx.
	launcherRules = []entryRule{unknownLauncherName, prrteBefore5, wrongLauncherValue}
)

var jobRules = []jobRule{
	{find: unknownExclusion},
	{find: replacedExclusions},
	{find: inexactTransportList},
	{find: bothTransportLists},
	{find: bothInterfaceLists},
	{find: tiedPriorities},
	{find: missingCollectives},
	{find: emptiedFramework},
	{find: longPMLList},
	{find: noPML},
	{find: ob1Dependencies, assumes: "pml"},
	{find: ob1Transports, assumes: "pml"},
	{find: smallEagerLimit, assumes: "pml"},

	{find: forcedWithoutDynamicRules, assumes: dynamicRules},
	{find: discardedRulesFile},

	{find: interfaceForms},
	{find: loopbackNotExcluded},
	{find: bothLauncherInterfaceLists, only: 5},
	{find: transportPorts},
	{find: launcherPorts},

	{find: wrongPolicyFlag},
	{find: wrongPolicyParam},
	{find: processorsAgainstBinding},
	{find: processorsInOneCore},
	{find: bindingAboveMapping, only: 5},
	{find: defaultBindingAboveCore, only: 5, assumes: params.MappingPolicy},
	{find: twoMappings, only: 5},
	{find: oversubscribedAndNot},

	{find: misspelledFlag},
	{find: flagOfOtherVersion},
	{find: assignmentAfterMCA},
	{find: attachedValue, only: 4},
	{find: inexactPlacementFlag, only: 5},
	{find: repeatedPlacementFlag, only: 5},
	{find: exportBesideList, only: 4},

	{find: unexpandedVariable},
	{find: missingBackingFolder},
	{find: missingAgent},
}

func (rule jobRule) apply(r *rank.Result) []config.Problem {
	sources := r.Sources
	unseen := rule.assumes != "" && r.Winner(rule.assumes) == nil
	if rule.only != 0 && rule.only != min(r.Catalog.Major, 5) || sources.Doubtful[rule.assumes] || unseen && sources.Partial {
		return nil
	}
	problems := rule.find(r)
	// A script does not show what the site's files and modules set.
	for i, p := range problems {
		if unseen && sources.Script != "" && p.Severity == config.SeverityError {
			problems[i].Severity, problems[i].Message = config.SeverityWarning, p.Message+" (unless the site sets "+rule.assumes+")"
		}
	}
	return problems
}

// Check returns the problems of reading the sources, and those that the rules find. The errors
// come before the warnings, and each in the order of their places.
func Check(r *rank.Result) []config.Problem { return CheckAgain(r, nil) }

// CheckAgain is Check for one of several launches. For the entries that an earlier launch has had
// judged, it leaves out the rules for names, whose suggestions are slow.
func CheckAgain(r *rank.Result, judged map[*source.Entry]bool) []config.Problem {
	problems := slices.Clone(r.Sources.Problems)
	apply := func(rules []entryRule, e *source.Entry) {
		for _, rule := range rules {
			problems = append(problems, rule(r, e)...)
		}
	}
	for _, e := range r.Sources.Entries {
		if !judged[e] {
			apply(nameRules, e)
		}
	}
	for _, e := range r.Sources.Entries {
		if e.Competes() {
			apply(candidateRules, e)
		}
	}
	for _, e := range r.Sources.Launcher {
		if !judged[e] {
			apply(launcherRules, e)
		}
	}
	for _, rule := range jobRules {
		problems = append(problems, rule.apply(r)...)
	}
	problems = slices.DeleteFunc(problems, func(p config.Problem) bool {
		return slices.ContainsFunc(r.Sources.Silenced, func(s source.Silence) bool { return s.Covers(p.Source) })
	})
	order := map[string]int{}
	for i, file := range r.Sources.Files {
		order[file.Path] = i + 1
	}
	slices.SortStableFunc(problems, func(a, b config.Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), order[a.Source.Name]-order[b.Source.Name], a.Source.Line-b.Source.Line)
	})
	return problems
}

// CheckName judges only the name of an entry whose value is not known.
func CheckName(r *rank.Result, e *source.Entry) []config.Problem {
	if e.Launcher != "" {
		return unknownLauncherName(r, e)
	}
	return unknownName(r, e)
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
