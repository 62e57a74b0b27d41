package framework

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config"
)

// A selection is one framework's outcome of one load.
type selection struct {
	view *view
	// err says why no module is active.
	err error
	// refusals holds why a candidate declined or failed.
	refusals map[*member]refusal
}

type refusal struct {
	state  State
	reason string
}

// state is all that a runtime publishes at once.
type state struct {
	snapshot   *config.Snapshot
	selections []selection // by family index
	closed     bool
}

// has reports whether the framework of that index has been opened.
func (st *state) has(index int) bool { return st.selections[index].view != nil }

// exclusion says why the settings rule m out, or returns nil.
func (p *plan) exclusion(m *member, s *config.Snapshot) (setting config.Descriptor, consequence string) {
	return p.exclusionIf(p.distill.Get(s), m, s)
}

func (p *plan) exclusionIf(distilled bool, m *member, s *config.Snapshot) (setting config.Descriptor, consequence string) {
	filter := m.family.filter.Get(s)
	switch {
	case !filter.Allows(m.name):
		return m.family.filter, "leaves it out"
	case m.rank.Get(s) < 0:
		return m.rank, "is negative"
	case distilled && !m.checkpointReady:
		return p.distill, "rules out what is not checkpoint-ready"
	case m.onRequest && (filter.Exclude || len(filter.Names) == 0):
		return m.family.filter, "does not ask for it, and it is selected only on request"
	}
	return nil, ""
}

// candidates returns the components that the settings allow, in the order of their turns.
func (p *plan) candidates(f *family, s *config.Snapshot) []*member {
	return slices.DeleteFunc(f.byPriority(s), func(m *member) bool {
		setting, _ := p.exclusion(m, s)
		return setting != nil
	})
}

func (f *family) byPriority(s *config.Snapshot) []*member {
	return slices.SortedStableFunc(slices.Values(f.members), func(a, b *member) int { return cmp.Compare(b.rank.Get(s), a.rank.Get(s)) })
}

// statuses explains the frameworks that st has reached, by name and then by priority.
func (p *plan) statuses(st *state) []Status {
	var all []Status
	for _, f := range p.families {
		if chosen := st.selections[f.index]; chosen.view != nil {
			for _, m := range f.byPriority(st.snapshot) {
				all = append(all, p.status(m, chosen, st.snapshot))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Status) int { return cmp.Compare(a.Framework, b.Framework) })
	return all
}

func (p *plan) status(m *member, chosen selection, s *config.Snapshot) Status {
	status := Status{Info: m.Info()}
	status.Priority = m.rank.Get(s)
	refused, didRefuse := chosen.refusals[m]
	setting, consequence := p.exclusion(m, s)
	switch {
	case setting != nil:
		status.State, status.Reason = Excluded, describe(s, setting)+" "+consequence
		if moduleOf(chosen.view.modules, m) != nil {
			status.Reason += "; it stays open, and can return"
		}
	case didRefuse:
		status.State, status.Reason = refused.state, refused.reason
	case moduleOf(chosen.view.active, m) != nil && moduleOf(chosen.view.active, m).untried != "":
		status.State, status.Reason = Untried, moduleOf(chosen.view.active, m).untried
	case moduleOf(chosen.view.active, m) != nil:
		status.State, status.Reason = Selected, p.whySelected(m, s)
	case len(chosen.view.active) == 0 || m.family.many:
		status.State, status.Reason = Outranked, "a component before it failed, so it was not tried"
	default:
		winner := chosen.view.active[0].member
		status.State, status.Reason = Outranked, fmt.Sprintf("%s has the higher priority, %d", winner.name, winner.rank.Get(s))
		if winner.rank.Get(s) == status.Priority {
			status.Reason = winner.name + " has the same priority and was declared first"
		}
	}
	return status
}

func (p *plan) whySelected(m *member, s *config.Snapshot) string {
	f := m.family
	candidates := p.candidates(f, s)
	var reason string
	switch {
	case f.many:
		reason = "it is usable here"
	case len(candidates) == 1:
		reason = "it is the only candidate"
	case candidates[0] == m:
		reason = "it has the highest priority"
	default:
		reason = "those of higher priority declined"
	}
	if len(f.filter.Get(s).Names) > 0 {
		reason += " under " + describe(s, f.filter)
	}
	return reason
}

// describe returns name = "value" with its place.
func describe(s *config.Snapshot, param config.Descriptor) string {
	setting, _ := s.Lookup(param.Name()) // the plan declared it
	return fmt.Sprintf("%s = %.100q (%s)", setting.Name, setting.Value, setting.Source)
}

// noModule explains why a framework has no module.
func (p *plan) noModule(f *family, chosen selection, s *config.Snapshot) error {
	reasons := []string{"the program has none"}
	for i, m := range f.byPriority(s) {
		status := p.status(m, chosen, s)
		reasons = append(reasons[:i], fmt.Sprintf("%s %s: %s", m.name, status.State, status.Reason))
	}
	return fmt.Errorf("%s is %w: no component is usable (%s)", f.name, ErrUnavailable, strings.Join(reasons, "; "))
}

func moduleOf(modules []*module, m *member) *module {
	if i := slices.IndexFunc(modules, func(open *module) bool { return open.member == m }); i >= 0 {
		return modules[i]
	}
	return nil
}

// needsRestart reports whether the setting would bring in a component that a retained
// framework did not open at the start.
func (p *plan) needsRestart(now *state, name string, next *config.Snapshot) bool {
	for _, f := range p.families {
		if !f.rearranges() || !now.has(f.index) || !slices.ContainsFunc(f.selectors(), func(d config.Descriptor) bool { return d.Name() == name }) {
			continue
		}
		chosen := now.selections[f.index]
		// The checkpoint filter is fixed here, whatever next says of it.
		return slices.ContainsFunc(f.members, func(m *member) bool {
			_, tried := chosen.refusals[m]
			setting, _ := p.exclusionIf(p.distill.Get(now.snapshot), m, next)
			return setting == nil && !tried && moduleOf(chosen.view.modules, m) == nil
		})
	}
	return false
}
