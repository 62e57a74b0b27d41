package framework

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// A transition carries out a plan. It builds the next state beside the running one.
type transition struct {
	rt       *Runtime
	plan     plan
	from, to *state
	// newViews are those that it has made, and must release unless it is published.
	newViews []*view
	// tried are the components that it has opened, or tried to.
	tried map[*componentEntry]bool
	pause *pause
	// mustPublish says that the running state cannot stay, since modules have failed or were closed.
	// The transition then goes on past a failure.
	mustPublish bool
	failure     error
}

func (rt *Runtime) newTransition(g goal, p *pause) *transition {
	from := rt.state.Load()
	return &transition{
		rt: rt, plan: rt.registry.makePlan(from, g), from: from, to: rt.registry.newState(g.snapshot, g.requested),
		tried: map[*componentEntry]bool{}, pause: p,
	}
}

func (t *transition) first() bool { return t.from.snapshot == nil }

func (t *transition) stopped() bool { return t.failure != nil && !t.mustPublish }

func (t *transition) fail(err error) { t.failure = errors.Join(t.failure, err) }

// run opens what the plan asks for. All that can say no comes before anything opens or closes.
func (t *transition) run(ctx context.Context) error {
	for _, s := range t.plan {
		if s.pinned {
			t.settle(ctx, s.framework)
		}
	}
	if !t.stopped() {
		t.fail(t.askForVetoes())
	}
	for _, s := range t.plan {
		if s.wanted {
			t.settle(ctx, s.framework)
		}
	}
	return t.failure
}

// settle gives f's candidates their turns, unless it has done so. What a component needs or uses is
// settled when its turn comes, so it stays closed for one that is never tried.
func (t *transition) settle(ctx context.Context, f *frameworkEntry) {
	if t.to.has(f) || t.stopped() {
		return
	}
	s := &t.plan[f.index]
	selected := selection{entries: s.entries, refusals: map[*componentEntry]refusal{}}
	if s.pinned {
		maps.Copy(selected.refusals, t.from.selections[f.index].refusals)
	}
	leaving := s.leaving()
	var active, opened []*module
	for _, turn := range s.turns {
		if !s.pinned {
			for _, required := range turn.component.requires() {
				t.settle(ctx, required)
			}
		}
		if t.stopped() {
			break
		}
		m, refused := t.take(ctx, turn, leaving)
		if m != nil {
			active = append(active, m)
		} else if refused.state != "" {
			selected.refusals[turn.component] = refused
		}
		if m != nil && m != turn.module {
			opened = append(opened, m)
		}
		if !f.many && (m != nil || refused.noStandIn) {
			break
		}
	}
	t.record(s, selected, active)
	t.rt.release(opened...) // the view holds them now
}

// take returns the module that a turn ends with, or else why there is none.
func (t *transition) take(ctx context.Context, turn turn, leaving []*module) (*module, refusal) {
	if turn.action == actionRemove {
		return nil, t.removal(turn.module)
	}
	if t.plan[turn.component.framework.index].pinned {
		return turn.module, turn.refused
	}
	for _, need := range turn.component.needs {
		if t.to.selections[need.index].down && !need.optional {
			return nil, t.waitingFor(need, turn)
		}
	}
	replaced := func(need *frameworkEntry) bool {
		return !t.plan[need.index].pinned && t.to.selections[need.index].view != t.from.selections[need.index].view
	}
	needsChanged := turn.unlessNeedsChange && slices.ContainsFunc(turn.component.needs, replaced)
	// A module may also have closed since the plan was made, to make way for another.
	closed := turn.module != nil && turn.module.closed.Load()
	if (turn.action == actionKeep || turn.action == actionSkip) && !needsChanged && !closed {
		return turn.module, turn.refused
	}
	turn.isRetry = turn.isRetry || turn.action == actionSkip && turn.refused.outage
	return t.open(ctx, turn, leaving)
}

// record stores a framework's selection, with the view that it already has if the modules are the same.
func (t *transition) record(s *step, selected selection, active []*module) {
	f, before := s.framework, t.from.selections[s.framework.index].view
	renew := func() {
		held := active
		if s.pinned {
			held = before.modules
		}
		selected.view = newView(f, active, held)
		t.newViews = append(t.newViews, selected.view)
	}
	selected.view = before
	if before == nil || !slices.Equal(before.active, active) {
		renew()
	}
	selected.down, selected.err = t.rt.registry.whyUnusable(s, selected, t.to.snapshot)
	// Dependents follow the view, so it is new too if the same modules become usable, or cease to be.
	if selected.view == before && (before.err == nil) != (selected.err == nil) {
		renew()
	}
	if selected.view != before {
		selected.view.err = selected.err
	}
	t.to.selections[f.index] = selected
	if selected.err != nil && !f.optional && t.failure == nil && (!selected.down || t.editTakesDown(s)) {
		t.fail(selected.err)
	}
}

// editTakesDown reports whether a framework that has no module now would have kept a sound one but
// for the new settings. Such an edit is rejected, though a retry might mend things later.
func (t *transition) editTakesDown(s *step) bool {
	before := t.from.selections[s.framework.index]
	if before.view == nil || before.err != nil {
		return false
	}
	return !slices.ContainsFunc(before.view.active, func(m *module) bool {
		needIsDown := slices.ContainsFunc(m.component.needs, func(need *frameworkEntry) bool { return t.to.selections[need.index].down })
		return needIsDown || m.failure.Load() != nil
	})
}

// publish puts the new state into effect, and returns the views that it replaces.
func (t *transition) publish() (retired []*view) {
	if t.to.snapshot != t.from.snapshot {
		t.to.snapshot = t.rt.registry.labelled(t.to)
	}
	for _, v := range t.to.views() {
		for _, m := range v.modules {
			m.host.snapshot.Store(m.component.view(t.to.snapshot))
		}
	}
	for _, v := range t.from.views() {
		if t.to.selections[v.framework.index].view != v {
			retired = append(retired, v)
		}
	}
	t.rt.retirement.keepForUsers(t.rt.registry, t.from, t.to)
	t.rt.state.Store(t.to)
	for _, v := range t.newViews {
		for _, m := range v.modules {
			m.endOpening()
		}
	}
	t.rt.retire(retired)
	t.pause.lift()
	return retired
}
