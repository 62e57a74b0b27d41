package framework

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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
	Failed    State = "failed"    // its open function gave an error, or its module failed while running
	Untried   State = "untried"   // it is next in turn, but a dry run may not open it
)

// Status is a component's state, and the reason for it.
type Status struct {
	Info
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Since is when it declined or failed, and RetryAt when it is next tried, if it will be.
	Since   time.Time `json:"since,omitzero"`
	RetryAt time.Time `json:"retry_at,omitzero"`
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
func (rt *Runtime) statuses(st *state) []Status {
	var all []Status
	for _, selected := range st.selections {
		for _, c := range inOrder(selected.entries, st.snapshot) {
			status := rt.registry.status(c, selected, st.snapshot)
			status.RetryAt = rt.supervisor.dueOf(c)
			all = append(all, status)
		}
	}
	slices.SortStableFunc(all, func(a, b Status) int { return cmp.Compare(a.Framework, b.Framework) })
	return all
}

func (r *registry) status(c *componentEntry, selected selection, s *config.Snapshot) Status {
	status := Status{Info: c.info}
	status.Priority = c.priorityIn(s)
	refused, didRefuse := selected.refusals[c]
	excluded := r.exclusionOf(c, s)
	m := selected.view.moduleOf(c)
	switch {
	case excluded != nil:
		status.State, status.Reason = Excluded, describe(s, excluded.setting)+" "+excluded.effect
		if m != nil {
			status.Reason += "; it stays open, and can return"
		}
	case didRefuse:
		status.State, status.Reason = refused.state, refused.reason
		if refused.outage {
			status.Since = refused.since
		}
	case m != nil && m.untried != "":
		status.State, status.Reason = Untried, m.untried
	case m != nil:
		status.State, status.Reason = Selected, r.whySelected(c, selected, s)
	case len(selected.view.active) == 0 || c.framework.many:
		status.State, status.Reason = Outranked, "a component before it failed, so it was not tried"
	default:
		status.State, status.Reason = Outranked, whyOutranked(c, selected.view.active[0].component, s)
	}
	return status
}

func whyOutranked(c, winner *componentEntry, s *config.Snapshot) string {
	if winner.priorityIn(s) == c.priorityIn(s) {
		return winner.listName + " has the same priority and was declared first"
	}
	return fmt.Sprintf("%s has the higher priority, %d", winner.listName, winner.priorityIn(s))
}

func (r *registry) whySelected(c *componentEntry, selected selection, s *config.Snapshot) string {
	f := c.framework
	reason := "it is usable here"
	if !f.many {
		switch candidates := r.candidates(selected.entries, s); {
		case len(candidates) == 1:
			reason = "it is the only candidate"
		case candidates[0] == c:
			reason = "it has the highest priority"
		case selected.refusals[candidates[0]].outage:
			reason = "it stands in for " + candidates[0].listName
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

// whyUnusable returns the error that Use gives for a framework, or nil. Down says that it is due to an outage.
func (r *registry) whyUnusable(s *step, selected selection, settings *config.Snapshot) (down bool, err error) {
	f := s.framework
	var causes []error
	for _, t := range s.turns {
		refused := selected.refusals[t.component]
		if !refused.outage {
			continue
		}
		// Without a stateful module its writes would be lost, and without a link of a chain its work would be skipped.
		if f.many && (f.ordered || t.component.stateful || refused.previous != nil) {
			return true, unavailable(fmt.Sprintf("%s is unavailable: %s %s: %s", f.name, t.component.listName, refused.state, refused.reason), refused.cause)
		}
		causes = append(causes, refused.cause)
	}
	if len(selected.view.active) > 0 || f.ordered {
		return false, nil
	}
	var reasons []string
	for _, c := range inOrder(selected.entries, settings) {
		status := r.status(c, selected, settings)
		reasons = append(reasons, fmt.Sprintf("%s %s: %s", c.listName, status.State, status.Reason))
	}
	text := fmt.Sprintf("%s is unavailable: no component is usable (%s)", f.name, cmp.Or(strings.Join(reasons, "; "), "the program has none"))
	return len(causes) > 0, unavailable(text, causes...)
}
