package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/mca/mca/config"
)

// A module is an opened component.
type module struct {
	member *member
	host   Host
	value  any
	// needs are the views that it was opened with. It holds their modules.
	needs []*view
	// holders counts the views and dependent modules that keep it open.
	holders atomic.Int32
	closed  atomic.Bool
	// untried says why a dry run did not call the open function. Such a module has no value.
	untried string
}

// openModule runs a component's open function. The caller holds the result.
func (rt *Runtime) openModule(ctx context.Context, c *member, s *config.Snapshot, needs []*view, old *handover) (*module, error) {
	m := &module{member: c, needs: needs}
	m.holders.Store(1)
	for _, need := range needs {
		hold(need.modules)
	}
	h := &m.host
	h.module, h.log = m, c.logger(rt.log, h.Snapshot)
	h.dryRun = rt.dryRun
	h.snapshot.Store(s)
	if rt.dryRun {
		m.untried = whyUntried(c, needs)
	}
	if m.untried != "" {
		return m, nil
	}
	h.previous.Store(old)
	err := guarded(func() (err error) {
		m.value, err = c.open(ctx, h)
		return err
	})
	h.previous.Store(nil)
	if err = cmp.Or(old.finish(), err); err != nil {
		rt.release(m)
		return nil, err
	}
	h.log.Info().Msg("opened")
	return m, nil
}

// whyUntried says why a dry run may not open c, or returns "".
func whyUntried(c *member, needs []*view) string {
	if (c.exclusive || c.stateful) && !c.dryRunSafe {
		return "it is not opened here, since that could disturb a running copy of the program"
	}
	for _, need := range needs {
		for _, m := range need.active {
			if m.untried != "" {
				return fmt.Sprintf("it is not opened here, since it needs %s", m.member)
			}
		}
	}
	return ""
}

// guarded turns a panic in a component's code into an error: an edit must not end the program.
func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return call()
}

func (m *module) needed(d *definition) *view {
	if i := slices.Index(m.member.needs, d); i >= 0 {
		return m.needs[i]
	}
	panic(fmt.Sprintf("framework: %s takes %s without declaring Needs", m.member, d.name))
}

// uses reports whether m is other or needs it, however indirectly.
func (m *module) uses(other *module) bool {
	return m == other || slices.ContainsFunc(m.needs, func(need *view) bool {
		return slices.ContainsFunc(need.modules, func(needed *module) bool { return needed.uses(other) })
	})
}

func hold(modules []*module) {
	for _, m := range modules {
		m.holders.Add(1)
	}
}

// release lets go of modules, last first, and closes each that has no other holder.
func (rt *Runtime) release(modules ...*module) {
	for _, m := range slices.Backward(modules) {
		if m.holders.Add(-1) > 0 {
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
	if m.closed.Swap(true) {
		return
	}
	defer rt.awaited.join()()
	ctx := rt.patience
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx) // a late module still gets its time
	}
	ctx, cancel := context.WithTimeout(ctx, rt.timeout)
	defer cancel()
	var errs []error
	for _, step := range slices.Backward(m.host.registered().closers) {
		errs = append(errs, guarded(func() error { return step(ctx) }))
	}
	err := errors.Join(errs...)
	if err == nil {
		m.host.log.Info().Msg("closed")
		return
	}
	err = m.blame("did not close cleanly", err)
	if !rt.retirement.reportAtClose(err) {
		m.host.log.Warn().Err(err).Send()
	}
}

// A moduleError is a component's error with its name added and the secrets removed.
type moduleError struct {
	text  string
	cause error
}

func (e *moduleError) Error() string { return e.text }
func (e *moduleError) Unwrap() error { return e.cause }

// blame words an error of the module's code, which may have seen the other snapshots too.
func (m *module) blame(what string, err error, seen ...*config.Snapshot) error {
	return &moduleError{fmt.Sprintf("%s %s: %s", m.member, what, showable(err, append(seen, m.host.Snapshot())...)), err}
}

// showable returns an error's text on one line, without the secrets of the snapshots that are not nil.
func showable(err error, snapshots ...*config.Snapshot) string {
	text := fmt.Sprint(err) // unlike Error, this survives a nil pointer
	for _, s := range snapshots {
		if s != nil {
			text = s.Redact(text)
		}
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\n", "; "))
}
