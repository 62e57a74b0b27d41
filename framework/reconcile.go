package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/live"
)

// A request is a reason to reconcile: the start, a reload, Set or Require.
type request struct {
	settings live.Request
	// require is a framework to keep open from now on, or nil.
	require *frameworkEntry
}

// reconcile makes the modules match the settings that a request brings. It is the only way in which
// a runtime changes, and runs under the settings' lock. It returns the views that it has replaced.
func (rt *Runtime) reconcile(ctx context.Context, req request) ([]*view, error) {
	defer rt.reconciling.join()()
	running := rt.state.Load()
	requested := slices.Clone(running.requested)
	if req.require != nil {
		requested[req.require.index] = true
	}

	candidate := rt.settings.Propose(ctx, req.settings)
	if candidate.Snapshot != nil {
		wanted := (*config.Snapshot)(candidate.Snapshot)
		candidate.Report = candidate.With(rt.registry.missingParams(running, requested, wanted))
		candidate.HoldBack(rt.registry.heldBack(running, wanted))
	}
	if err := candidate.Err(); err != nil {
		return nil, rt.settings.Reject(candidate, err)
	}

	t := rt.newTransition((*config.Snapshot)(candidate.Snapshot), requested, &pause{})
	if err := t.run(ctx); err != nil {
		return nil, rt.settings.Reject(candidate, t.abort(ctx, err))
	}

	retired := t.publish()
	candidate.Snapshot = resolved(t.to.snapshot)
	rt.settings.Publish(candidate)
	t.notifyModules()
	rt.settings.Announce(candidate)
	return retired, nil
}

// abort closes what a failed transition opened, and reopens what it closed.
func (t *transition) abort(ctx context.Context, cause error) *OpenError {
	defer t.pause.lift()
	failure := &OpenError{Components: t.rt.registry.statuses(t.to), Warnings: t.to.snapshot.Warnings(), Err: cause}
	for _, v := range slices.Backward(t.newViews) {
		t.rt.release(v.modules...)
	}
	if !t.pause.closedAny {
		return failure
	}
	back := t.rt.newTransition(t.from.snapshot, t.from.requested, t.pause)
	back.restoring = true
	if err := back.run(context.WithoutCancel(ctx)); err != nil {
		failure.Err = errors.Join(cause, fmt.Errorf("and going back failed too, which the next reload tries again: %w", err))
	}
	back.publish()
	back.notifyModules()
	return failure
}

// change reconciles for a caller of the program.
func (rt *Runtime) change(ctx context.Context, req request) error {
	if rt.reconciling.includesCaller() {
		return errNestedChange
	}
	var retired []*view
	err := rt.settings.Locked(ctx, func(ctx context.Context) (err error) {
		retired, err = rt.reconcile(ctx, req)
		return err
	})
	// A caller inside Use may itself be what keeps a replaced module open.
	if len(retired) == 0 || usesOnStack() > 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, v := range retired {
		select {
		case <-v.gone:
		case <-ctx.Done():
		}
	}
	return err
}
