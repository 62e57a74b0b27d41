// Package resolve is the second stage of a load: it ranks layers into a [Snapshot] of typed values,
// and finds all that is wrong with them. It changes nothing, and gets the files that values name from its caller.
package resolve

import (
	"slices"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// Rules are what a program asks of its settings.
type Rules struct {
	Schema *param.Schema
	Checks []Check
	// RequiredLater holds the IDs of required parameters that only some components read. One that is
	// not set is no error here: see [Snapshot.Missing].
	RequiredLater map[uint32]bool
	// Strict makes every warning an error, and Lenient drops the warnings about unknown names.
	Strict, Lenient bool
	// SkipOtherTables passes over other programs' tables in a shared TOML file. A running
	// program has no use for warnings about them, but someone who checks the file has.
	SkipOtherTables bool
}

// A Report is all that a load found.
type Report struct {
	// Snapshot holds the values. One that has an error holds its default instead.
	Snapshot *Snapshot
	// Problems holds the errors and then the warnings, each in the order of their places.
	Problems []problem.Problem
	// Checked counts the settings that the layers give, and Unknown those that name no parameter.
	Checked, Unknown int
}

// Err returns a *[problem.Error] if any problem is an error, and else nil.
func (r Report) Err() error { return problem.ErrorOf(r.Problems) }

// With returns the report with more errors. They replace the warnings about the same settings,
// and are left out where a setting already has an error.
func (r Report) With(errs []problem.Problem) Report {
	if len(errs) == 0 {
		return r
	}
	r.Problems = slices.Clone(r.Problems)
	for _, added := range errs {
		added = r.Snapshot.redactProblem(added)
		at := slices.IndexFunc(r.Problems, func(p problem.Problem) bool { return p.Name == added.Name && p.Source == added.Source })
		if at < 0 {
			r.Problems = append(r.Problems, added)
		} else if r.Problems[at].Severity == problem.SeverityWarning {
			r.Problems[at] = added
		}
	}
	problem.Sort(r.Problems)
	return r
}

// Resolve ranks layers, of which later ones win. The schema is that of [Rules.SchemaFor], and
// before is the snapshot in effect, or nil.
func (rules *Rules) Resolve(schema *param.Schema, layers []*source.Layer, before *Snapshot, readLinked source.LinkedFileReader) Report {
	layers = append([]*source.Layer{fallbackVariables(schema, layers)}, layers...)
	found := &findings{strict: rules.Strict}
	var files []source.FileStatus
	complete, main := true, source.MainLayer(layers)
	for _, layer := range slices.Backward(layers) {
		found.add(layer.Problems...)
		found.problems = append(found.problems, layer.Notices...)
		if file := layer.File; file.Path != "" {
			file.Main = layer == main
			files = append(files, file)
		}
		complete = complete && !layer.Broken()
	}

	entries := indexEntries(schema, layers)
	found.add(rules.judgeUnknown(schema, entries.unknown)...)
	ranking := ranker{entries: entries, before: before, found: found, readLinked: readLinked}
	values := make([]value, len(schema.Params))
	var required []*param.Declaration
	tables := subtablesOf(layers)
	for i, d := range schema.Params {
		v := &values[i]
		ranking.template = nil
		if d.Template != nil {
			meaning, _ := schema.MeaningOf(d.Template.Info.Name)
			ranking.template = &values[meaning.Index]
		}
		ranking.decide(v, i, d)
		if !d.Info.Required {
			continue
		}
		v.missing = checkRequired(v, d, layers, tables)
		if !rules.RequiredLater[d.ID] && d.Template == nil {
			required = append(required, d)
		}
	}

	snapshot := newSnapshot(schema, values, layers, before)
	snapshot.files, snapshot.incomplete = files, !complete
	found.add(snapshot.Missing(required)...)
	// With a source unread, a check would judge values that are not the user's.
	if complete {
		found.add(runChecks(rules.Checks, snapshot)...)
	}
	report := Report{Snapshot: snapshot, Checked: entries.count(), Unknown: len(entries.unknown)}
	return report.finish(found.problems, before)
}

// finish records the problems, without the secrets of this snapshot or the one before. The earlier
// ones count because a source that fails gives none.
func (r Report) finish(problems []problem.Problem, before *Snapshot) Report {
	for i := range problems {
		problems[i] = r.Snapshot.redactProblem(problems[i])
		if before != nil {
			problems[i] = before.redactProblem(problems[i])
		}
	}
	problem.Sort(problems)
	r.Problems = problems
	r.Snapshot.warnings = problem.WithSeverity(problems, problem.SeverityWarning)
	return r
}

// findings collects the problems of one load.
type findings struct {
	strict   bool
	problems []problem.Problem
}

func (f *findings) add(problems ...problem.Problem) {
	for _, p := range problems {
		if f.strict {
			p.Severity = problem.SeverityError
		}
		f.problems = append(f.problems, p)
	}
}

// fallbackVariables finds the parameters' own variables, which have no prefix, each in the strongest
// environment that has it. They form the weakest layer.
func fallbackVariables(schema *param.Schema, layers []*source.Layer) *source.Layer {
	fallbacks := &source.Layer{}
	for _, d := range schema.Params {
		for _, variable := range d.Info.Variables {
			for _, layer := range slices.Backward(layers) {
				if text, set := layer.Environ[variable]; set && (text != "" || !layer.SkipsEmpty) {
					origin := problem.Origin{Kind: problem.KindEnvironment, Name: variable}
					fallbacks.Entries = append(fallbacks.Entries, source.Entry{Name: d.Info.Name, Raw: text, Origin: origin, Fault: layer.EnvironFaults[variable]})
					break
				}
			}
		}
	}
	return fallbacks
}

// fallbackRank is the rank of that layer. Each of its entries outranks the next, as if it were a source of its own.
const fallbackRank = 1
