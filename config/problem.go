package config

import (
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// Origin is where a value was set: its Kind, the Name of the file, variable, flag or provider,
// and the Line, which is 0 where there are no lines. It prints as file:line or as the name.
type Origin = problem.Origin

// Kind is the sort of place that a value came from.
type Kind = problem.Kind

// The kinds of [Origin], from the weakest of the standard sources to the strongest.
const (
	KindDefault     = problem.KindDefault
	KindFile        = problem.KindFile
	KindProvider    = problem.KindProvider
	KindEnvironment = problem.KindEnvironment
	KindFlag        = problem.KindFlag
	KindSet         = problem.KindSet
	KindOverride    = problem.KindOverride
)

// Problem is one thing wrong with the settings: its Severity, the Name of the setting, its Source,
// and a Message of one line that is free of secrets. It prints as "file:line: severity: message".
type Problem = problem.Problem

// Severity says whether a problem fails a load.
type Severity = problem.Severity

// An error fails a load, and a warning does not.
const (
	SeverityError   = problem.SeverityError
	SeverityWarning = problem.SeverityWarning
)

// Error is a load that failed. Its field Problems holds the errors and then the warnings, and its
// text lists the first 20 errors.
type Error = problem.Error

// ErrUnknown is wrapped by the error for a name that no parameter has.
var ErrUnknown = param.ErrUnknown

// Report is all that a load found.
type Report struct {
	// Snapshot holds the values. One that has an error holds its default instead.
	Snapshot *Snapshot
	// Problems holds the errors and then the warnings, each in the order of their places.
	Problems []Problem
	// Checked counts the settings that the sources give, and Unknown those that name no parameter.
	Checked, Unknown int
}

// Err returns an *[Error] if any problem is an error, and else nil.
func (r Report) Err() error { return problem.ErrorOf(r.Problems) }
