package framework

import (
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// A plan says how to get from the running modules to those that some settings ask for. It has a step
// for each framework, by index. Making one opens nothing, so it cannot know who will decline: it
// gives the order in which the candidates are tried.
type plan []step

// A step is the plan for one framework.
type step struct {
	framework *frameworkEntry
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
	// module is the component's running one, or nil.
	module *module
	// unlessNeedsChange says that keeping or skipping turns into opening if a need gets other modules.
	unlessNeedsChange bool
}

type action string

const (
	actionKeep   action = "keep"
	actionReopen action = "reopen"
	actionOpen   action = "open"
	actionSkip   action = "skip" // it has declined, and would again
)

// makePlan has no side effects. Next has had its fixed parameters held back.
func (r *registry) makePlan(running *state, requested frameworkSet, next *config.Snapshot) plan {
	p := make(plan, len(r.frameworks))
	pinned := r.pinned(running)
	for _, f := range r.frameworks {
		s := step{framework: f, wanted: requested[f.index] || pinned[f.index], pinned: pinned[f.index]}
		selected := running.selections[f.index]
		for _, c := range r.candidates(f, next) {
			if s.pinned {
				if m := selected.view.moduleOf(c); m != nil {
					s.turns = append(s.turns, turn{component: c, action: actionKeep, reason: "it stays until a restart", module: m})
				}
				continue
			}
			t := planTurn(c, selected, running.snapshot, next)
			t.unlessNeedsChange = (t.action == actionKeep || t.action == actionSkip) && p.mayReplaceNeedsOf(c)
			s.turns = append(s.turns, t)
			if !f.many && t.action == actionKeep && !t.unlessNeedsChange {
				break
			}
		}
		s.compareWith(selected.view)
		p[f.index] = s
	}
	return p
}

func planTurn(c *componentEntry, selected selection, before, next *config.Snapshot) turn {
	t := turn{component: c, action: actionOpen, reason: "it is a candidate", module: selected.view.moduleOf(c)}
	refused := selected.refusals[c]
	switch {
	case t.module != nil && t.module.closed.Load():
		t.module, t.reason = nil, "it has closed for a swap that failed"
	case t.module != nil:
		t.action, t.reason = actionKeep, "nothing that it reads has changed"
		if name := firstChanged(before, next, t.module.params.reopening); name != "" {
			t.action, t.reason = actionReopen, name+" has changed"
		}
	case refused.state == Declined:
		t.action, t.reason = actionSkip, "it has declined, and nothing that it reads has changed"
		if name := firstChanged(before, next, refused.params.all()); name != "" {
			t.action, t.reason = actionOpen, "it has declined, but "+name+" has changed"
		}
	}
	return t
}

// firstChanged returns the name of the first of the parameters whose value differs, or "".
func firstChanged(before, next *config.Snapshot, params []*param.Declaration) string {
	for _, d := range params {
		if resolved(next).Differs(resolved(before), d) {
			return d.Info.Name
		}
	}
	return ""
}

// mayReplaceNeedsOf leaves out the pinned needs, whose dependents follow them without reopening.
func (p plan) mayReplaceNeedsOf(c *componentEntry) bool {
	return slices.ContainsFunc(c.needs, func(need *frameworkEntry) bool { return p[need.index].mayChange && !p[need.index].pinned })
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
