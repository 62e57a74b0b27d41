package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Close stops watching, waits for subscribers and for calls of Use, and closes every module,
// dependents first. It returns their errors, and later calls return the same. New calls of Use get
// [ErrClosed], but a running one can still make nested calls.
//
// If ctx ends first, Close takes up to a second more to close the modules that no call holds. Its
// error says what it was waiting for, and the closing goes on; call Close again to wait for it. A
// context that has already ended, as one for a signal has, still allows DrainTimeout. So does a call
// from inside Use. From a subscriber, an open function, a hook or a closing step, Close starts the
// closing and returns an error at once.
func (rt *Runtime) Close(ctx context.Context) error {
	rt.closing.Do(func() { go rt.shutDown() })
	if rt.reconciling.includesCaller() || rt.awaited.includesCaller() {
		return errNestedClose
	}
	if ended := ctx.Err() != nil; ended || usesOnStack() > 0 {
		if ended {
			ctx = context.WithoutCancel(ctx)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rt.drainTimeout)
		defer cancel()
	}
	defer rt.stopWaiting()
	select {
	case <-rt.closed:
		return rt.closeErr
	case <-ctx.Done():
	}
	var waits []string
	for _, v := range rt.retirement.views() {
		if v.calls() > 0 {
			waits = append(waits, v.holdUp())
		}
	}
	rt.stopWaiting()
	if len(waits) > 0 {
		select {
		case <-rt.idleModulesClosed:
		case <-time.After(time.Second):
		}
	}
	return fmt.Errorf("closing still waits for %s: %w", cmp.Or(strings.Join(waits, " and "), rt.slowestToClose()), ctx.Err())
}

func (rt *Runtime) slowestToClose() string {
	views := rt.retirement.views()
	if len(views) == 0 {
		return "a reload or a subscriber to return"
	}
	return slices.MaxFunc(views, func(a, b *view) int { return a.framework.index - b.framework.index }).holdUp()
}

func (rt *Runtime) shutDown() {
	defer close(rt.closed)
	settingsErr := rt.settings.Close() // no reconciling begins after this
	rt.supervisor.close()
	last := *rt.state.Load()
	last.closed = true
	rt.state.Store(&last)
	rt.retirement.beginClosing()

	// Every framework stays open until the running calls have ended, since any of them may use it.
	replaced, views := rt.retirement.views(), last.views()
	for _, v := range views {
		rt.retirement.add(v)
		g := newGate()
		g.closing = true
		v.gate.Store(g)
	}
	for _, v := range replaced {
		select {
		case <-v.gone:
		case <-rt.closeWait.Done():
		}
	}
	for _, v := range views {
		rt.awaitCallers(v, v.ungatedCalls, rt.closeWait.Done())
	}

	for _, v := range slices.Backward(views) {
		v.gate.Load().lift()
		// A call from a module may still be running, and need the frameworks that close later.
		rt.awaitCallers(v, v.calls, rt.closeWait.Done())
		rt.dismissWhenIdle(v)
	}
	close(rt.idleModulesClosed)
	rt.closeErr = errors.Join(settingsErr, rt.retirement.finish())
}
