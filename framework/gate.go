package framework

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// A gate keeps callers out of some views until it is lifted.
//
// A call inside another may belong to the very call that the gate waits for, or to one on
// another framework. Keeping the first kind out would deadlock, and letting the second in freely
// would never leave the views idle. So nested calls enter in rounds: a round starts only if the
// views are still busy after the round before it has left.
type gate struct {
	lifted chan struct{}
	// activity gets a signal when a caller leaves, or queues for a round.
	activity chan struct{}
	// refusal, unless it is nil, is given to callers at once.
	refusal error
	// closing says that the runtime is closing. Only nested calls enter, and without rounds.
	closing bool

	mu           sync.Mutex
	sealed       bool // not even a nested call may enter
	queue, round []*ticket
}

// A ticket is a nested call's place at a gate.
type ticket struct {
	view      *view
	goroutine string
	depth     int
	admitted  chan struct{}
}

func newGate() *gate { return &gate{lifted: make(chan struct{}), activity: make(chan struct{}, 1)} }

// waitAt waits for the gate to lift, or for a nested call to be counted into v.nested.
func (rt *Runtime) waitAt(g *gate, v *view, fromModule bool) (admitted bool, err error) {
	select {
	case <-g.lifted:
		return false, nil
	default:
	}
	switch {
	case g.closing:
		// A module may use the frameworks that close after its own.
		if fromModule || usesOnStack() > 1 || rt.awaited.includesCaller() {
			return g.admitNow(v), nil
		}
		return false, ErrClosed
	case g.refusal != nil:
		return false, g.refusal
	case rt.reconciling.includesCaller() && v.intact():
		v.nested.Add(1) // the reload does nothing else meanwhile
		return true, nil
	case rt.reconciling.includesCaller():
		return false, fmt.Errorf("%s cannot be used from inside the reload that is replacing it", v.framework.name)
	}
	t := &ticket{view: v, depth: usesOnStack(), admitted: make(chan struct{})}
	if t.depth > 1 {
		t.goroutine = goroutineID()
		g.enqueue(t)
	}
	select {
	case <-t.admitted:
	case <-g.lifted:
	// Draining, closing, opening and opening again are each bounded, unless a component hangs.
	case <-time.After(rt.drainTimeout + 3*rt.timeout):
		err = fmt.Errorf("%s is still being replaced", v.framework.name)
	}
	if g.withdraw(t) {
		return true, nil
	}
	return false, err
}

// admitNow counts a call into v.nested, unless the gate is sealed.
func (g *gate) admitNow(v *view) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.sealed {
		v.nested.Add(1)
	}
	return !g.sealed
}

func (g *gate) enqueue(t *ticket) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.sealed:
	case slices.ContainsFunc(g.round, func(outer *ticket) bool { return outer.goroutine == t.goroutine && outer.depth < t.depth }):
		t.admit() // the round cannot end without it
	default:
		g.queue = append(g.queue, t)
		signal(g.activity)
	}
}

func (t *ticket) admit() {
	t.view.nested.Add(1)
	close(t.admitted)
}

// withdraw ends a wait, and reports whether t had been admitted. If not, it never will be.
func (g *gate) withdraw(t *ticket) (admitted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-t.admitted:
		return true
	default:
		t.view = nil
		return false
	}
}

// advance seals the gate if no call is left in views. Otherwise it returns a busy one, and
// starts a round if the last has ended.
func (g *gate) advance(views []*view) (busy *view) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// In this order, so that a round's last call is never taken for one that needs another round.
	inRound := slices.ContainsFunc(views, func(v *view) bool { return v.nested.Load() > 0 })
	at := slices.IndexFunc(views, func(v *view) bool { return v.calls() > 0 })
	if at < 0 {
		g.sealed = true
		return nil
	}
	if !inRound {
		g.round, g.queue = g.queue, nil
		for _, t := range g.round {
			if t.view != nil {
				t.admit()
			}
		}
	}
	return views[at]
}

// lift sends the waiting callers back to look again. None is admitted after that, since the
// view that it waited for could be gone by then.
func (g *gate) lift() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sealed = true
	close(g.lifted)
}
