package framework

import (
	"errors"
	"fmt"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/mask"
)

// ErrClosed is returned by Use, and by calls that change settings, on a runtime that is closed.
var ErrClosed = config.ErrClosed

// unavailable returns an error with this text that wraps [ErrUnavailable] and the causes.
func unavailable(text string, causes ...error) error {
	return mask.Reworded(errors.Join(append(causes, ErrUnavailable)...), text)
}

// A call says what a call of Use is for.
type call struct {
	framework *frameworkEntry
	// name picks one module among many.
	name string
	// fromModule says that the caller is a module that closes before the framework does.
	fromModule bool
	// in, unless it is nil, is the state to use in place of the published one.
	in *state
}

func (rt *Runtime) callOf(d *definition, name string) call {
	f := rt.registry.byDefinition[d]
	if f == nil {
		f = &frameworkEntry{definition: *d, index: -1}
	}
	return call{framework: f, name: name}
}

// use is every kind of Use. Its frame on the stack is how a nested call is recognised.
func use[T any](rt *Runtime, c call, fn func(T) error) error {
	v, counted, module, err := rt.enter(&c)
	if err != nil {
		return err
	}
	defer v.leave(counted)
	value, _ := module.(T)
	return fn(value)
}

// enter counts a call into the framework's current view, and returns what the caller gets.
func (rt *Runtime) enter(c *call) (*view, *counter, any, error) {
	for {
		st := c.in
		if st == nil {
			st = rt.state.Load()
		}
		if c.framework.index < 0 || !st.has(c.framework) {
			st = rt.retirement.lastWith(c.framework)
			if st == nil || !c.fromModule {
				return nil, nil, nil, fmt.Errorf("%s is %w: the runtime was opened without it", c.framework.name, ErrUnavailable)
			}
		}
		selected := &st.selections[c.framework.index]
		v := selected.view
		value, err := v.value, selected.err
		if c.name != "" {
			if m := v.named(c.name); m != nil {
				value, err = m.value, nil
			} else {
				err = rt.registry.whyNotNamed(st, c.framework, c.name)
			}
		}
		switch {
		case err != nil && st.closed:
			return nil, nil, nil, ErrClosed
		case err != nil:
			return nil, nil, nil, err
		case v.untried != nil:
			return nil, nil, nil, v.untried
		}
		counted := v.counter()
		// Counting before looking means that whoever sets a gate either sees the call or is seen.
		counted.Add(1)
		g := v.gate.Load()
		if g == nil {
			return v, counted, value, nil
		}
		v.leave(counted)
		admitted, err := rt.waitAt(g, v, c.fromModule)
		switch {
		case admitted || err != nil:
			return v, &v.nested, value, err
		case st.closed:
			return nil, nil, nil, ErrClosed
		}
	}
}
