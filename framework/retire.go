package framework

import (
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
	closing   bool
	errs      []error
}

// retire lets go of replaced views, last first, each once its callers have left.
func (rt *Runtime) retire(views []*view) {
	if len(views) == 0 {
		return
	}
	r := &rt.retirement
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range views {
		r.lingering[v] = struct{}{}
		// A lifted gate sends a late caller on to the newer view.
		g := newGate()
		g.lift()
		v.gate.Store(g)
	}
	r.workers.Go(func() {
		for _, v := range slices.Backward(views) {
			if v.calls() == 0 {
				rt.dismiss(v)
			} else {
				r.workers.Go(func() { rt.drain(v); rt.dismiss(v) })
			}
		}
	})
}

// drain waits for a retired view's callers, and says so ever more rarely if that takes long.
func (rt *Runtime) drain(v *view) {
	start := time.Now()
	complain := time.NewTimer(rt.drainTimeout)
	defer complain.Stop()
	for v.calls() > 0 {
		select {
		case <-v.gate.Load().stirred:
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
	names := []string{v.family.name}
	for i, m := range v.active {
		names = append(names[:i], m.member.String())
	}
	switch modules, n := strings.Join(names, ", "), v.calls(); n {
	case 0:
		return modules + " to close"
	case 1:
		return "1 call of Use on " + modules + " to return"
	default:
		return fmt.Sprintf("%d calls of Use on %s to return", n, modules)
	}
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
