package framework

import (
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// A goal is what the modules are to match.
type goal struct {
	// snapshot has had its fixed parameters held back.
	snapshot  *config.Snapshot
	requested frameworkSet
	// reopen are opened again although nothing has changed for them. If that fails for a running one, so does the change.
	reopen map[*componentEntry]bool
	// retry, or with retryAll every candidate that has declined or failed, get another try, which may fail.
	retry    map[*componentEntry]bool
	retryAll bool
}

// A plan says how to get from the running modules to a goal. It has a step for each framework, by
// index. Making one opens nothing, so it cannot know who will decline: it gives the order in which the
// candidates are tried.
type plan []step

// A step is the plan for one framework.
type step struct {
	framework *frameworkEntry
	entries   []*componentEntry
	// wanted says that the framework is opened in any case, and not just when a component needs it.
	wanted bool
	// pinned says that no module opens or closes.
	pinned bool
	turns  []turn
	// dropped are the running modules that have no turn.
	dropped []*module
	// mayChange says that the active modules may be others afterwards.
	mayChange bool
}

// A turn is what happens to one candidate. In a framework with one winner, the first module ends the step.
type turn struct {
	component *componentEntry
	action    action
	reason    string
	// module is the component's running one, or nil. Refused is why it has none, if it was tried before.
	module  *module
	refused refusal
	// unlessNeedsChange says that keeping or skipping turns into opening if a need gets other modules.
	unlessNeedsChange bool
	// isRetry says that the component is tried with nothing changed for it, so a failure rejects nothing.
	isRetry bool
}

type action string

const (
	actionKeep   action = "keep"
	actionReopen action = "reopen"
	actionOpen   action = "open"
	actionSkip   action = "skip"   // it has declined or failed before
	actionRemove action = "remove" // its module has failed while running
)

// makePlan has no side effects.
func (r *registry) makePlan(running *state, g goal) plan {
	p := make(plan, len(r.frameworks))
	pinned := r.pinned(running)
	wanted := r.withRequirements(pinned, func(f *frameworkEntry) []*componentEntry {
		if pinned[f.index] {
			return running.componentsOf(f)
		}
		return nil
	})
	for _, f := range r.frameworks {
		selected := running.selections[f.index]
		s := step{framework: f, entries: f.entriesUnder(g.snapshot, selected.entries), pinned: pinned[f.index]}
		s.wanted = g.requested[f.index] || wanted[f.index]
		for _, c := range r.candidates(s.entries, g.snapshot) {
			t := turn{component: c, module: selected.view.moduleOf(c), refused: selected.refusals[c]}
			if s.pinned {
				t.decidePinned()
			} else {
				t.decide(running.snapshot, g)
				t.unlessNeedsChange = (t.action == actionKeep || t.action == actionSkip) && p.mayReplaceNeedsOf(c)
			}
			s.turns = append(s.turns, t)
			if !f.many && !t.unlessNeedsChange && (t.action == actionKeep || t.action == actionSkip && t.refused.noStandIn) {
				break
			}
		}
		s.compareWith(selected.view)
		s.mayChange = s.mayChange || selected.down && s.endsOutage(selected)
		s.skipDisruptiveRetries(g)
		p[f.index] = s
	}
	return p
}

func (t *turn) decidePinned() {
	switch {
	case t.module == nil:
		t.action, t.reason = actionSkip, "it did not open at the start"
	case t.module.failure.Load() != nil:
		t.action, t.reason = actionRemove, "it has failed"
	default:
		t.action, t.reason = actionKeep, "it stays until a restart"
	}
}

func (t *turn) decide(before *config.Snapshot, g goal) {
	c, m := t.component, t.module
	params := t.refused.params.all()
	if m != nil {
		params = m.params.reopening
	}
	open := actionOpen
	if m != nil && !m.closed.Load() {
		open = actionReopen
	}
	switch changed := firstChanged(before, g.snapshot, params); {
	case m == nil && t.refused.state == "":
		t.action, t.reason = open, "it is a candidate"
	case changed != "":
		t.action, t.reason = open, changed+" has changed"
	case g.reopen[c]:
		t.action, t.reason, t.isRetry = open, "the program asks for it", m == nil
	case m != nil && m.closed.Load():
		t.action, t.reason = open, "it has closed for a swap that failed"
	case m != nil && m.failure.Load() != nil:
		t.action, t.reason = actionRemove, "it has failed"
	case m != nil:
		t.action, t.reason = actionKeep, "nothing that it reads has changed"
	case g.retryAll || g.retry[c]:
		t.action, t.reason, t.isRetry = open, "it has "+string(t.refused.state)+", and is tried again", true
	default:
		t.action, t.reason = actionSkip, "it has "+string(t.refused.state)+", and nothing that it reads has changed"
	}
}

// skipDisruptiveRetries keeps a reload from closing an exclusive module each time, only to hear that
// another which wants its place still declines.
func (s *step) skipDisruptiveRetries(g goal) {
	if s.framework.many || !slices.ContainsFunc(s.turns, func(t turn) bool { return t.module != nil && t.component.exclusive }) {
		return
	}
	for i := range s.turns {
		if t := &s.turns[i]; t.isRetry && t.component.exclusive && !t.refused.outage && !g.retry[t.component] && !g.reopen[t.component] {
			t.action, t.reason = actionSkip, "it has declined, and trying it would close the running module"
		}
	}
}

// firstChanged returns the name of the first of the parameters whose value differs, or "".
func firstChanged(before, next *config.Snapshot, params []*param.Declaration) string {
	for _, d := range params {
		if resolved(next).Differs(resolved(before), d) {
			return resolved(next).NameOf(d)
		}
	}
	return ""
}

// mayReplaceNeedsOf leaves out the pinned needs, whose dependents follow them without reopening, unless
// one loses a module and so may go down.
func (p plan) mayReplaceNeedsOf(c *componentEntry) bool {
	isRemoval := func(t turn) bool { return t.action == actionRemove }
	return slices.ContainsFunc(c.needs, func(need *frameworkEntry) bool {
		s := &p[need.index]
		return s.mayChange && (!s.pinned || slices.ContainsFunc(s.turns, isRemoval))
	})
}

// compareWith fills in dropped and mayChange from the framework's running view, which may be nil.
func (s *step) compareWith(running *view) {
	if running == nil {
		s.mayChange = true
		return
	}
	var kept []*module
	hasTurn := map[*module]bool{}
	for _, t := range s.turns {
		hasTurn[t.module] = true
		if t.action == actionKeep {
			kept = append(kept, t.module)
		}
		s.mayChange = s.mayChange || t.unlessNeedsChange || t.action == actionOpen || t.action == actionReopen
	}
	s.mayChange = s.mayChange || !slices.Equal(kept, running.active)
	if !s.pinned {
		s.dropped = slices.DeleteFunc(slices.Clone(running.modules), func(m *module) bool { return hasTurn[m] })
	}
}

// endsOutage reports whether a component that was missed is no candidate any more.
func (s *step) endsOutage(running selection) bool {
	missed := 0
	for _, refused := range running.refusals {
		if refused.outage {
			missed++
		}
	}
	for _, t := range s.turns {
		if t.refused.outage {
			missed--
		}
	}
	return missed > 0
}

// leaving returns the running modules that close if the step opens a module.
func (s *step) leaving() []*module {
	leaving := slices.Clone(s.dropped)
	for _, t := range s.turns {
		if t.module != nil && (t.action == actionReopen || !s.framework.many) {
			leaving = append(leaving, t.module)
		}
	}
	return leaving
}
