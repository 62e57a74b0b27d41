package framework

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/settings/problem"
)

// A transition carries out a plan. It builds the next state beside the running one.
type transition struct {
	rt       *Runtime
	plan     plan
	from, to *state
	// newViews are those that it has made, and must release unless it is published.
	newViews []*view
	pause    *pause
	// restoring reopens what a failed transition closed, and so goes on past a failure.
	restoring bool
	failure   error
}

func (rt *Runtime) newTransition(next *config.Snapshot, requested frameworkSet, p *pause) *transition {
	from := rt.state.Load()
	return &transition{rt: rt, plan: rt.registry.makePlan(from, requested, next), from: from, to: rt.registry.newState(next, requested), pause: p}
}

func (t *transition) first() bool { return t.from.snapshot == nil }

func (t *transition) stopped() bool { return t.failure != nil && !t.restoring }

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

// settle gives f's candidates their turns, unless it has done so. A component's needs are settled
// when its turn comes, so those of one that is never tried stay closed.
func (t *transition) settle(ctx context.Context, f *frameworkEntry) {
	if t.to.has(f) || t.stopped() {
		return
	}
	s := &t.plan[f.index]
	before := t.from.selections[f.index]
	selected := selection{refusals: map[*componentEntry]refusal{}}
	if s.pinned {
		maps.Copy(selected.refusals, before.refusals)
	}
	leaving := s.leaving()
	var active, opened []*module
	failed := false
	for _, turn := range s.turns {
		if !f.many && (len(active) > 0 || failed) {
			break
		}
		for _, need := range turn.component.needs {
			t.settle(ctx, need)
		}
		if t.stopped() {
			break
		}
		switch t.actionOf(turn) {
		case actionKeep:
			active = append(active, turn.module)
		case actionSkip:
			selected.refusals[turn.component] = before.refusals[turn.component]
		default:
			m, refused := t.open(ctx, turn, leaving)
			if m == nil {
				selected.refusals[turn.component] = refused
				failed = failed || refused.state == Failed
				continue
			}
			active, opened = append(active, m), append(opened, m)
		}
	}
	t.record(s, selected, active)
	t.rt.release(opened...) // the view holds them now
	if !f.optional && !failed && !t.stopped() {
		t.fail(t.to.selections[f.index].err)
	}
}

// actionOf decides a turn that depends on what became of the component's needs.
func (t *transition) actionOf(turn turn) action {
	replaced := func(need *frameworkEntry) bool {
		return !t.plan[need.index].pinned && t.to.selections[need.index].view != t.from.selections[need.index].view
	}
	// A module may also have closed since the plan was made, to make way for one of its needs.
	closed := turn.module != nil && turn.module.closed.Load()
	if closed || turn.unlessNeedsChange && slices.ContainsFunc(turn.component.needs, replaced) {
		return actionOpen
	}
	return turn.action
}

// record stores a framework's selection, with the view that it already has if the modules are the same.
func (t *transition) record(s *step, selected selection, active []*module) {
	f, before := s.framework, t.from.selections[s.framework.index].view
	selected.view = before
	if before == nil || !slices.Equal(before.active, active) {
		held := active
		if s.pinned {
			held = before.modules
		}
		selected.view = newView(f, active, held)
		t.newViews = append(t.newViews, selected.view)
	}
	if len(active) == 0 {
		selected.err = t.rt.registry.noModule(f, selected, t.to.snapshot)
	}
	if selected.view != before {
		selected.view.err = selected.err
	}
	t.to.selections[f.index] = selected
}

// open returns the turn's new module, or else why there is none.
func (t *transition) open(ctx context.Context, turn turn, leaving []*module) (*module, refusal) {
	c := turn.component
	if missing := resolved(t.to.snapshot).Missing(c.params.all()); len(missing) > 0 {
		t.fail(&problem.Error{Problems: missing})
		return nil, refusal{state: Failed, reason: missing[0].Message}
	}
	needs := make([]*view, len(c.needs))
	for i, need := range c.needs {
		needs[i] = t.to.selections[need.index].view
	}
	m := t.rt.newModule(c, t.to.snapshot, needs)
	err := t.replace(ctx, m, leaving)
	if err == nil {
		return m, refusal{}
	}
	t.rt.release(m)
	refused := refusal{Failed, showable(err, t.to.snapshot, t.from.snapshot) + t.suspects(m), m.params}
	switch {
	case !errors.Is(err, ErrUnavailable):
		t.fail(mask.Reworded(err, fmt.Sprintf("%s failed to open: %s", c, refused.reason)))
	case turn.module != nil && t.mustReopen(c):
		const format = "%s is running, and cannot open with the new settings: %s; correct them, or leave it out of the %s list"
		t.fail(mask.Reworded(err, fmt.Sprintf(format, c, refused.reason, c.framework.name)))
	default:
		refused.state = Declined
	}
	return nil, refused
}

// suspects lists, with their places, the settings that may have kept a module from opening: those that
// this change brings, or else all that a source gives.
func (t *transition) suspects(m *module) string {
	const most = 5
	var set, changed []string
	for _, d := range m.params.all() {
		if resolved(t.to.snapshot).SettingOf(d).Source.Kind == config.KindDefault {
			continue
		}
		set = append(set, describe(t.to.snapshot, d))
		if !t.first() && resolved(t.to.snapshot).Differs(resolved(t.from.snapshot), d) {
			changed = append(changed, describe(t.to.snapshot, d))
		}
	}
	if len(changed) > 0 {
		set = changed
	}
	if len(set) == 0 {
		return ""
	}
	return ", with " + strings.Join(set[:min(len(set), most)], ", ")
}

// mustReopen reports whether a running component may not pass its turn. An edit that makes it
// decline is taken for a mistake, unless it chooses other components for one of its needs.
func (t *transition) mustReopen(c *componentEntry) bool {
	sameComponent := func(a, b *module) bool { return a.component == b.component }
	return !t.restoring && !slices.ContainsFunc(c.needs, func(need *frameworkEntry) bool {
		return !slices.EqualFunc(t.from.selections[need.index].view.active, t.to.selections[need.index].view.active, sameComponent)
	})
}

// replace opens m, once the modules that cannot overlap with it have made way.
func (t *transition) replace(ctx context.Context, m *module, leaving []*module) error {
	c := m.component
	// The first opening may wait for peers, for as long as its caller allows.
	if t.first() {
		return m.open(ctx, nil)
	}
	running := t.from.selections[c.framework.index].view
	previous := running.moduleOf(c)
	if !c.framework.many && running != nil && len(running.active) > 0 {
		previous = running.active[0]
	}
	if previous != nil && !slices.Contains(leaving, previous) {
		leaving = append(slices.Clip(leaving), previous)
	}
	if err := t.makeWay(ctx, c, leaving, c.stateful); err != nil {
		return err
	}
	var offer *handover
	if previous != nil && (!previous.closed.Load() || previous.stateful()) {
		offer = &handover{module: previous, pause: func() error { return t.makeWay(ctx, c, leaving, true) }}
	}
	opening, cancel := context.WithTimeout(ctx, t.rt.timeout)
	defer cancel()
	return m.open(opening, offer)
}

// publish puts the new state into effect, and returns the views that it replaces.
func (t *transition) publish() (retired []*view) {
	if !t.restoring {
		t.to.snapshot = t.rt.registry.labelled(t.to)
	}
	for _, v := range t.to.views() {
		for _, m := range v.modules {
			m.host.snapshot.Store(t.to.snapshot)
		}
	}
	for _, v := range t.from.views() {
		if t.to.selections[v.framework.index].view != v {
			retired = append(retired, v)
		}
	}
	t.rt.state.Store(t.to)
	t.rt.retire(retired)
	t.pause.lift()
	return retired
}
