package bkmrk

import (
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
	return withDrained(m.Messenger.Pending(), drained...)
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
