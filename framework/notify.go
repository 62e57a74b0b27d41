package framework

import (
	"errors"
	"slices"

	"github.com/mca/mca/config"
)

// This file lets the modules that stay open refuse a change, and follow it.

// askForVetoes asks each module that the plan keeps. The pinned frameworks must have been settled.
func (t *transition) askForVetoes() error {
	var errs []error
	for _, v := range t.from.views() {
		s := &t.plan[v.framework.index]
		staying := v.modules
		if !s.pinned {
			staying = nil
			for _, turn := range s.turns {
				if turn.action == actionKeep {
					staying = append(staying, turn.module)
				}
			}
		}
		for _, m := range staying {
			errs = append(errs, t.askForVeto(m))
		}
	}
	return errors.Join(errs...)
}

func (t *transition) askForVeto(m *module) error {
	hooks := m.host.registered()
	err := m.guard(func() error {
		if differs(t.to.snapshot, t.from.snapshot, m.params.live) {
			for _, veto := range hooks.vetoes {
				if err := veto(m.component.view(t.to.snapshot)); err != nil {
					return err
				}
			}
		}
		return t.callSetHooks(hooks.setVetoes)
	})
	if err != nil {
		return m.blame("vetoes the change", err, t.to.snapshot)
	}
	return nil
}

// callSetHooks calls the hooks of those retained frameworks whose active set changes.
func (t *transition) callSetHooks(hooks []setHook) error {
	for _, hook := range hooks {
		index := hook.framework.index
		next := t.to.selections[index].view
		if !t.plan[index].pinned || next == t.from.selections[index].view {
			continue
		}
		if err := hook.call(next.value); err != nil {
			return err
		}
	}
	return nil
}

// notifyModules tells the modules that were kept of the published change, and logs each new selection.
func (t *transition) notifyModules() {
	for _, v := range t.to.views() {
		before := t.from.selections[v.framework.index].view
		for _, m := range v.modules {
			if before.moduleOf(m.component) == m {
				t.notify(m)
			}
		}
		if slices.Contains(t.newViews, v) {
			t.logSelection(v.framework)
		}
	}
}

func (t *transition) notify(m *module) {
	// Only a pinned module is kept through this, and only for a parameter that it does not list.
	if name := firstChanged(t.from.snapshot, t.to.snapshot, m.params.reopening); name != "" {
		m.host.log.Warn().Msgf("%s read %s when it opened, and stays open until a restart, so it may go on using the old value", m.component, name)
	}
	hooks := m.host.registered()
	err := m.guard(func() error {
		if differs(t.to.snapshot, t.from.snapshot, m.params.live) {
			for _, changed := range hooks.changes {
				changed(m.host.Snapshot())
			}
		}
		return t.callSetHooks(hooks.setChanges)
	})
	if err != nil {
		m.host.log.Error().Err(m.blame("could not follow a change", err, t.from.snapshot)).Send()
	}
}

func (t *transition) logSelection(f *frameworkEntry) {
	s := t.to.snapshot
	for _, c := range inOrder(t.to.selections[f.index].entries, s) {
		if c.verbosity(s) > 0 {
			status := t.rt.registry.status(c, t.to.selections[f.index], s)
			log := c.logger(t.rt.log, func() *config.Snapshot { return s })
			log.Info().Str("reason", status.Reason).Msg(string(status.State))
		}
	}
}
