package framework

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mca/mca/config"
)

// A transition takes a runtime from one state to the next.
type transition struct {
	*Runtime
	from, to *state
	// made are the views that it has created, and must release unless it commits.
	made []*view
	hold *pause
	// restoring reopens what a failed transition closed, and so must go on past a failure.
	restoring bool
}

func (rt *Runtime) newTransition(next *config.Snapshot, hold *pause) *transition {
	to := &state{snapshot: next, selections: make([]selection, len(rt.plan.families))}
	return &transition{Runtime: rt, from: rt.state.Load(), to: to, hold: hold}
}

// prepare is the store's last step before it publishes next.
func (rt *Runtime) prepare(ctx context.Context, next *config.Snapshot) (commit func(), err error) {
	if err := rt.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if commit == nil {
			rt.endTurn()
		}
	}()
	defer rt.reloading.join()()
	t := rt.newTransition(next, &pause{})
	if err := t.run(ctx); err != nil {
		failure := &OpenError{Components: rt.plan.statuses(t.to), Err: err}
		t.undo()
		if t.hold.closedAny {
			failure.Err = errors.Join(err, rt.restore(ctx, t.hold))
		}
		t.hold.lift()
		return nil, failure
	}
	return func() {
		defer rt.endTurn()
		defer rt.reloading.join()()
		retired := t.commit()
		if caller, ok := ctx.Value(retiredKey{rt}).(*[]*view); ok {
			*caller = retired
		}
	}, nil
}

// restore reopens, with their old values, the modules that made way for a failed replacement.
func (rt *Runtime) restore(ctx context.Context, hold *pause) error {
	t := rt.newTransition(rt.Snapshot(), hold)
	t.restoring = true
	err := t.run(context.WithoutCancel(ctx))
	t.commit()
	if err != nil {
		return fmt.Errorf("and going back failed too, which the next reload tries again: %w", err)
	}
	return nil
}

func (t *transition) first() bool { return t.from.snapshot == nil }

func (t *transition) run(ctx context.Context) error {
	// All that can say no comes before anything opens or closes.
	if !t.first() {
		if err := t.consult(); err != nil {
			return err
		}
	}
	var errs []error
	for _, f := range t.plan.families {
		if t.first() && f.skipped || !t.first() && (f.pinned || !t.from.has(f.index)) {
			continue
		}
		if err := t.choose(ctx, f); err != nil {
			if errs = append(errs, err); !t.restoring {
				break
			}
		}
	}
	return errors.Join(errs...)
}

func (t *transition) changed(params []config.Descriptor) bool {
	return slices.ContainsFunc(params, func(p config.Descriptor) bool { return t.to.snapshot.Differs(t.from.snapshot, p) })
}

// touched reports whether opening c again could give another result than it did.
func (t *transition) touched(c *member) bool {
	return t.changed(c.reopening) || slices.ContainsFunc(c.needs, func(d *definition) bool {
		need := t.plan.byName[d.name]
		return !need.pinned && t.to.selections[need.index].view != t.from.selections[need.index].view
	})
}

// choose gives each candidate of f its turn, keeping the modules that nothing has touched.
func (t *transition) choose(ctx context.Context, f *family) error {
	before := t.from.selections[f.index]
	var old []*module
	if before.view != nil {
		old = before.view.modules
	}
	keeps := func(m *module) bool { return m != nil && !m.closed.Load() && !t.touched(m.member) }
	candidates := t.plan.candidates(f, t.to.snapshot)
	chosen := selection{refusals: map[*member]refusal{}}
	var active, opened []*module
	var failure error
	for _, c := range candidates {
		// Going back saves as many modules as it can.
		if failure != nil && (!t.restoring || !f.many) || len(active) > 0 && !f.many {
			break
		}
		if m := moduleOf(old, c); keeps(m) {
			active = append(active, m)
			continue
		}
		if was := before.refusals[c]; was.state == Declined && !t.touched(c) && !t.changed(c.live) {
			chosen.refusals[c] = was
			continue
		}
		leaving := slices.DeleteFunc(slices.Clone(old), func(m *module) bool {
			return f.many && keeps(m) && slices.Contains(candidates, m.member)
		})
		switch m, err := t.replace(ctx, c, leaving); {
		case err == nil:
			active, opened = append(active, m), append(opened, m)
		case errors.Is(err, ErrUnavailable) && moduleOf(old, c) != nil && t.mustReopen(c):
			chosen.refusals[c] = refusal{Failed, showable(err, t.to.snapshot, t.from.snapshot)}
			const format = "%s is running, and cannot open with the new settings: %s; correct them, or leave it out of the %s list"
			failure = &moduleError{fmt.Sprintf(format, c, chosen.refusals[c].reason, f.name), err}
		case errors.Is(err, ErrUnavailable):
			chosen.refusals[c] = refusal{Declined, showable(err, t.to.snapshot, t.from.snapshot)}
		default:
			chosen.refusals[c] = refusal{Failed, showable(err, t.to.snapshot, t.from.snapshot)}
			failure = errors.Join(failure, &moduleError{fmt.Sprintf("%s failed to open: %s", c, chosen.refusals[c].reason), err})
		}
	}
	t.settle(f, &chosen, active, active)
	t.release(opened...) // the view holds them now
	if failure == nil && !f.optional {
		return chosen.err
	}
	return failure
}

// mustReopen reports whether a running component may not pass its turn. An edit that makes it
// decline is taken for a mistake, unless it chooses other components for one of its needs.
func (t *transition) mustReopen(c *member) bool {
	if t.restoring {
		return false
	}
	for _, d := range c.needs {
		index := t.plan.byName[d.name].index
		before, after := t.from.selections[index].view.active, t.to.selections[index].view.active
		if !slices.EqualFunc(before, after, func(a, b *module) bool { return a.member == b.member }) {
			return false
		}
	}
	return true
}

// settle records f's selection, with the view that it already has if the modules are the same.
func (t *transition) settle(f *family, chosen *selection, active, modules []*module) {
	before := t.from.selections[f.index].view
	if before != nil && slices.Equal(before.active, active) {
		chosen.view = before
	} else {
		chosen.view = newView(f, active, modules)
		t.made = append(t.made, chosen.view)
	}
	if len(active) == 0 {
		chosen.err = t.plan.noModule(f, *chosen, t.to.snapshot)
	}
	if chosen.view != before {
		chosen.view.err = chosen.err
	}
	t.to.selections[f.index] = *chosen
}

// replace opens c, once those of the leaving modules that cannot overlap with it have made way.
func (t *transition) replace(ctx context.Context, c *member, leaving []*module) (*module, error) {
	if err := t.makeWay(ctx, c, leaving, c.stateful); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	previous := moduleOf(leaving, c)
	if len(leaving) > 0 && !c.family.many {
		previous = leaving[0]
	}
	var old *handover
	if previous != nil && !previous.closed.Load() {
		old = &handover{module: previous, pause: func() error { return t.makeWay(ctx, c, leaving, true) }}
	}
	needs := make([]*view, len(c.needs))
	for i, d := range c.needs {
		needs[i] = t.to.selections[t.plan.byName[d.name].index].view
	}
	// The first opening may wait for peers, for as long as its caller allows.
	if !t.first() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.timeout)
		defer cancel()
	}
	return t.openModule(ctx, c, t.to.snapshot, needs, old)
}

// consult settles the pinned frameworks, where nothing opens, and asks the modules for vetoes.
func (t *transition) consult() error {
	var errs []error
	for _, f := range t.plan.families {
		before := t.from.selections[f.index]
		if !t.from.has(f.index) {
			continue
		}
		if f.pinned {
			errs = append(errs, t.rearrange(f))
		}
		for _, m := range before.view.modules {
			excludedBy, _ := t.plan.exclusion(m.member, t.to.snapshot)
			if !m.closed.Load() && (f.pinned || excludedBy == nil && !t.changed(m.member.reopening)) {
				errs = append(errs, t.askModule(m))
			}
		}
	}
	return errors.Join(errs...)
}

// rearrange finds a pinned framework's active set among the modules that it has.
func (t *transition) rearrange(f *family) error {
	before := t.from.selections[f.index]
	if !f.rearranges() {
		t.to.selections[f.index] = before
		return nil
	}
	var active []*module
	for _, c := range t.plan.candidates(f, t.to.snapshot) {
		if m := moduleOf(before.view.modules, c); m != nil {
			active = append(active, m)
		}
	}
	chosen := selection{refusals: maps.Clone(before.refusals)}
	if t.settle(f, &chosen, active, before.view.modules); f.optional {
		return nil
	}
	return chosen.err
}

func (t *transition) askModule(m *module) error {
	hooks := m.host.registered()
	err := guarded(func() error {
		if t.changed(m.member.live) {
			for _, veto := range hooks.vetoes {
				if err := veto(t.to.snapshot); err != nil {
					return err
				}
			}
		}
		return t.tellOfSets(hooks.setVetoes)
	})
	if err != nil {
		return m.blame("vetoes the change", err, t.to.snapshot)
	}
	return nil
}

// tellOfSets calls the hooks of those retained frameworks whose active set changes.
func (t *transition) tellOfSets(hooks []setHook) error {
	for _, hook := range hooks {
		f := t.plan.byName[hook.framework.name]
		if next := t.to.selections[f.index].view; f.rearranges() && next != t.from.selections[f.index].view {
			if err := hook.call(next.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// undo closes what a failed transition opened.
func (t *transition) undo() {
	for _, v := range slices.Backward(t.made) {
		t.release(v.modules...)
	}
}

// commit publishes the new state, and returns the views that it replaced.
func (t *transition) commit() (retired []*view) {
	var kept []*module
	for i, chosen := range t.to.selections {
		before := t.from.selections[i].view
		if before == nil {
			continue
		}
		if before != chosen.view {
			retired = append(retired, before)
		}
		for _, m := range before.modules {
			if slices.Contains(chosen.view.modules, m) {
				m.host.snapshot.Store(t.to.snapshot)
				kept = append(kept, m)
			}
		}
	}
	t.state.Store(t.to)
	t.retire(retired)
	t.hold.lift()
	for _, m := range kept {
		t.tellModule(m)
	}
	t.logSelection()
	return retired
}

func (t *transition) tellModule(m *module) {
	hooks := m.host.registered()
	err := guarded(func() error {
		if t.changed(m.member.live) {
			for _, changed := range hooks.changes {
				changed(t.to.snapshot)
			}
		}
		return t.tellOfSets(hooks.setChanges)
	})
	if err != nil {
		m.host.log.Error().Err(m.blame("could not follow a change", err, t.from.snapshot)).Send()
	}
}

func (t *transition) logSelection() {
	s := t.to.snapshot
	for _, v := range t.made {
		for _, m := range v.family.byPriority(s) {
			if m.verbosity(s) > 0 {
				status := t.plan.status(m, t.to.selections[v.family.index], s)
				log := m.logger(t.log, t.Snapshot)
				log.Info().Str("reason", status.Reason).Msg(string(status.State))
			}
		}
	}
}
