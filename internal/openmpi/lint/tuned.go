package lint

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/printable"
)

// These rules judge coll/tuned, which chooses the algorithm of each collective operation.

const (
	dynamicRules = "coll_tuned_use_dynamic_rules"
	rulesFile    = "coll_tuned_dynamic_rules_filename"
)

// forcedWithoutDynamicRules: coll/tuned looks at a forced algorithm or a rules file only under the switch.
func forcedWithoutDynamicRules(r *rank.Result) (problems []config.Problem) {
	if r.Value(dynamicRules) != "false" || !r.Usable("coll", "tuned") {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.Outcomes)) {
		if name != rulesFile && (!strings.HasPrefix(name, "coll_tuned_") || !strings.HasSuffix(name, "_algorithm")) {
			continue
		}
		if e := validWinner(r, name); e != nil && e.Used != "ignore" && e.Used != "" {
			on := e.Spell(dynamicRules, "1")
			problems = append(problems, warningAt(e, "it has no effect unless dynamic rules are on; add "+on)...)
		}
	}
	return problems
}

// discardedRulesFile: coll/tuned drops the whole file at its first fault, and says nothing.
func discardedRulesFile(r *rank.Result) []config.Problem {
	e := validWinner(r, rulesFile)
	if e == nil || e.Raw == "" || !r.Usable("coll", "tuned") {
		return nil
	}
	path := r.ValueOf(e)
	if r.Sources.Disk.Lacks(path) {
		return warningAt(e, "this machine has no such file, and Open MPI then uses its fixed rules in silence")
	}
	file, found := r.Sources.Disk.Read(path)
	if !found {
		return nil
	}
	fault := file.RulesFault(r.Catalog.Major)
	if fault == nil {
		return nil
	}
	at := printable.Cut(file.Path) + ":" + strconv.Itoa(fault.Line)
	if fault.Harmless {
		return warningAt(e, "Open MPI ignores the rules from "+at+" on, since "+fault.Reason)
	}
	return errorAt(e, "Open MPI drops all of these rules in silence, since at "+at+" "+fault.Reason)
}
