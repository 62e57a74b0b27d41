package framework

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
)

// A registry is one runtime's copy of the declarations that it was given. Changing a declaration
// afterwards does not reach it.
type registry struct {
	// frameworks are in the order of opening: each comes after those that it needs or uses.
	frameworks   []*frameworkEntry
	byDefinition map[*definition]*frameworkEntry
	// checkpointOnly is the setting that rules out components that are not checkpoint-ready.
	checkpointOnly *config.Param[bool]
	rules          resolve.Rules
}

// A frameworkEntry is a framework with the components that one runtime has for it.
type frameworkEntry struct {
	// definition has its name with the prefix.
	definition
	prefix     string // from [Under], with its underscore
	index      int    // in registry.frameworks
	components []*componentEntry
	requires   []*frameworkEntry // what any of its components needs or uses

	list    *config.Param[config.Filter]
	verbose *config.Param[config.Verbosity]
}

// A componentEntry is a component in one runtime, or one instance of it.
type componentEntry struct {
	traits
	info        Info
	framework   *frameworkEntry
	needs, uses []*frameworkEntry
	params      dependencies
	// instance is nil for the component itself. listName is as a list has it: file or file/audit.
	instance *param.Instance
	listName string

	priority, verbose     *param.Declaration
	retryFirst, retryMost *param.Declaration // nil unless it retries
}

func (c *componentEntry) String() string { return c.framework.name + "/" + c.listName }

func (c *componentEntry) requires() []*frameworkEntry { return append(slices.Clip(c.needs), c.uses...) }

func (c *componentEntry) retries() bool { return c.retryFirst != nil }

// view returns a snapshot as the component's module reads it.
func (c *componentEntry) view(s *config.Snapshot) *config.Snapshot {
	return (*config.Snapshot)(resolved(s).For(c.instance))
}

// dependencies are the parameters that a component reads, by how a change applies.
type dependencies struct{ reopening, live []*param.Declaration }

func (deps dependencies) all() []*param.Declaration { return slices.Concat(deps.reopening, deps.live) }

// with adds the parameters that are not yet among the dependencies.
func (deps dependencies) with(params []*param.Declaration) dependencies {
	known := map[uint32]bool{}
	for _, d := range deps.all() {
		known[d.ID] = true
	}
	deps = dependencies{slices.Clip(deps.reopening), slices.Clip(deps.live)}
	for _, d := range params {
		switch {
		case known[d.ID]:
		case d.Info.Applies == param.AppliesLive:
			deps.live = append(deps.live, d)
		default:
			deps.reopening = append(deps.reopening, d)
		}
		known[d.ID] = true
	}
	return deps
}

// newRegistry also returns the frameworks that the options ask for.
func newRegistry(opts Options, components []*Component) (*registry, frameworkSet, error) {
	r := &registry{byDefinition: map[*definition]*frameworkEntry{}}
	declared, err := r.addFrameworks(components)
	if err != nil {
		return nil, nil, err
	}
	for _, component := range components {
		if err := r.addComponent(component); err != nil {
			return nil, nil, err
		}
	}
	for _, f := range declared {
		if err := r.place(f, nil); err != nil {
			return nil, nil, err
		}
	}
	r.declareParams()
	r.rules, err = r.newRules(opts)
	if err != nil {
		return nil, nil, err
	}
	requested, err := r.named(opts.Only)
	return r, requested, err
}

// addFrameworks returns the frameworks in the order in which the components mention them.
func (r *registry) addFrameworks(components []*Component) (declared []*frameworkEntry, err error) {
	prefixes := prefixesOf(components)
	for _, c := range components {
		if err := checkPrefix(c, prefixes[c.framework]); err != nil {
			return nil, err
		}
		for _, d := range slices.Concat([]*definition{c.framework}, c.needs, c.uses) {
			if r.byDefinition[d] != nil {
				continue
			}
			f := &frameworkEntry{definition: *d, prefix: prefixes[d], index: -1}
			f.name = f.prefix + d.name
			if at := slices.IndexFunc(declared, func(other *frameworkEntry) bool { return other.name == f.name }); at >= 0 {
				const format = "two frameworks are named %s, declared at %s and at %s; give the components of one a prefix with framework.Under"
				return nil, fmt.Errorf(format, f.name, declared[at].place, f.place)
			}
			r.byDefinition[d], declared = f, append(declared, f)
		}
	}
	return declared, nil
}

func (r *registry) addComponent(component *Component) error {
	f := r.byDefinition[component.framework]
	for _, other := range f.components {
		// Bundles of components may overlap.
		if other.identity == component.identity {
			return nil
		}
		for _, name := range component.allNames() {
			if slices.Contains(other.allNames(), name) {
				return fmt.Errorf("two components of %s are named %s, declared at %s and at %s", f.name, name, other.place, component.place)
			}
		}
	}
	c := &componentEntry{traits: component.traits, info: component.Info(), framework: f, listName: component.name}
	c.params = dependencies{}.with(param.AllOf(slices.Concat(f.params, component.params)))
	c.info.Framework, c.info.Needs, c.info.Uses = f.name, nil, nil
	for _, d := range component.needs {
		c.needs, c.info.Needs = append(c.needs, r.byDefinition[d]), append(c.info.Needs, r.byDefinition[d].name)
	}
	for _, d := range component.uses {
		c.uses, c.info.Uses = append(c.uses, r.byDefinition[d]), append(c.info.Uses, r.byDefinition[d].name)
	}
	f.components, f.requires = append(f.components, c), append(f.requires, c.requires()...)
	return nil
}

// place appends f after all that it requires. Path holds the frameworks that wait for it.
func (r *registry) place(f *frameworkEntry, path []*frameworkEntry) error {
	if at := slices.Index(path, f); at >= 0 {
		return fmt.Errorf("the frameworks form a cycle: %s", joinNames(append(path[at:], f), " needs "))
	}
	if f.index >= 0 {
		return nil
	}
	if len(f.components) == 0 && !f.optional && !f.ordered {
		return fmt.Errorf("%s needs %s, but the program has no component of it", path[len(path)-1].name, f.name)
	}
	for _, required := range f.requires {
		if err := r.place(required, append(path, f)); err != nil {
			return err
		}
	}
	f.index = len(r.frameworks)
	r.frameworks = append(r.frameworks, f)
	return nil
}

// A frameworkSet holds true at the index of each of its frameworks.
type frameworkSet []bool

// named returns the frameworks with these names, or all if there are no names.
func (r *registry) named(names []string) (frameworkSet, error) {
	set := slices.Repeat(frameworkSet{len(names) == 0}, len(r.frameworks))
	for _, name := range names {
		at := slices.IndexFunc(r.frameworks, func(f *frameworkEntry) bool { return strings.EqualFold(f.name, name) })
		if at < 0 {
			return nil, fmt.Errorf("unknown framework %q; this program has %s", name, joinNames(r.frameworks, ", "))
		}
		set[at] = true
	}
	return set, nil
}

// withNeeds adds to set what the chosen components of its frameworks need, however indirectly.
func (r *registry) withNeeds(set frameworkSet, chosen func(*frameworkEntry) []*componentEntry) frameworkSet {
	return r.closure(set, chosen, func(c *componentEntry) []*frameworkEntry { return c.needs })
}

// withRequirements is withNeeds, and also adds what they use.
func (r *registry) withRequirements(set frameworkSet, chosen func(*frameworkEntry) []*componentEntry) frameworkSet {
	return r.closure(set, chosen, (*componentEntry).requires)
}

func (r *registry) closure(set frameworkSet, chosen func(*frameworkEntry) []*componentEntry, edges func(*componentEntry) []*frameworkEntry) frameworkSet {
	set = slices.Clone(set)
	for _, f := range slices.Backward(r.frameworks) {
		if !set[f.index] {
			continue
		}
		for _, c := range chosen(f) {
			for _, other := range edges(c) {
				set[other.index] = true
			}
		}
	}
	return set
}

func joinNames(frameworks []*frameworkEntry, separator string) string {
	names := make([]string, len(frameworks))
	for i, f := range frameworks {
		names[i] = f.name
	}
	return strings.Join(names, separator)
}
