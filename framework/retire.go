package framework

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// retirement keeps track of the views that have been replaced but still hold modules.
type retirement struct {
	workers sync.WaitGroup

	mu        sync.Mutex
	lingering map[*view]struct{}
	// leftovers are the frameworks that have left the runtime while a replaced module may still call them through a Ref.
	leftovers map[*frameworkEntry]*state
	closing   bool
	errs      []error
}

// retire lets go of replaced views, last first, each once its callers have left.
func (rt *Runtime) retire(views []*view) {
	if len(views) == 0 {
		return
	}
	for _, v := range views {
		rt.retirement.add(v)
	}
	var superseded []*view
	for _, v := range views {
		if st := rt.retirement.lastWith(v.framework); st != nil && st.selections[v.framework.index].view == v {
			rt.dismissAfterUsers(v)
			continue
		}
		v.sendCallersOn()
		superseded = append(superseded, v)
	}
	rt.retirement.workers.Go(func() {
		for _, v := range slices.Backward(superseded) {
			rt.dismissWhenIdle(v)
		}
	})
}

// sendCallersOn sets a lifted gate, which makes a late caller look for the newer view.
func (v *view) sendCallersOn() {
	g := newGate()
	g.lift()
	v.gate.Store(g)
}

// dismissWhenIdle does not wait for the callers of a busy view, so that they hold up no other.
func (rt *Runtime) dismissWhenIdle(v *view) {
	if v.calls() == 0 {
		rt.dismiss(v)
		return
	}
	rt.retirement.workers.Go(func() {
		rt.awaitCallers(v, v.calls, nil)
		rt.dismiss(v)
	})
}

// awaitCallers waits until count finds no call in a gated view, or giveUp is closed. It says so, ever more rarely,
// if that takes long.
func (rt *Runtime) awaitCallers(v *view, count func() int64, giveUp <-chan struct{}) {
	start := time.Now()
	complain := time.NewTimer(rt.drainTimeout)
	defer complain.Stop()
	for count() > 0 {
		select {
		case <-v.gate.Load().activity:
		case <-giveUp:
			return
		case <-complain.C:
			waited := time.Since(start)
			rt.log.Warn().Msgf("still waiting after %s for %s", waited.Round(time.Millisecond), v.holdUp())
			complain.Reset(2 * waited)
		}
	}
}

func (rt *Runtime) dismiss(v *view) {
	rt.release(v.modules...)
	rt.retirement.mu.Lock()
	defer rt.retirement.mu.Unlock()
	delete(rt.retirement.lingering, v)
	close(v.gone)
}

// holdUp says what keeps the view from going.
func (v *view) holdUp() string {
	var names []string
	for _, m := range v.active {
		names = append(names, m.component.String())
	}
	modules := cmp.Or(strings.Join(names, ", "), v.framework.name)
	switch n := v.calls(); n {
	case 0:
		return modules + " to close"
	case 1:
		return "1 call of Use on " + modules + " to return"
	default:
		return fmt.Sprintf("%d calls of Use on %s to return", n, modules)
	}
}

func (r *retirement) add(v *view) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lingering[v] = struct{}{}
}

func (r *retirement) views() []*view {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.lingering))
}

// beginClosing collects the errors of closing modules from now on, for Close to return.
func (r *retirement) beginClosing() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closing = true
}

func (r *retirement) reportAtClose(err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing {
		r.errs = append(r.errs, err)
	}
	return r.closing
}

// finish waits until every retired module is closed.
func (r *retirement) finish() error {
	r.workers.Wait()
	return errors.Join(r.errs...)
}
