package config

import "github.com/mca/mca/internal/settings/resolve"

// Check is a rule across parameters.
type Check resolve.Check

// NewCheck declares a rule over params. It runs on every load in which each of them is valid
// by itself, and must not change anything. Its error fails the load, in a message that adds
// the value and the place of each parameter.
func NewCheck(rule func(*Snapshot) error, params ...Descriptor) Check {
	if rule == nil || len(params) == 0 {
		panic("config: a check needs a rule and the parameters that it reads")
	}
	return Check(resolve.NewCheck(func(s *resolve.Snapshot) error { return rule((*Snapshot)(s)) }, params))
}

// AsWarning returns a check whose error is only a warning.
func (c Check) AsWarning() Check { return Check(resolve.Check(c).AsWarning()) }
