package framework

import (
	"cmp"
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// An exclusion is why the settings rule a component out.
type exclusion struct {
	setting config.Descriptor
	effect  string // completes "name = value ..."
}

// exclusionOf returns nil for a component that the settings allow.
func (r *registry) exclusionOf(c *componentEntry, s *config.Snapshot) *exclusion {
	if r.checkpointOnly.Get(s) && !c.checkpointReady && c.ownExclusion(s) == nil {
		return &exclusion{r.checkpointOnly, "rules out what is not checkpoint-ready"}
	}
	return c.ownExclusion(s)
}

// ownExclusion looks only at the settings of the component's framework.
func (c *componentEntry) ownExclusion(s *config.Snapshot) *exclusion {
	list := c.framework.list
	switch {
	case !list.Get(s).Allows(c.name):
		return &exclusion{list, "leaves it out"}
	case c.priority.Get(s) < 0:
		return &exclusion{c.priority, "is negative"}
	case c.onRequest && !c.isIncluded(s):
		return &exclusion{list, "does not ask for it, and it is selected only on request"}
	}
	return nil
}

// isIncluded reports whether an include list names the component.
func (c *componentEntry) isIncluded(s *config.Snapshot) bool {
	list := c.framework.list.Get(s)
	return !list.Exclude && slices.Contains(list.Names, c.name)
}

// candidates returns the components that the settings allow, in the order in which they are tried.
func (r *registry) candidates(f *frameworkEntry, s *config.Snapshot) []*componentEntry {
	return slices.DeleteFunc(f.byPriority(s), func(c *componentEntry) bool { return r.exclusionOf(c, s) != nil })
}

func (f *frameworkEntry) byPriority(s *config.Snapshot) []*componentEntry {
	return slices.SortedStableFunc(slices.Values(f.components), func(a, b *componentEntry) int {
		return cmp.Compare(b.priority.Get(s), a.priority.Get(s))
	})
}

// missingParams returns the errors of the required parameters that have no value in s, for the
// components that will surely be tried or kept. Any other is checked if its turn comes.
func (r *registry) missingParams(running *state, requested frameworkSet, s *config.Snapshot) []problem.Problem {
	surelyTried := func(f *frameworkEntry) []*componentEntry {
		if resolved(s).SettingOf(param.Of(f.list)).Refused != nil {
			return nil
		}
		var sure []*componentEntry
		for i, c := range r.candidates(f, s) {
			if i == 0 || f.many || running.selections[f.index].view.moduleOf(c) != nil && !differs(running.snapshot, s, param.AllOf(f.selectors())) {
				sure = append(sure, c)
			}
		}
		return sure
	}
	var missing []problem.Problem
	for index, wanted := range r.withNeeds(requested, surelyTried) {
		if !wanted {
			continue
		}
		for _, c := range surelyTried(r.frameworks[index]) {
			missing = append(missing, resolved(s).Missing(c.params.all())...)
		}
	}
	return missing
}
