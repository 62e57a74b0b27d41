package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

var errNestedRequire = errors.New("a framework cannot be opened from inside a reload or another opening")

// Require opens a framework that [Options.Only] left closed, and those that it needs, under the
// current settings. From then on it is like any other. If it is open, Require does nothing.
//
// It blocks while a reload runs and while the modules open, each for at most Options.Timeout.
// Components that do not open give an *[OpenError]; the runtime is then as it was, and the call may
// be repeated. From an open function or a hook it is an error.
func (rt *Runtime) Require(ctx context.Context, framework Framework) error {
	index, known := rt.indexes[framework.defined()]
	if !known {
		return fmt.Errorf("%s is %w: the runtime has no component of it", framework.Name(), ErrUnavailable)
	}
	if st := rt.state.Load(); st.has(index) && !st.closed {
		return nil
	}
	if rt.reloading.includeCaller() {
		return errNestedRequire
	}
	if err := rt.takeTurn(ctx); err != nil {
		return err
	}
	defer rt.endTurn()
	defer rt.reloading.join()()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(rt.life, cancel)()

	t := rt.newTransition(rt.Snapshot(), &pause{})
	t.to.selections = slices.Clone(t.from.selections)
	if err := t.add(ctx, rt.plan.families[index]); err != nil {
		failure := &OpenError{Components: rt.plan.statuses(t.to), Err: err}
		t.undo()
		return failure
	}
	t.commit()
	return nil
}

// add opens f after its needs, unless it is open.
func (t *transition) add(ctx context.Context, f *family) error {
	if t.to.has(f.index) {
		return nil
	}
	for _, need := range f.needs {
		if err := t.add(ctx, need); err != nil {
			return err
		}
	}
	return t.choose(ctx, f)
}

// takeTurn waits until no other transition is under way.
func (rt *Runtime) takeTurn(ctx context.Context) error {
	select {
	case rt.turn <- struct{}{}:
		if rt.life.Err() == nil {
			return nil
		}
		rt.endTurn()
	case <-rt.life.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	return ErrClosed
}

func (rt *Runtime) endTurn() { <-rt.turn }
