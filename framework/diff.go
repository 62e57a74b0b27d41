package framework

import (
	"context"
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// Difference is what other settings would change. Its values are spelled as in a [config.Event], without secrets.
type Difference struct {
	// Changes are the values that would change, Pending those that would wait for a restart, and
	// Outranked the edits that would have no effect.
	Changes   []config.Change `json:"changes"`
	Pending   []config.Change `json:"pending"`
	Outranked []config.Change `json:"outranked"`
	Modules   []ModulePlan    `json:"modules"`
	// Problems are those of the other settings. If one is an error, they would be rejected, and the rest is empty.
	Problems []config.Problem `json:"problems"`
}

// Err returns a *[config.Error] if the other settings would be rejected, and else nil.
func (d Difference) Err() error { return problem.ErrorOf(d.Problems) }

// ModulePlan is what would happen to one module, if none declined.
type ModulePlan struct {
	// Module is framework/component, or framework/component/instance.
	Module string `json:"module"`
	// Action is try, reopen or close.
	Action string `json:"action"`
	Reason string `json:"reason"`
}

// Diff says what would change if the file at path were saved over the runtime's main settings file,
// which is the strongest ordinary one that exists. It opens nothing and changes nothing. It blocks
// while a reload runs, and while it reads the sources. Its error is about the call; see [Difference.Err].
func (rt *Runtime) Diff(ctx context.Context, path string) (diff Difference, err error) {
	if rt.reconciling.includesCaller() {
		return Difference{}, errNestedChange
	}
	err = rt.settings.Locked(ctx, func(ctx context.Context) error {
		candidate, err := rt.settings.PreviewFile(ctx, path)
		if err == nil {
			running := rt.state.Load()
			rt.registry.fit(candidate, running, running.requested)
			diff, err = rt.registry.diff(running, candidate)
		}
		return err
	})
	return diff, err
}

// Diff says what would change for a program that runs under the sources of before, if it read those of
// after in their places. It opens nothing, and blocks while it reads. Running are that program's components.
// For nil, it assumes that none has declined. Its error is about the declarations; see [Difference.Err].
func Diff(ctx context.Context, before Options, after []config.Source, running []Status, components ...*Component) (Difference, error) {
	r, requested, err := newRegistry(before, components)
	if err != nil {
		return Difference{}, err
	}
	current, candidate := live.Preview(ctx, r.settingsOptions(before), source.All(after))
	assumed := r.assumedState((*config.Snapshot)(current.Snapshot), requested, running)
	current = current.With(r.unfit(assumed, requested, assumed.snapshot))
	r.fit(candidate, assumed, requested)
	if candidate.Report.Err() != nil {
		excuseKnownErrors(candidate, subjectsOf(current.Problems), source.All(after))
		candidate.HoldBack(r.heldBack(assumed, (*config.Snapshot)(candidate.Snapshot)))
	}
	diff, err := r.diff(assumed, candidate)
	listed := subjectsOf(diff.Problems)
	for _, p := range current.Problems {
		if p.Severity == config.SeverityError && !listed[subject{p.Source, p.Name}] {
			p.Severity, p.Message = config.SeverityWarning, "left out of the old settings: "+p.Message
			diff.Problems = append(diff.Problems, p)
		}
	}
	return diff, err
}

// excuseKnownErrors makes a warning of each error that is in no file and was there before. Whoever asks
// seldom has the program's own environment, with its required secrets.
func excuseKnownErrors(candidate *live.Candidate, known map[subject]bool, sources []source.Source) {
	for i, p := range candidate.Problems {
		inFile := slices.ContainsFunc(sources, func(s source.Source) bool { return s.Target() != nil && s.Origin().Name == p.Source.Name })
		if !inFile && known[subject{p.Source, p.Name}] {
			candidate.Problems[i].Severity = config.SeverityWarning
		}
	}
	problem.Sort(candidate.Problems)
}

// A subject is what a problem is about. Its message may name the main file, and so differ.
type subject struct {
	source config.Origin
	name   string
}

func subjectsOf(problems []config.Problem) map[subject]bool {
	subjects := map[subject]bool{}
	for _, p := range problems {
		subjects[subject{p.Source, p.Name}] = true
	}
	return subjects
}

// assumedState has modules that were never opened.
func (r *registry) assumedState(s *config.Snapshot, requested frameworkSet, running []Status) *state {
	states, serving := map[string]State{}, map[string]bool{}
	for _, status := range running {
		states[status.Name()] = status.State
		serving[status.Framework] = serving[status.Framework] || status.State == Selected || status.State == Untried
	}
	st := r.newState(s, requested)
	for _, f := range r.frameworks {
		selected := selection{entries: f.entriesUnder(s, nil), refusals: map[*componentEntry]refusal{}}
		var active []*module
		for _, c := range r.candidates(selected.entries, s) {
			switch state := states[c.String()]; {
			case state == Declined || state == Failed:
				selected.refusals[c] = refusal{state: state, params: c.params, noStandIn: !serving[f.name]}
			case len(selected.refusals) > 0 && !serving[f.name]:
			case f.many || len(active) == 0:
				active = append(active, &module{component: c, params: c.params})
			}
		}
		selected.view = newView(f, active, active)
		st.selections[f.index] = selected
	}
	for index, open := range r.withRequirements(requested, st.componentsOf) {
		if !open {
			st.selections[index] = selection{}
		}
	}
	return st
}

func (r *registry) diff(running *state, candidate *live.Candidate) (Difference, error) {
	diff := Difference{Changes: []config.Change{}, Pending: []config.Change{}, Outranked: []config.Change{}, Modules: []ModulePlan{}}
	diff.Problems = append([]config.Problem{}, candidate.Problems...)
	if diff.Err() != nil {
		return diff, nil
	}
	if err := candidate.Err(); err != nil {
		return Difference{}, err
	}
	next := (*config.Snapshot)(candidate.Snapshot)
	values := resolve.Compare(resolved(running.snapshot), candidate.Snapshot)
	diff.Changes, diff.Pending = append(diff.Changes, values.Changes...), append(diff.Pending, values.Pending...)
	diff.Outranked = append(diff.Outranked, values.Outranked...)
	diff.Modules = append(diff.Modules, r.foresee(r.makePlan(running, goal{snapshot: next, requested: running.requested}), running, next)...)
	return diff, nil
}

// foresee follows a plan as if every component that is tried would open.
func (r *registry) foresee(p plan, running *state, next *config.Snapshot) []ModulePlan {
	wanted := make(frameworkSet, len(p))
	for i, s := range p {
		wanted[i] = s.wanted
	}
	wanted = r.withRequirements(wanted, func(f *frameworkEntry) (chosen []*componentEntry) {
		for _, t := range p[f.index].turns {
			if t.action != actionSkip && (f.many || len(chosen) == 0) {
				chosen = append(chosen, t.component)
			}
		}
		return chosen
	})
	var plans []ModulePlan
	changes := make(frameworkSet, len(p))
	for i, s := range p {
		count := len(plans)
		stays := map[*module]bool{}
		for _, t := range s.turns {
			if !wanted[i] || !s.framework.many && len(stays) > 0 {
				break
			}
			at := slices.IndexFunc(t.component.needs, func(need *frameworkEntry) bool { return changes[need.index] })
			if at >= 0 && t.unlessNeedsChange {
				t.action, t.reason = actionReopen, "it needs "+t.component.needs[at].name+", which changes"
			}
			switch {
			case t.action == actionSkip || t.action == actionRemove:
				continue
			case t.action == actionKeep:
			case t.module != nil:
				plans = append(plans, ModulePlan{t.component.String(), "reopen", t.reason})
			default:
				plans = append(plans, ModulePlan{t.component.String(), "try", t.reason})
			}
			stays[t.module] = true
		}
		if v := running.selections[i].view; v != nil && !s.pinned {
			for _, m := range v.modules {
				if !stays[m] {
					plans = append(plans, ModulePlan{m.component.String(), "close", r.whyClosed(m.component, &s, wanted[i], next)})
				}
			}
		}
		changes[i] = len(plans) > count || s.framework.many && s.mayChange && !slices.ContainsFunc(s.turns, func(t turn) bool { return t.unlessNeedsChange })
	}
	return plans
}

func (r *registry) whyClosed(c *componentEntry, s *step, wanted bool, next *config.Snapshot) string {
	switch {
	case !wanted:
		return "nothing needs " + s.framework.name
	case !slices.Contains(s.entries, c) && c.instance != nil:
		return "its table is gone"
	case !slices.Contains(s.entries, c):
		return "the component has instances now"
	}
	if excluded := r.exclusionOf(c, next); excluded != nil {
		return describe(next, excluded.setting) + " " + excluded.effect
	}
	return "another component comes before it"
}
