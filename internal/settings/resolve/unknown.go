package resolve

import (
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/launcher"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// judgeUnknown decides what each name that no parameter has is: a mistake, or another program's setting.
// No value is shown, since it could be a secret under a mistyped name.
//
// A hint costs a pass over the known names. So only the problems that are printed get one, and the
// search for near misses ends once there are enough errors to print.
func (rules *Rules) judgeUnknown(schema *param.Schema, entries []unknownEntry) []problem.Problem {
	slices.SortStableFunc(entries, func(a, b unknownEntry) int { return problem.ComparePlaces(a.Origin, b.Origin) })
	var problems []problem.Problem
	count := map[problem.Severity]int{}
	for _, e := range entries {
		if retired := schema.RetiredAbove(e.Name); retired != nil {
			problems = append(problems, problem.New(problem.SeverityWarning, e.Name, e.Origin, printable.Name(e.Name)+" has no effect any more: "+retired.Advice))
			continue
		}
		ours := surelyOurs(schema, e)
		if !ours && ofOtherRuntime(schema, e.Entry) {
			continue
		}
		if !ours && e.layer.Shared && (rules.Lenient || setByLauncher(e)) {
			continue
		}
		mayBeError := ours || !e.layer.Shared
		moreErrorsPrint, moreWarningsPrint := count[problem.SeverityError] < problem.Shown, count[problem.SeverityWarning] < problem.Shown
		var hint string
		var nearMiss bool
		if mayBeError && moreErrorsPrint || !mayBeError && moreWarningsPrint {
			hint, nearMiss = schema.Hint(e.Name)
		}
		severity := problem.SeverityWarning
		switch {
		case ours || nearMiss && !e.layer.Shared:
			severity = problem.SeverityError
		case rules.Lenient, rules.SkipOtherTables && e.layer.Shared && hint == "" && inOtherTable(schema, e):
			continue
		}
		count[severity]++
		problems = append(problems, problem.New(severity, e.Name, e.Origin, param.ErrUnknown.Error()+" "+printable.Name(e.Name)+hint))
	}
	return problems
}

// ofOtherRuntime leaves out flags, which someone has typed for this run.
func ofOtherRuntime(schema *param.Schema, e *source.Entry) bool {
	return e.Origin.Kind != problem.KindFlag && e.Origin.Kind != problem.KindSet && schema.OfOtherRuntime(e.Name)
}

func setByLauncher(e unknownEntry) bool {
	return e.Origin.Kind == problem.KindEnvironment && strings.HasPrefix(e.Origin.Name, param.SharedPrefix) && launcher.Sets(e.Name)
}

// surelyOurs reports whether an entry is a TOML key that can only be meant for this program.
func surelyOurs(schema *param.Schema, e unknownEntry) bool {
	if table, nested := strings.CutSuffix(e.Name[:e.TableBytes], "_"); nested {
		return schema.HasTable(table)
	}
	return e.layer.TOML && schema.InNamespace(e.Name)
}

// inOtherTable reports whether a TOML key is in a table, and neither the table's first word
// nor the key is one of this program's.
func inOtherTable(schema *param.Schema, e unknownEntry) bool {
	firstWord, _, _ := strings.Cut(e.Name, "_")
	return e.TableBytes > 0 && !schema.HasTable(firstWord) && !schema.HasKey(e.Name[e.TableBytes:])
}
