package resolve

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// A Check is a rule across parameters.
type Check struct{ check }

type check struct {
	rule     func(*Snapshot) error
	params   func() []*param.Declaration // completes them only when the check first runs
	severity problem.Severity
}

// NewCheck returns a check whose error fails a load.
func NewCheck[H param.Holder](rule func(*Snapshot) error, params []H) Check {
	params = slices.Clone(params)
	return Check{check{rule, sync.OnceValue(func() []*param.Declaration { return param.AllOf(params) }), problem.SeverityError}}
}

// NewCheckOf is [NewCheck] for declarations that are complete.
func NewCheckOf(rule func(*Snapshot) error, params []*param.Declaration) Check {
	return Check{check{rule, func() []*param.Declaration { return params }, problem.SeverityError}}
}

// AsWarning returns a check whose error is only a warning.
func (c Check) AsWarning() Check {
	c.severity = problem.SeverityWarning
	return c
}

// Checks converts checks of package config's type.
func Checks[C ~struct{ check }](checks []C) []Check {
	all := make([]Check, len(checks))
	for i, c := range checks {
		all[i] = Check(c)
	}
	return all
}

func runChecks(checks []Check, s *Snapshot) []problem.Problem {
	var problems []problem.Problem
	for _, c := range slices.Concat(validations(s.schema.Structs, s), checks) {
		for _, view := range s.viewsFor(c.params()) {
			if p, found := c.run(view); found {
				problems = append(problems, p)
			}
		}
	}
	return slices.Compact(problems) // instances that inherit a fault all have the same one
}

// run returns the check's problem with s, at the place of the strongest setting involved.
func (c Check) run(s *Snapshot) (problem.Problem, bool) {
	params := c.params()
	for _, d := range params {
		if v := s.valueOf(d); v.refused != nil || v.missing != nil {
			return problem.Problem{}, false
		}
	}
	err := c.rule(s)
	if err == nil {
		return problem.Problem{}, false
	}
	params = s.worthShowing(params, err.Error())
	strongest := s.indexOf(params[0])
	settings := make([]string, len(params))
	for i, d := range params {
		index := s.indexOf(d)
		v := &s.values[index]
		if v.rank > s.values[strongest].rank {
			strongest = index
		}
		settings[i] = fmt.Sprintf("%s = %s", s.schema.Params[index].Info.Name, printable.Quote(s.show(d, v.Text)))
		if len(params) > 1 {
			settings[i] += " from " + v.origin.String()
		}
	}
	message := fmt.Sprintf("%s (%s)", printable.Excerpt(s.Redact(err.Error())), strings.Join(settings, "; "))
	return problem.New(c.severity, s.schema.Params[strongest].Info.Name, *s.values[strongest].origin, message), true
}
