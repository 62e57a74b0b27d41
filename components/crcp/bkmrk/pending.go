package bkmrk

import (
	"context"
	"errors"
	"slices"

	"github.com/mca/mca/components/pml"
)

func (d *drainedMessage) pending() pml.Pending {
	return pml.NewPending(pml.PendingMessage, d.Envelope, len(d.Data))
}

// withDrained puts drained messages before the pml's, which are younger.
func withDrained(pending []pml.Pending, drained ...pml.Pending) []pml.Pending {
	place := slices.IndexFunc(pending, func(p pml.Pending) bool { return p.Kind == pml.PendingMessage })
	if place < 0 {
		place = len(pending)
	}
	return slices.Insert(pending, place, drained...)
}

func (m *messenger) Pending() []pml.Pending {
	var drained []pml.Pending
	m.mu.Lock()
	for _, d := range m.drained.entries() {
		drained = append(drained, d.pending())
	}
	m.mu.Unlock()
	pending := withDrained(m.Messenger.Pending(), drained...)
	if m.held.Load() > 0 {
		pending = slices.Insert(pending, 0, heldCall)
	}
	return pending
}

func (m *messenger) Activity() pml.Activity {
	activity := m.Messenger.Activity()
	activity.Waiting = activity.Waiting || m.held.Load() > 0
	return activity
}

// heldCall describes a call that a pause holds back. Made from inside Save's function, it waits for ever.
var heldCall = pml.Pending{
	Kind: pml.PendingOther, Blocked: true, Peer: pml.AnySource,
	Detail: "its own checkpoint call to end, since no message may be sent or received during one",
}

// awaitResume lists the wait, which the pml knows nothing of.
func (m *messenger) awaitResume(ctx context.Context, resumed <-chan struct{}) error {
	m.held.Add(1)
	defer m.held.Add(-1)
	select {
	case <-resumed:
		return nil
	case <-ctx.Done():
		return &pml.WaitError{Err: ctx.Err(), Pending: []pml.Pending{heldCall}}
	}
}

// addDrained has the error of a receive that waited in vain name the oldest drained message from its source.
func (m *messenger) addDrained(err error) {
	waited, ok := errors.AsType[*pml.WaitError](err)
	if !ok || len(waited.Pending) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	wait := waited.Pending[0]
	if d := m.drained.find(pml.Envelope{Context: wait.Group, Rank: wait.Peer, Tag: pml.AnyTag}); d != nil {
		waited.Pending = withDrained(waited.Pending, d.pending())
	}
}
