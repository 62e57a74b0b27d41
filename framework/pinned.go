package framework

import (
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// A framework is pinned if its modules stay for the life of the runtime: it is fixed or retained, or
// a module of such a framework needs it. An edit that would replace one waits for a restart.

// pinned returns the frameworks that are open and pinned.
func (r *registry) pinned(st *state) frameworkSet {
	set := make(frameworkSet, len(r.frameworks))
	for _, f := range r.frameworks {
		set[f.index] = st.has(f) && (f.fixed || f.retained)
	}
	return r.withNeeds(set, st.componentsOf)
}

// rearranges reports whether the active set can change without any module opening or closing.
func (f *frameworkEntry) rearranges() bool { return f.retained && !f.fixed }

// paramsFixedBy returns the IDs of the parameters that cannot change once the frameworks are pinned.
func (r *registry) paramsFixedBy(pinned frameworkSet, st *state) map[uint32]bool {
	fixed := map[uint32]bool{}
	for _, f := range r.frameworks {
		if !pinned[f.index] {
			continue
		}
		addIDs(fixed, param.Of(r.checkpointOnly))
		entries := f.withInstances(st)
		if !f.rearranges() {
			addIDs(fixed, f.selectors(entries)...)
		}
		for _, c := range entries {
			addIDs(fixed, c.params.reopening...)
		}
	}
	return fixed
}

// withInstances returns the framework's components, and their instances in st whether or not it is open.
func (f *frameworkEntry) withInstances(st *state) []*componentEntry {
	if st.has(f) {
		return slices.Concat(f.components, st.selections[f.index].entries)
	}
	return slices.Concat(f.components, f.entriesUnder(st.snapshot, nil))
}

func addIDs(set map[uint32]bool, params ...*param.Declaration) {
	for _, d := range params {
		set[d.ID] = true
	}
}

// heldBack returns the IDs of the parameters whose values in next must wait for a restart.
func (r *registry) heldBack(running *state, next *config.Snapshot) map[uint32]bool {
	held := r.paramsFixedBy(r.pinned(running), running)
	for _, f := range r.frameworks {
		if !f.rearranges() || !running.has(f) {
			continue
		}
		selected := running.selections[f.index]
		wouldOpen := func(c *componentEntry) bool {
			_, tried := selected.refusals[c]
			// The checkpoint filter stays as it is, whatever next says of it.
			allowed := c.ownExclusion(next) == nil && (c.checkpointReady || !r.checkpointOnly.Get(running.snapshot))
			return allowed && !tried && selected.view.moduleOf(c) == nil
		}
		if slices.ContainsFunc(selected.entries, wouldOpen) {
			addIDs(held, f.selectors(selected.entries)...)
		}
	}
	return held
}

// labelled returns st's snapshot with settings that say how a change to each applies. A framework
// that is not open is judged by its candidates.
func (r *registry) labelled(st *state) *config.Snapshot {
	applies := map[uint32]param.Applies{}
	reopening := []*param.Declaration{param.Of(r.checkpointOnly)}
	pinned := make(frameworkSet, len(r.frameworks))
	for _, f := range r.frameworks {
		pinned[f.index] = f.fixed || f.retained
		entries := f.withInstances(st)
		reopening = append(reopening, f.selectors(entries)...)
		for _, c := range entries {
			reopening = append(reopening, c.params.reopening...)
		}
		if !st.has(f) || pinned[f.index] {
			continue
		}
		for _, m := range st.selections[f.index].view.modules {
			reopening = append(reopening, m.params.reopening...)
		}
	}
	for _, d := range reopening {
		applies[d.ID] = d.Info.Applies
	}
	pinned = r.withNeeds(pinned, func(f *frameworkEntry) []*componentEntry {
		if st.has(f) {
			return st.componentsOf(f)
		}
		return r.candidates(f.entriesUnder(st.snapshot, nil), st.snapshot)
	})
	for id := range r.paramsFixedBy(pinned, st) {
		applies[id] = param.AppliesAtRestart
	}
	return (*config.Snapshot)(resolved(st.snapshot).WithApplies(applies))
}
