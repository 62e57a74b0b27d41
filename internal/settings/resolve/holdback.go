package resolve

import (
	"slices"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// HoldBack returns a valid report in which the parameters that cannot change while the program runs
// have their values from before. Those are the ones declared fixed, and those whose ID is in alsoFixed.
func (rules *Rules) HoldBack(report Report, before *Snapshot, alsoFixed map[uint32]bool) Report {
	wanted := report.Snapshot
	var values []value
	for i, d := range wanted.schema.Params {
		if d.Info.Applies != param.AppliesAtRestart && !alsoFixed[d.ID] || !before.Has(d) {
			continue
		}
		old := before.valueOf(d)
		if old.Equal(wanted.values[i].Reading) {
			continue
		}
		if values == nil {
			values = slices.Clone(wanted.values)
		}
		// Copies, or each snapshot would keep the whole of the one before it alive.
		values[i] = *old
		values[i].origin = new(*old.origin)
		values[i].pending = new(wanted.values[i])
	}
	if values == nil {
		return report
	}
	report.Snapshot = newSnapshot(wanted.schema, values, wanted.secrets.layers, before)
	report.Snapshot.files = wanted.files
	// The checks have passed what a restart would bring. The mixture that runs until then must pass too.
	problems := slices.Clone(report.Problems)
	for _, p := range problem.WithSeverity(runChecks(rules.Checks, report.Snapshot), problem.SeverityError) {
		p.Message += "; the edit needs a restart, since part of it cannot apply before one"
		problems = append(problems, p)
	}
	return report.finish(problems, before)
}
