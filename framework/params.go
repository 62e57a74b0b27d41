package framework

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// declareParams makes the parameters that every framework and component has. They belong to the
// registry, since what a list may name depends on the components that the program gave.
func (r *registry) declareParams() {
	r.checkpointOnly = config.New("mca_base_component_distill_checkpoint_ready", false,
		"select only components that can be checkpointed").Level(8)
	for _, f := range r.frameworks {
		var names []string
		aliases := map[string]string{}
		for _, c := range f.components {
			names = append(names, c.name)
			for _, alias := range c.aliases {
				aliases[alias] = c.name
			}
			c.declareParams()
		}
		f.list = config.NewFilter(f.name, "components to choose from: "+f.help, names, aliases).FromEnv(f.variables...)
		f.verbose = config.New(f.name+"_base_verbose", config.Verbosity(0),
			fmt.Sprintf("how much %s logs: at none (-1) nothing, at error (0) warnings and errors, from 1 selection and life cycle, "+
				"from trace (60) details, from debug (80) everything", f.name)).Level(8).Live()
	}
}

func (c *componentEntry) declareParams() {
	priority := c.defaultPriority
	if c.priorityFrom != nil {
		priority = c.priorityFrom()
	}
	c.priority = config.New(c.prefix()+"_priority", priority,
		fmt.Sprintf("rank of %s among its framework's components; a negative one is never selected", c)).Level(5)
	c.verbose = config.New(c.prefix()+"_verbose", config.Verbosity(0),
		fmt.Sprintf("how much %s logs: 0 follows %s_base_verbose, and any other level replaces it", c, c.framework.name)).AsNumber().Level(8).Live()
}

func (c *componentEntry) prefix() string { return c.framework.name + "_" + c.name }

// selectors returns the framework's list and its components' priorities.
func (f *frameworkEntry) selectors() []config.Descriptor {
	selectors := []config.Descriptor{f.list}
	for _, c := range f.components {
		selectors = append(selectors, c.priority)
	}
	return selectors
}

// params returns every parameter of the frameworks and components.
func (r *registry) params() []*param.Declaration {
	var all []*param.Declaration
	if len(r.frameworks) > 0 {
		all = append(all, param.Of(r.checkpointOnly))
	}
	for _, f := range r.frameworks {
		all = append(all, param.Of(f.list), param.Of(f.verbose))
		all = append(all, param.AllOf(f.params)...)
		for _, c := range f.components {
			all = append(all, param.Of(c.priority), param.Of(c.verbose))
			all = append(all, c.params.all()...)
		}
	}
	return all
}

// settingsOptions declares the registry's parameters and checks beside the program's own.
func (r *registry) settingsOptions(opts Options) live.Options {
	programParams, componentParams := param.AllOf(opts.Params), r.params()
	rules := resolve.Rules{RequiredLater: map[uint32]bool{}, Strict: opts.Strict, Lenient: opts.Lenient}
	for _, d := range componentParams {
		rules.RequiredLater[d.ID] = d.Info.Required && !slices.Contains(programParams, d)
	}
	checks := slices.Clone(opts.Checks)
	var namespaces []param.Namespace
	for _, f := range r.frameworks {
		checks = slices.Concat(checks, f.checks, r.listChecks(f))
		for _, c := range f.components {
			checks = append(checks, c.checks...)
			space := param.Namespace{Prefix: c.prefix()}
			for _, alias := range c.aliases {
				space.Aliases = append(space.Aliases, f.name+"_"+alias)
			}
			namespaces = append(namespaces, space)
		}
	}
	rules.Schema, rules.Checks = param.NewSchema(append(programParams, componentParams...), namespaces), resolve.Checks(checks)
	if opts.Sources == nil {
		opts.Sources = opts.Standard.Sources()
	}
	return live.Options{Rules: rules, Sources: source.All(opts.Sources), Watch: opts.Watch, Log: live.LoggerOr(opts.Logger), Quiet: opts.Quiet}
}

// listChecks finds, without opening anything, a selection that cannot work.
func (r *registry) listChecks(f *frameworkEntry) []config.Check {
	allowsSome := func(s *config.Snapshot) bool {
		return slices.ContainsFunc(f.components, func(c *componentEntry) bool { return f.list.Get(s).Allows(c.name) })
	}
	checks := []config.Check{config.NewCheck(func(s *config.Snapshot) error {
		for _, c := range f.components {
			if r.checkpointOnly.Get(s) && !c.checkpointReady && c.isIncluded(s) {
				return fmt.Errorf("the %s list names %s, which is not checkpoint-ready", f.name, c.name)
			}
		}
		return nil
	}, f.list, r.checkpointOnly)}
	for _, expected := range f.expected {
		checks = append(checks, config.NewCheck(func(s *config.Snapshot) error {
			if f.list.Get(s).Allows(expected.component) || !allowsSome(s) {
				return nil
			}
			return fmt.Errorf("the %s list leaves out %s: %s", f.name, expected.component, expected.consequence)
		}, f.list).AsWarning())
	}
	if f.optional {
		return checks
	}
	none := errors.New("no " + f.name + " component is left, and the program needs one")
	byList := config.NewCheck(func(s *config.Snapshot) error {
		if allowsSome(s) {
			return nil
		}
		return none
	}, f.list)
	byOthers := config.NewCheck(func(s *config.Snapshot) error {
		if !allowsSome(s) || len(r.candidates(f, s)) > 0 {
			return nil
		}
		return none
	}, append(f.selectors(), r.checkpointOnly)...)
	return append(checks, byList, byOthers)
}

// resolved returns the inside of a snapshot, for what programs have no use for.
func resolved(s *config.Snapshot) *resolve.Snapshot { return (*resolve.Snapshot)(s) }

func differs(a, b *config.Snapshot, params []*param.Declaration) bool {
	return resolved(a).Differs(resolved(b), params...)
}
