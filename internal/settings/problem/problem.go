// Package problem says where a setting was made, and what is wrong with it.
package problem

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/printable"
)

// Kind is the sort of place that a value came from.
type Kind string

// The kinds of [Origin], from the weakest of the standard sources to the strongest.
const (
	KindDefault     Kind = "default"
	KindFile        Kind = "file"
	KindProvider    Kind = "provider"
	KindEnvironment Kind = "environment"
	KindFlag        Kind = "flag"
	KindSet         Kind = "set"
	KindOverride    Kind = "override"
)

// Origin is where a value was set.
type Origin struct {
	Kind Kind `json:"kind"`
	// Name is the file, variable, flag or provider.
	Name string `json:"name"`
	// Line counts from 1, and is 0 where there are no lines.
	Line int `json:"line"`
}

// String returns file:line, the variable or the flag, fit for a terminal.
func (o Origin) String() string {
	switch {
	case o.Name == "":
		return string(o.Kind)
	case o.Line == 0:
		return printable.Escape(o.Name)
	}
	return printable.Escape(o.Name) + ":" + strconv.Itoa(o.Line)
}

// Severity says whether a problem fails a load.
type Severity string

// An error fails a load, and a warning does not.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Problem is one thing wrong with the settings.
type Problem struct {
	Severity Severity `json:"severity"`
	// Name is the setting, or "" for a problem with a source as a whole.
	Name   string `json:"name"`
	Source Origin `json:"source"`
	// Message is one line, free of secrets and control characters.
	Message string `json:"message"`
}

// New returns a problem whose name and message are fit for a terminal.
func New(severity Severity, name string, source Origin, message string) Problem {
	return Problem{severity, printable.Escape(printable.Cut(name)), source, printable.Escape(message)}
}

// String returns "file:line: severity: message".
func (p Problem) String() string {
	if p.Source.Kind == KindDefault {
		return fmt.Sprintf("%s: %s", p.Severity, p.Message)
	}
	return fmt.Sprintf("%s: %s: %s", p.Source, p.Severity, p.Message)
}

// Error is a load that failed.
type Error struct {
	// Problems holds all the load's problems, its errors before its warnings.
	Problems []Problem
}

// Shown is how many problems are printed before the rest are only counted.
const Shown = 20

// Error lists the first few errors, one a line, and counts the rest.
func (e *Error) Error() string {
	var lines []string
	errs := WithSeverity(e.Problems, SeverityError)
	for _, problem := range errs[:min(len(errs), Shown)] {
		lines = append(lines, problem.String())
	}
	if rest := len(errs) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more errors", rest))
	}
	return strings.Join(lines, "\n")
}

// WithSeverity returns the errors or the warnings among problems.
func WithSeverity(problems []Problem, severity Severity) []Problem {
	var found []Problem
	for _, problem := range problems {
		if problem.Severity == severity {
			found = append(found, problem)
		}
	}
	return found
}

// Sort puts the errors before the warnings, and each in the order of their places.
func Sort(problems []Problem) {
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), ComparePlaces(a.Source, b.Source))
	})
}

// ComparePlaces orders origins by file and line.
func ComparePlaces(a, b Origin) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Line, b.Line))
}

// ErrorOf returns an *[Error] if any of the sorted problems is an error, and else nil.
func ErrorOf(problems []Problem) error {
	if len(problems) > 0 && problems[0].Severity == SeverityError {
		return &Error{Problems: problems}
	}
	return nil
}
