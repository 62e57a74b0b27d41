package bkmrk

import (
	"context"
	"errors"

	"github.com/mca/mca/components/pml"
)

// Leave drops the drained messages and reports them, as the pml does its own. Those in a checkpoint
// of this run are not lost, since the job that resumes from it gets them.
func (m *messenger) Leave(ctx context.Context) error {
	var lost, saved pml.Unreceived
	m.mu.Lock()
	for old := range m.claimed {
		lost.Add(old.status())
	}
	for _, d := range m.drained.entries() {
		status := replayed{d.Message}.status()
		if d.saved {
			saved.Add(status)
		} else {
			lost.Add(status)
		}
	}
	m.drained = drainedList{}
	m.mu.Unlock()
	if err := saved.Err(); err != nil {
		m.log.Warn().Err(err).Msg("leaving with messages that only a job resumed from the checkpoint will get")
	}
	return errors.Join(m.Messenger.Leave(ctx), lost.Err())
}

func (m *messenger) markSaved() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.drained.entries() {
		d.saved = true
	}
}
