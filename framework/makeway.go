package framework

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// makeWay readies the leaving modules of a framework for the opening of c. An exclusive one must be
// closed. A stateful one must be idle, and so must any if c is about to copy from it.
func (t *transition) makeWay(ctx context.Context, c *componentEntry, leaving []*module, copying bool) error {
	leaving = slices.DeleteFunc(slices.Clone(leaving), func(m *module) bool { return m.closed.Load() })
	takingOver := copying
	copying = copying && len(leaving) > 0 || slices.ContainsFunc(leaving, (*module).stateful)
	mustPause := copying || slices.ContainsFunc(leaving, func(m *module) bool { return m.component.exclusive })
	if !mustPause && !c.exclusive && !takingOver {
		return nil
	}
	affected := t.affectedBy(c.framework)
	if err := t.awaitEarlierModules(ctx, affected); err != nil || !mustPause {
		return err
	}
	var views []*view
	for _, v := range t.from.views() {
		if affected[v.framework.index] {
			views = append(views, v)
		}
	}
	if err := t.drain(ctx, views); err != nil {
		return err
	}
	for _, m := range closingOrder(views, leaving, copying) {
		if err := t.closeDuringPause(ctx, m); err != nil {
			return err
		}
	}
	if copying {
		t.pause.freeze(leaving)
	}
	return nil
}

// affectedBy returns f, every other framework that the rest of the transition may have to pause,
// and those that need them. They pause together: a call on one could not end while it waited,
// nested, at another that was paused before.
func (t *transition) affectedBy(f *frameworkEntry) frameworkSet {
	affected := make(frameworkSet, len(t.plan))
	affected[f.index] = true
	for _, v := range t.from.views() {
		s := &t.plan[v.framework.index]
		if s.pinned || t.to.has(v.framework) {
			continue
		}
		for _, m := range v.modules {
			dependent := slices.ContainsFunc(m.needs, func(need *view) bool { return affected[need.framework.index] })
			affected[v.framework.index] = affected[v.framework.index] || dependent || s.mayChange && (m.stateful() || m.component.exclusive)
		}
		opensStateful := slices.ContainsFunc(s.turns, func(turn turn) bool { return turn.component.stateful && turn.action == actionOpen })
		affected[v.framework.index] = affected[v.framework.index] || opensStateful
	}
	return affected
}

// withDrainTimeout bounds a wait for callers.
func (t *transition) withDrainTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := t.rt.drainTimeout
	if usesOnStack() > 0 {
		// The call that is waited for may well be the one that is reloading.
		timeout = min(timeout, time.Second)
	}
	return context.WithTimeout(ctx, timeout)
}

// awaitEarlierModules waits for those that earlier reloads replaced: they may still write to the
// state, or hold the port.
func (t *transition) awaitEarlierModules(ctx context.Context, frameworks frameworkSet) error {
	ctx, cancel := t.withDrainTimeout(ctx)
	defer cancel()
	for _, v := range t.rt.retirement.views() {
		if !frameworks[v.framework.index] {
			continue
		}
		select {
		case <-v.gone:
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", v.holdUp(), ctx.Err())
		}
	}
	return nil
}

func (t *transition) drain(ctx context.Context, views []*view) error {
	ctx, cancel := t.withDrainTimeout(ctx)
	defer cancel()
	return t.pause.add(ctx, views)
}

// closingOrder returns the modules of the views that must close before a replacement opens,
// dependents first. Those are the exclusive ones among leaving, with all that use them. Before a
// copy the users of leaving close too, so that their last writes are in it, unless they have state
// of their own to hand over.
func closingOrder(views []*view, leaving []*module, copying bool) []*module {
	var open []*module // dependents first
	for _, v := range slices.Backward(views) {
		for _, m := range slices.Backward(v.modules) {
			if !m.closed.Load() {
				open = append(open, m)
			}
		}
	}
	writesBehindCopy := func(m *module) bool { return copying && !slices.Contains(leaving, m) && m.usesAny(leaving) }
	exclusive := slices.DeleteFunc(slices.Clone(open), func(m *module) bool {
		return !m.component.exclusive || !slices.Contains(leaving, m) && !writesBehindCopy(m)
	})
	var closing, staying []*module
	for _, m := range open {
		neededByOneThatStays := func() bool {
			return slices.ContainsFunc(staying, func(user *module) bool { return user.usesAny([]*module{m}) })
		}
		if m.usesAny(exclusive) || writesBehindCopy(m) && !m.stateful() && !neededByOneThatStays() {
			closing = append(closing, m)
		} else {
			staying = append(staying, m)
		}
	}
	return closing
}

// closeDuringPause closes a module that is still published. Its closing steps may wait for calls that
// the pause holds back, as a server's wait for its last requests. So if they take long, the calls
// that can safely run are let through, and after DrainTimeout the others fail.
func (t *transition) closeDuringPause(ctx context.Context, m *module) error {
	t.pause.closedAny = true
	grace := min(t.rt.drainTimeout/4, 100*time.Millisecond)
	closed := make(chan struct{})
	stillClosingAfter := func(d time.Duration) bool {
		select {
		case <-closed:
			return false
		case <-time.After(d):
			return true
		}
	}
	var resumed []*view
	var watchdog sync.WaitGroup
	watchdog.Go(func() {
		if !stillClosingAfter(grace) {
			return
		}
		resumed = t.pause.resumeIntact()
		if !stillClosingAfter(t.rt.drainTimeout - grace) {
			return
		}
		slow := fmt.Errorf("%s is being replaced, and has not closed within %s", m.component, t.rt.drainTimeout)
		t.rt.log.Warn().Msgf("%s; calls that wait for it fail until it has", slow)
		t.pause.seal(slow)
		<-closed
		t.pause.seal(nil)
	})
	t.rt.closeModule(m)
	close(closed)
	watchdog.Wait()
	return t.drain(ctx, resumed)
}
