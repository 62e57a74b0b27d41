package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mca/mca/config"
)

// A module is an opened component.
type module struct {
	component *componentEntry
	host      Host
	value     any
	// params are the component's, and any others that its open function read.
	params dependencies
	// needs are the views that it was opened with. It holds their modules.
	needs []*view
	// untried says why a dry run did not call the open function. Such a module has no value.
	untried string

	// opened says that the open function has succeeded.
	opened bool

	// holders counts the views and dependent modules that keep it open.
	holders atomic.Int32
	closed  atomic.Bool
	// opening is set until it is published or closed.
	opening    atomic.Pointer[opening]
	failure    atomic.Pointer[failure]
	goroutines moduleGoroutines
	// frozen is set while a replacement copies from it.
	frozen atomic.Bool
	// askedForPrevious says that its open function called Previous, so it has state to hand over.
	askedForPrevious atomic.Bool
}

// newModule returns a module that is not open yet. The caller holds it.
func (rt *Runtime) newModule(c *componentEntry, next *state) *module {
	m := &module{component: c, params: c.params}
	m.opening.Store(&opening{next: next, ended: make(chan struct{})})
	m.holders.Store(1)
	for _, need := range c.needs {
		v := next.selections[need.index].view
		m.needs = append(m.needs, v)
		hold(v.modules)
	}
	h := &m.host
	h.rt, h.module, h.log = rt, m, c.logger(rt.log, h.Snapshot)
	h.snapshot.Store(c.view(next.snapshot))
	if rt.dryRun {
		m.untried = whyUntried(c, next)
	}
	return m
}

// whyUntried says why a dry run may not open c, or returns "".
func whyUntried(c *componentEntry, next *state) string {
	if (c.exclusive || c.stateful) && !c.dryRunSafe {
		return "it is not opened here, since that could disturb a running copy of the program"
	}
	for _, need := range c.needs {
		for _, m := range next.selections[need.index].view.active {
			if m.untried != "" {
				return fmt.Sprintf("it is not opened here, since it needs %s", m.component)
			}
		}
	}
	return ""
}

// open runs the component's open function. Previous, which may be nil, is the module that it replaces.
func (m *module) open(ctx context.Context, previous *handover) error {
	if err := ctx.Err(); err != nil || m.untried != "" {
		return err
	}
	h := &m.host
	settings := h.Snapshot()
	// A parameter that it reads and does not list must not go stale.
	recording := resolved(settings).Recording()
	h.snapshot.Store((*config.Snapshot)(recording))
	h.previous.Store(previous)
	err := m.guard(func() (err error) {
		m.value, err = m.component.open(ctx, h)
		return err
	})
	h.previous.Store(nil)
	h.snapshot.Store(settings)
	m.params = m.params.with(m.component.withoutLogLevels(recording.Recorded()))
	if err := cmp.Or(previous.finish(), err); err != nil {
		return err
	}
	m.opened = true
	h.log.Info().Msg("opened")
	return nil
}

func (m *module) stateful() bool { return m.component.stateful || m.askedForPrevious.Load() }

// needed returns the view of one of the module's needs, and panics for any other framework.
func (m *module) needed(d *definition) *view {
	if i := slices.Index(m.component.needs, m.host.rt.registry.byDefinition[d]); i >= 0 {
		return m.needs[i]
	}
	panic(fmt.Sprintf("framework: %s takes %s without declaring Needs", m.component, d.name))
}

// reaches reports whether m, or a module that it needs however indirectly, matches.
func (m *module) reaches(matches func(*module) bool) bool {
	return matches(m) || slices.ContainsFunc(m.needs, func(need *view) bool {
		return slices.ContainsFunc(need.modules, func(needed *module) bool { return needed.reaches(matches) })
	})
}

// usesAny reports whether m is one of the others, or needs one.
func (m *module) usesAny(others []*module) bool {
	return m.reaches(func(reached *module) bool { return slices.Contains(others, reached) })
}

func hold(modules []*module) {
	for _, m := range modules {
		m.holders.Add(1)
	}
}

// release lets go of modules, last first, and closes each that has no other holder.
func (rt *Runtime) release(modules ...*module) {
	for _, m := range slices.Backward(modules) {
		holders := m.holders.Add(-1)
		if holders > 0 {
			continue
		}
		rt.closeModule(m)
		for _, need := range slices.Backward(m.needs) {
			rt.release(need.modules...)
		}
	}
}

// closeModule runs a module's closing steps, unless they have run. A failed step stops no other.
func (rt *Runtime) closeModule(m *module) {
	alreadyClosed := m.closed.Swap(true)
	if alreadyClosed {
		return
	}
	defer rt.awaited.join()()
	m.cancelGoroutines()
	m.endOpening()
	ctx := rt.closeWait
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx) // a late module still gets its time
	}
	ctx, cancel := context.WithTimeout(ctx, rt.timeout)
	defer cancel()
	var errs []error
	for _, step := range slices.Backward(m.host.registered().closers) {
		errs = append(errs, m.guard(func() error { return step(ctx) }))
	}
	err := errors.Join(append(errs, m.finishGoroutines(ctx))...)
	if err == nil {
		if m.opened {
			m.host.log.Info().Msg("closed")
		}
		return
	}
	err = m.blame("did not close cleanly", err)
	if !rt.retirement.reportAtClose(err) {
		m.limited(m.host.log.Warn(), "closing").Err(err).Send()
	}
}
