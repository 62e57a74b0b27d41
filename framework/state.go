package framework

import (
	"time"

	"github.com/mca/mca/config"
)

// A state is all that a runtime publishes at once. It never changes after that.
type state struct {
	snapshot *config.Snapshot // nil before the first load
	// requested are the frameworks that the program asked for. Any other is open only while needed.
	requested  frameworkSet
	selections []selection // by framework index
	closed     bool
}

func (r *registry) newState(s *config.Snapshot, requested frameworkSet) *state {
	return &state{snapshot: s, requested: requested, selections: make([]selection, len(r.frameworks))}
}

// A selection is what one framework has. Its view is nil if the framework is not open.
type selection struct {
	view *view
	// entries are its components and instances, whether or not they are selected.
	entries  []*componentEntry
	refusals map[*componentEntry]refusal
	// err is what Use gives in place of the modules, or nil.
	err error
	// down says that err is due to a failure, and not to the settings.
	down bool
}

// A refusal is why a candidate declined or failed.
type refusal struct {
	state  State
	reason string
	cause  error
	since  time.Time
	// params are those that it had read. A change to one gives it another try.
	params dependencies
	// outage says that it should be serving: it has failed, is being retried, or waits for one of its needs.
	outage bool
	// needIsDown says that it was not tried, and will be when its need is back.
	needIsDown bool
	// noStandIn says that no other component may serve in its place.
	noStandIn bool
	// previous is its last module, if that has state to hand over.
	previous *module
}

func (st *state) has(f *frameworkEntry) bool { return st.selections[f.index].view != nil }

// componentsOf returns the components of an open framework's modules.
func (st *state) componentsOf(f *frameworkEntry) []*componentEntry {
	var components []*componentEntry
	for _, m := range st.selections[f.index].view.modules {
		components = append(components, m.component)
	}
	return components
}

// stateOfFailedWinner returns the last module of a one-winner framework, if that is stateful and has had no successor.
func (st *state) stateOfFailedWinner(f *frameworkEntry) *module {
	for _, refused := range st.selections[f.index].refusals {
		if !f.many && refused.previous != nil {
			return refused.previous
		}
	}
	return nil
}

// views returns the views of the open frameworks, in opening order.
func (st *state) views() []*view {
	var views []*view
	for _, selected := range st.selections {
		if selected.view != nil {
			views = append(views, selected.view)
		}
	}
	return views
}
