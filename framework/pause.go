package framework

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A pause keeps callers out of some views for the rest of a reload.
type pause struct {
	views []*view
	gates []*gate
	// closedAny says that modules were closed while still published, and a failure must reopen them.
	closedAny bool
}

// makeWay readies the leaving modules of a framework for the opening of c: a stateful one must
// be idle, and an exclusive one closed.
func (t *transition) makeWay(ctx context.Context, c *member, leaving []*module, copying bool) error {
	leaving = slices.DeleteFunc(slices.Clone(leaving), func(m *module) bool { return m.closed.Load() })
	sensitive := slices.ContainsFunc(leaving, func(m *module) bool { return m.member.exclusive || m.member.stateful || copying })
	if t.first() || !sensitive && !c.exclusive {
		return nil
	}
	patience := t.drainTimeout
	if usesOnStack() > 0 {
		// The call that is waited for may well be the one that is reloading.
		patience = min(patience, time.Second)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	affected := t.disturbed(c.family)
	// Modules of earlier reloads may still write to the state, or hold the port.
	for _, v := range t.retirement.views() {
		if slices.Contains(affected, v.family) {
			select {
			case <-v.gone:
			case <-ctx.Done():
				return fmt.Errorf("gave up waiting for %s: %w", v.holdUp(), ctx.Err())
			}
		}
	}
	if !sensitive {
		return nil
	}
	var views []*view
	for _, f := range affected {
		if v := t.from.selections[f.index].view; v != nil {
			views = append(views, v)
		}
	}
	if err := t.hold.extend(ctx, views); err != nil {
		return err
	}
	t.closeExclusive(leaving, views)
	return nil
}

// disturbed returns f, every other framework that the rest of the transition may have to pause,
// and those that need them, in opening order. They pause together: a call on one could not end
// while it waited, nested, at another that was paused before.
func (t *transition) disturbed(f *family) (found []*family) {
	changing := map[*family]bool{}
	for _, other := range t.plan.families {
		if !t.from.has(other.index) || other.pinned {
			continue
		}
		if other.index < f.index {
			changing[other] = t.to.selections[other.index].view != t.from.selections[other.index].view
			continue
		}
		changing[other] = other == f || t.edited(other) || slices.ContainsFunc(other.needs, func(need *family) bool { return changing[need] })
		sensitive := slices.ContainsFunc(other.members, func(m *member) bool { return m.exclusive || m.stateful })
		dependent := slices.ContainsFunc(other.needs, func(need *family) bool { return slices.Contains(found, need) })
		if other == f || dependent || sensitive && changing[other] {
			found = append(found, other)
		}
	}
	return found
}

// edited reports whether a setting has changed that can make f open a module.
func (t *transition) edited(f *family) bool {
	return t.changed(append(f.selectors(), t.plan.distill)) || slices.ContainsFunc(f.members, func(m *member) bool {
		_, refused := t.from.selections[f.index].refusals[m]
		return t.changed(m.reopening) || refused && t.changed(m.live)
	})
}

// closeExclusive closes the exclusive ones among leaving, after all in views that use them.
func (t *transition) closeExclusive(leaving []*module, views []*view) {
	for _, v := range slices.Backward(views) {
		for _, m := range slices.Backward(v.modules) {
			if slices.ContainsFunc(leaving, func(old *module) bool { return old.member.exclusive && m.uses(old) }) {
				t.hold.closedAny = true
				t.closeModule(m)
			}
		}
	}
}

// extend adds views to the pause, and waits for their callers to leave. If they do not, it adds none.
func (p *pause) extend(ctx context.Context, views []*view) error {
	views = slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return slices.Contains(p.views, v) })
	g := newGate()
	for _, v := range views {
		v.gate.Store(g)
	}
	for busy := g.advance(views); busy != nil; busy = g.advance(views) {
		select {
		case <-g.stirred:
		case <-ctx.Done():
			defer (&pause{views: views, gates: []*gate{g}}).lift()
			return fmt.Errorf("gave up waiting for %s: %w", busy.holdUp(), ctx.Err())
		}
	}
	p.views, p.gates = append(p.views, views...), append(p.gates, g)
	return nil
}

// lift lets the callers go on. Views that were retired meanwhile have other gates, which stay.
func (p *pause) lift() {
	for _, g := range p.gates {
		for _, v := range p.views {
			v.gate.CompareAndSwap(g, nil)
		}
		g.lift()
	}
	*p = pause{}
}
