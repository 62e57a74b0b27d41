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

// A request is a reason to reconcile: the start, a reload, Set, Require, Reopen, a failure or a retry.
type request struct {
	settings live.Request
	// require is a framework to keep open from now on, or nil.
	require *frameworkEntry
	// reopen names a component or an instance, or is empty.
	reopen string
	// afterFailure says that modules have failed, and retryDue that the wait before a retry has ended.
	afterFailure, retryDue bool
}

// reconcile makes the modules match the settings that a request brings. It is the only way in which
// a runtime changes, and runs under the settings' lock. It returns the views that it has replaced.
func (rt *Runtime) reconcile(ctx context.Context, req request) ([]*view, error) {
	defer rt.reconciling.join()()
	running := rt.state.Load()
	g, err := rt.goalOf(req, running)
	if err != nil {
		return nil, err
	}

	candidate := rt.settings.Propose(ctx, req.settings)
	if !req.settings.IsZero() {
		rt.registry.fit(candidate, running, g.requested)
	}
	if err := candidate.Err(); err != nil {
		return nil, rt.settings.Reject(candidate, err)
	}
	g.snapshot = (*config.Snapshot)(candidate.Snapshot)

	t := rt.newTransition(g, &pause{})
	t.mustPublish = req.afterFailure
	err = t.run(ctx)
	if t.stopped() {
		err = t.abort(ctx, err)
		rt.supervisor.schedule(rt.state.Load(), t.tried, g.retry)
		return nil, rt.settings.Reject(candidate, err)
	}

	rt.supervisor.schedule(t.to, t.tried, g.retry) // first, so that whoever sees a failure also sees its retry
	retired := t.publish()
	candidate.Snapshot = resolved(t.to.snapshot)
	rt.settings.Publish(candidate)
	t.notifyModules()
	rt.settings.Announce(candidate, t.reportChanges(req.settings.IsZero())...)
	return retired, nil
}

func (rt *Runtime) goalOf(req request, running *state) (g goal, err error) {
	g = goal{requested: slices.Clone(running.requested), retryAll: req.settings.IsReload()}
	switch {
	case req.require != nil:
		g.requested[req.require.index] = true
	case req.reopen != "":
		g.reopen, err = rt.registry.reopenable(running, req.reopen)
	case req.retryDue:
		g.retry = rt.supervisor.due()
	}
	return g, err
}

// fit checks a candidate against the running modules, and holds back what they cannot take before a restart.
func (r *registry) fit(candidate *live.Candidate, running *state, requested frameworkSet) {
	if candidate.Snapshot == nil {
		return
	}
	wanted := (*config.Snapshot)(candidate.Snapshot)
	candidate.Report = candidate.With(r.unfit(running, requested, wanted))
	if candidate.Err() == nil {
		candidate.HoldBack(r.heldBack(running, wanted))
	}
}

// abort closes what a failed transition opened, and reopens what it closed.
func (t *transition) abort(ctx context.Context, cause error) *OpenError {
	defer t.pause.lift()
	failure := &OpenError{Components: t.rt.statuses(t.to), Warnings: t.to.snapshot.Warnings(), Err: cause}
	for _, v := range slices.Backward(t.newViews) {
		t.rt.release(v.modules...)
	}
	if !t.pause.closedAny {
		return failure
	}
	back := t.rt.newTransition(goal{snapshot: t.from.snapshot, requested: t.from.requested}, t.pause)
	back.mustPublish = true
	if err := back.run(context.WithoutCancel(ctx)); err != nil {
		failure.Err = errors.Join(cause, fmt.Errorf("and going back failed too, which Reload tries again: %w", err))
	}
	back.publish()
	back.notifyModules()
	// The rejection says that all is as it was, so only an exception is news.
	changes := back.reportChanges(true)
	if slices.ContainsFunc(changes, func(c config.ModuleChange) bool { return c.Change != "reopened" }) {
		t.rt.settings.Announce(t.rt.settings.Propose(ctx, live.Request{}), changes...)
	}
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
