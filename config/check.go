package config

import (
	"fmt"
	"strings"

	"github.com/mca/mca/internal/printable"
)

// Check is a rule across parameters.
type Check struct {
	rule     func(*Snapshot) error
	params   []Descriptor
	severity Severity
}

// NewCheck declares a rule over params. It runs on every load in which each of them is valid
// by itself, and must not change anything. Its error fails the load, in a message that adds
// the value and the place of each parameter.
func NewCheck(rule func(*Snapshot) error, params ...Descriptor) Check {
	if rule == nil || len(params) == 0 {
		panic("config: a check needs a rule and the parameters that it reads")
	}
	return Check{rule: rule, params: params, severity: SeverityError}
}

// AsWarning returns a check whose error is only a warning.
func (c Check) AsWarning() Check {
	c.severity = SeverityWarning
	return c
}

// run returns the check's problem with s, at the place of the strongest setting involved.
func (c Check) run(s *Snapshot) (Problem, bool) {
	for _, param := range c.params {
		if s.valueOf(param).invalid {
			return Problem{}, false
		}
	}
	err := c.rule(s)
	if err == nil {
		return Problem{}, false
	}
	blamed := c.params[0]
	settings := make([]string, len(c.params))
	for i, param := range c.params {
		v := s.valueOf(param)
		if v.rank > s.valueOf(blamed).rank {
			blamed = param
		}
		settings[i] = fmt.Sprintf("%s = %s", param.Name(), printable.Quote(s.shown(param.declared(), v.text)))
		if len(c.params) > 1 {
			settings[i] += " from " + v.origin.String()
		}
	}
	message := fmt.Sprintf("%s (%s)", printable.Excerpt(s.Redact(err.Error())), strings.Join(settings, "; "))
	return newProblem(c.severity, blamed.Name(), *s.valueOf(blamed).origin, message), true
}
