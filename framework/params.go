package framework

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mca/mca/config"
)

// declareParams makes the parameters that every framework and component has. They belong to the
// plan, since what a list may name depends on the components that the program gave.
func (p *plan) declareParams() {
	p.distill = config.New("mca_base_component_distill_checkpoint_ready", false,
		"select only components that can be checkpointed").Level(8)
	for _, f := range p.families {
		var names []string
		aliases := map[string]string{}
		for _, m := range f.members {
			names = append(names, m.name)
			for _, alias := range m.aliases {
				aliases[alias] = m.name
			}
			priority := m.priority
			if m.priorityFrom != nil {
				priority = m.priorityFrom()
			}
			m.rank = config.New(m.prefix()+"_priority", priority,
				fmt.Sprintf("rank of %s among its framework's components; a negative one is never selected", m)).Level(5)
			m.verbose = config.New(m.prefix()+"_verbose", config.Verbosity(0),
				fmt.Sprintf("how much %s logs: 0 follows %s_base_verbose, and any other level replaces it", m, f.name)).AsNumber().Level(8).Live()
		}
		f.filter = config.NewFilter(f.name, "components to choose from: "+f.help, names, aliases).FromEnv(f.variables...)
		f.verbose = config.New(f.name+"_base_verbose", config.Verbosity(0),
			fmt.Sprintf("how much %s logs: at none (-1) nothing, at error (0) warnings and errors, from 1 selection and life cycle, "+
				"from trace (60) details, from debug (80) everything", f.name)).Level(8).Live()
	}
}

func (m *member) prefix() string { return m.family.name + "_" + m.name }

// storeOptions declares the plan's parameters beside the program's own.
func (p *plan) storeOptions(opts Options) config.Options {
	store := config.Options{
		Params: slices.Clone(opts.Params), Checks: slices.Clone(opts.Checks),
		Sources: opts.Sources, Standard: opts.Standard,
		Watch: opts.Watch, Strict: opts.Strict, Lenient: opts.Lenient, Logger: opts.Logger,
	}
	if len(p.families) > 0 {
		store.Params = append(store.Params, p.distill)
	}
	for _, f := range p.families {
		store.Params = append(append(store.Params, f.filter, f.verbose), f.params...)
		store.Checks = append(append(store.Checks, f.checks...), p.listChecks(f)...)
		if f.pinned {
			store.Hooks.Fixed = append(store.Hooks.Fixed, p.distill)
		}
		if f.pinned && !f.rearranges() {
			store.Hooks.Fixed = append(store.Hooks.Fixed, f.selectors()...)
		}
		for _, m := range f.members {
			store.Params = append(append(store.Params, m.rank, m.verbose), m.params...)
			store.Checks = append(store.Checks, m.checks...)
			space := config.Namespace{Prefix: m.prefix()}
			for _, alias := range m.aliases {
				space.Aliases = append(space.Aliases, f.name+"_"+alias)
			}
			store.Hooks.Namespaces = append(store.Hooks.Namespaces, space)
			if f.pinned {
				store.Hooks.Fixed = append(store.Hooks.Fixed, m.reopening...)
			}
		}
	}
	store.Hooks.Owned = store.Params[len(opts.Params):]
	return store
}

// rearranges reports whether the active set changes without any module opening or closing.
func (f *family) rearranges() bool { return f.retained && !f.fixed }

// selectors returns the framework's list and its components' priorities.
func (f *family) selectors() []config.Descriptor {
	selectors := []config.Descriptor{f.filter}
	for _, m := range f.members {
		selectors = append(selectors, m.rank)
	}
	return selectors
}

// listChecks finds, without opening anything, a selection that cannot work.
func (p *plan) listChecks(f *family) []config.Check {
	listed := func(s *config.Snapshot) bool {
		return slices.ContainsFunc(f.members, func(m *member) bool { return f.filter.Get(s).Allows(m.name) })
	}
	checks := []config.Check{config.NewCheck(func(s *config.Snapshot) error {
		for _, m := range f.members {
			if list := f.filter.Get(s); p.distill.Get(s) && !m.checkpointReady && !list.Exclude && slices.Contains(list.Names, m.name) {
				return fmt.Errorf("the %s list names %s, which is not checkpoint-ready", f.name, m.name)
			}
		}
		return nil
	}, f.filter, p.distill)}
	for _, expected := range f.expected {
		checks = append(checks, config.NewCheck(func(s *config.Snapshot) error {
			if f.filter.Get(s).Allows(expected.component) || !listed(s) {
				return nil
			}
			return fmt.Errorf("the %s list leaves out %s: %s", f.name, expected.component, expected.consequence)
		}, f.filter).AsWarning())
	}
	if f.optional {
		return checks
	}
	none := errors.New("no " + f.name + " component is left, and the program needs one")
	byList := config.NewCheck(func(s *config.Snapshot) error {
		if listed(s) {
			return nil
		}
		return none
	}, f.filter)
	byOthers := config.NewCheck(func(s *config.Snapshot) error {
		if !listed(s) || len(p.candidates(f, s)) > 0 {
			return nil
		}
		return none
	}, append(f.selectors(), p.distill)...)
	return append(checks, byList, byOthers)
}
