package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/settings/problem"
)

// This file opens one component for a transition, and judges what follows if it does not open.

// open returns the turn's new module, or else why there is none.
func (t *transition) open(ctx context.Context, turn turn, leaving []*module) (*module, refusal) {
	c := turn.component
	t.tried[c] = true
	m := t.rt.newModule(c, t.to)
	var err error
	if missing := resolved(t.to.snapshot).Missing(c.params.all()); len(missing) > 0 {
		err = &problem.Error{Problems: missing}
	} else {
		err = t.replace(ctx, m, turn, leaving)
	}
	if err == nil {
		return m, refusal{}
	}
	t.rt.release(m)

	refused := refusal{state: Failed, cause: err, since: time.Now(), params: m.params, previous: turn.stateToHandOver()}
	refused.reason = showable(err, t.to.snapshot, t.from.snapshot) + t.suspects(m)
	declined := errors.Is(err, ErrUnavailable)
	if declined {
		refused.state = Declined
	}
	refused.outage = c.retries() || !declined
	refused.noStandIn = c.retries() && (c.stateful || refused.previous != nil) || !c.retries() && !declined
	switch {
	case turn.isRetry && (declined || ctx.Err() == nil):
		refused.since, refused.outage, refused.noStandIn = turn.refused.since, turn.refused.outage, turn.refused.noStandIn
		if refused.outage && turn.refused.state == Failed {
			refused.state = Failed
		}
	case !declined:
		t.fail(mask.Reworded(err, fmt.Sprintf("%s failed to open: %s", c, refused.reason)))
	case t.mustReopen(turn):
		const format = "%s is running, and cannot open with the new settings: %s; correct them, or leave it out of the %s list"
		refused.state = Failed
		t.fail(mask.Reworded(err, fmt.Sprintf(format, c, refused.reason, c.framework.name)))
	}
	return nil, refused
}

// stateToHandOver returns the component's last module if that is stateful, and else nil.
func (t turn) stateToHandOver() *module {
	if t.module != nil && t.module.stateful() {
		return t.module
	}
	return t.refused.previous
}

// removal is the refusal of a module that has failed while running.
func (t *transition) removal(m *module) refusal {
	f := m.failure.Load()
	refused := refusal{state: Failed, reason: showable(f.cause, t.from.snapshot), cause: f.cause, since: f.time, params: m.params, outage: true}
	refused.noStandIn = !m.component.retries() || m.stateful()
	if m.stateful() {
		refused.previous = m
	}
	t.tried[m.component] = true
	return refused
}

// waitingFor is the refusal of a component one of whose needs is down.
func (t *transition) waitingFor(need *frameworkEntry, turn turn) refusal {
	if turn.refused.needIsDown {
		return turn.refused
	}
	previous := turn.stateToHandOver()
	return refusal{
		state: Declined, reason: "it needs " + need.name + ", which is down", cause: t.to.selections[need.index].err, since: time.Now(),
		params: turn.component.params, outage: true, needIsDown: true, noStandIn: turn.component.stateful || previous != nil, previous: previous,
	}
}

// suspects lists, with their places, the settings that may have kept a module from opening: those that
// this change brings, or else all that a source gives.
func (t *transition) suspects(m *module) string {
	const most = 5
	before, next := resolved(t.from.snapshot), resolved(t.to.snapshot)
	var set, changed []string
	for _, d := range m.params.all() {
		if next.SettingOf(d).Source.Kind == config.KindDefault {
			continue
		}
		set = append(set, describe(t.to.snapshot, d))
		if !t.first() && before.Has(d) && next.Differs(before, d) {
			changed = append(changed, describe(t.to.snapshot, d))
		}
	}
	if len(changed) > 0 {
		set = changed
	}
	if len(set) == 0 {
		return ""
	}
	return ", with " + strings.Join(set[:min(len(set), most)], ", ")
}

// mustReopen reports whether a running component may not pass its turn. An edit that makes it
// decline is taken for a mistake, unless it chooses other components for one of its needs.
func (t *transition) mustReopen(turn turn) bool {
	if t.mustPublish || turn.module == nil || turn.module.failure.Load() != nil {
		return false
	}
	sameComponent := func(a, b *module) bool { return a.component == b.component }
	return !slices.ContainsFunc(turn.component.needs, func(need *frameworkEntry) bool {
		return !slices.EqualFunc(t.from.selections[need.index].view.active, t.to.selections[need.index].view.active, sameComponent)
	})
}

// replace opens m, once the modules that cannot overlap with it have made way.
func (t *transition) replace(ctx context.Context, m *module, turn turn, leaving []*module) error {
	c := m.component
	// The first opening may wait for peers, for as long as its caller allows.
	if t.first() {
		return m.open(ctx, nil)
	}
	previous := turn.module
	if running := t.from.selections[c.framework.index].view; !c.framework.many && running != nil && len(running.active) > 0 {
		previous = running.active[0]
	}
	if previous != nil && !slices.Contains(leaving, previous) {
		leaving = append(slices.Clip(leaving), previous)
	}
	// A retry often fails again, so it disturbs the running modules only if it must.
	disturbed := leaving
	if turn.isRetry && !c.exclusive {
		disturbed = nil
	}
	if err := t.makeWay(ctx, c, disturbed, c.stateful); err != nil {
		return err
	}
	var offer *handover
	previous = cmp.Or(previous, turn.refused.previous, t.from.stateOfFailedWinner(c.framework))
	if previous != nil && (!previous.closed.Load() || previous.stateful()) {
		offer = &handover{module: previous, pause: func() error { return t.makeWay(ctx, c, leaving, true) }}
	}
	opening, cancel := context.WithTimeout(ctx, t.rt.timeout)
	defer cancel()
	return m.open(opening, offer)
}
