package framework

import (
	"context"
	"fmt"
	"slices"
)

// A pause keeps callers out of some views for the rest of a reload.
type pause struct {
	views []*view
	gates []*gate
	// frozen are the modules that a replacement copies from. No call may reach them.
	frozen []*module
	// closedAny says that modules were closed while still published, and a failure must reopen them.
	closedAny bool
}

// add extends the pause to views, and waits for their callers to leave. If they do not, it adds none.
func (p *pause) add(ctx context.Context, views []*view) error {
	views = slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return slices.Contains(p.views, v) })
	g := newGate()
	for _, v := range views {
		v.gate.Store(g)
	}
	for busy := g.advance(views); busy != nil; busy = g.advance(views) {
		select {
		case <-g.activity:
		case <-ctx.Done():
			defer removeGates(views, g)
			return fmt.Errorf("gave up waiting for %s: %w", busy.holdUp(), ctx.Err())
		}
	}
	p.views, p.gates = append(p.views, views...), append(p.gates, g)
	return nil
}

func (p *pause) freeze(modules []*module) {
	for _, m := range modules {
		m.frozen.Store(true)
	}
	p.frozen = append(p.frozen, modules...)
}

// resumeIntact ends the pause for the views that can still serve, and returns them.
func (p *pause) resumeIntact() (resumed []*view) {
	var paused []*view
	for _, v := range p.views {
		if v.intact() {
			v.gate.Store(nil)
			resumed = append(resumed, v)
		} else {
			paused = append(paused, v)
		}
	}
	p.views = paused
	p.seal(nil)
	return resumed
}

// seal gives the paused views a new gate, which makes the waiting callers look again. At that gate
// they go on waiting or, unless refusal is nil, get that error.
func (p *pause) seal(refusal error) {
	g := newGate()
	g.sealed, g.refusal = true, refusal
	for _, v := range p.views {
		v.gate.Store(g)
	}
	for _, old := range p.gates {
		old.lift()
	}
	p.gates = []*gate{g}
}

// lift lets the callers go on.
func (p *pause) lift() {
	for _, m := range p.frozen {
		m.frozen.Store(false)
	}
	removeGates(p.views, p.gates...)
	*p = pause{}
}

// removeGates lifts the gates. Views that were retired meanwhile have other gates, which stay.
func removeGates(views []*view, gates ...*gate) {
	for _, g := range gates {
		for _, v := range views {
			v.gate.CompareAndSwap(g, nil)
		}
		g.lift()
	}
}
