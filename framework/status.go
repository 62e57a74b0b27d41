package framework

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// State is how a component fared in selection.
type State string

// The states of a component.
const (
	Selected  State = "selected"  // it is open and in use
	Outranked State = "outranked" // another won before its turn came
	Declined  State = "declined"  // it cannot run here
	Excluded  State = "excluded"  // the settings rule it out
	Failed    State = "failed"    // its open function gave an error
	Untried   State = "untried"   // it is next in turn, but a dry run may not open it
)

// Status is a component's state, and the reason for it.
type Status struct {
	Info
	State  State  `json:"state"`
	Reason string `json:"reason"`
}

// OpenError says that the settings were valid, but the components that they choose did not open.
type OpenError struct {
	// Components holds the states in the frameworks that were reached.
	Components []Status
	// Warnings are those of the settings. A mistyped name among them may be the cause.
	Warnings []config.Problem
	Err      error
}

// Error returns the text of Err.
func (e *OpenError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *OpenError) Unwrap() error { return e.Err }

// statuses explains the frameworks that are open in st, by name and then by priority.
func (r *registry) statuses(st *state) []Status {
	var all []Status
	for _, v := range st.views() {
		for _, c := range v.framework.byPriority(st.snapshot) {
			all = append(all, r.status(c, st.selections[v.framework.index], st.snapshot))
		}
	}
	slices.SortStableFunc(all, func(a, b Status) int { return cmp.Compare(a.Framework, b.Framework) })
	return all
}

func (r *registry) status(c *componentEntry, selected selection, s *config.Snapshot) Status {
	status := Status{Info: c.info}
	status.Priority = c.priority.Get(s)
	refused, didRefuse := selected.refusals[c]
	excluded := r.exclusionOf(c, s)
	m := selected.view.moduleOf(c)
	switch {
	case excluded != nil:
		status.State, status.Reason = Excluded, describe(s, param.Of(excluded.setting))+" "+excluded.effect
		if m != nil {
			status.Reason += "; it stays open, and can return"
		}
	case didRefuse:
		status.State, status.Reason = refused.state, refused.reason
	case m != nil && m.untried != "":
		status.State, status.Reason = Untried, m.untried
	case m != nil:
		status.State, status.Reason = Selected, r.whySelected(c, s)
	case len(selected.view.active) == 0 || c.framework.many:
		status.State, status.Reason = Outranked, "a component before it failed, so it was not tried"
	default:
		status.State, status.Reason = Outranked, whyOutranked(c, selected.view.active[0].component, s)
	}
	return status
}

func whyOutranked(c, winner *componentEntry, s *config.Snapshot) string {
	if winner.priority.Get(s) == c.priority.Get(s) {
		return winner.name + " has the same priority and was declared first"
	}
	return fmt.Sprintf("%s has the higher priority, %d", winner.name, winner.priority.Get(s))
}

func (r *registry) whySelected(c *componentEntry, s *config.Snapshot) string {
	f := c.framework
	reason := "it is usable here"
	if !f.many {
		switch candidates := r.candidates(f, s); {
		case len(candidates) == 1:
			reason = "it is the only candidate"
		case candidates[0] == c:
			reason = "it has the highest priority"
		default:
			reason = "those of higher priority declined"
		}
	}
	if len(f.list.Get(s).Names) > 0 {
		reason += " under " + describe(s, param.Of(f.list))
	}
	return reason
}

// describe returns name = "value" with its place.
func describe(s *config.Snapshot, d *param.Declaration) string {
	setting := resolved(s).SettingOf(d)
	return fmt.Sprintf("%s = %.100q (%s)", setting.Name, setting.Value, setting.Source)
}

// noModule explains why a framework has no module.
func (r *registry) noModule(f *frameworkEntry, selected selection, s *config.Snapshot) error {
	var reasons []string
	for _, c := range f.byPriority(s) {
		status := r.status(c, selected, s)
		reasons = append(reasons, fmt.Sprintf("%s %s: %s", c.name, status.State, status.Reason))
	}
	return fmt.Errorf("%s is %w: no component is usable (%s)", f.name, ErrUnavailable, cmp.Or(strings.Join(reasons, "; "), "the program has none"))
}
