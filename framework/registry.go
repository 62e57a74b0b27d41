package framework

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// A registry is one runtime's copy of the declarations that it was given. Changing a declaration
// afterwards does not reach it.
type registry struct {
	// frameworks are in the order of opening: each comes after those that it needs.
	frameworks   []*frameworkEntry
	byDefinition map[*definition]*frameworkEntry
	// checkpointOnly is the setting that rules out components that are not checkpoint-ready.
	checkpointOnly *config.Param[bool]
}

// A frameworkEntry is a framework with the components that one runtime has for it.
type frameworkEntry struct {
	definition
	index      int // in registry.frameworks
	components []*componentEntry
	needs      []*frameworkEntry // of any of its components

	list    *config.Param[config.Filter]
	verbose *config.Param[config.Verbosity]
}

// A componentEntry is a component in one runtime.
type componentEntry struct {
	traits
	original  *Component
	info      Info
	framework *frameworkEntry
	needs     []*frameworkEntry
	params    dependencies

	priority *config.Param[int]
	verbose  *config.Param[config.Verbosity]
}

func (c *componentEntry) String() string { return c.framework.name + "/" + c.name }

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
	}
	return deps
}

func newRegistry(components []*Component) (*registry, error) {
	r := &registry{byDefinition: map[*definition]*frameworkEntry{}}
	var declared []*frameworkEntry
	entryOf := func(d *definition) *frameworkEntry {
		if f, known := r.byDefinition[d]; known {
			return f
		}
		if slices.ContainsFunc(declared, func(f *frameworkEntry) bool { return f.name == d.name }) {
			panic(fmt.Sprintf("framework: two frameworks are named %q", d.name))
		}
		f := &frameworkEntry{definition: *d, index: -1}
		r.byDefinition[d], declared = f, append(declared, f)
		return f
	}
	for _, component := range components {
		f := entryOf(component.framework)
		// Bundles of components may overlap.
		if slices.ContainsFunc(f.components, func(c *componentEntry) bool { return c.original == component }) {
			continue
		}
		c := f.add(component)
		for _, need := range component.needs {
			c.needs = append(c.needs, entryOf(need))
		}
		f.needs = append(f.needs, c.needs...)
	}
	for _, f := range declared {
		if err := r.place(f, nil); err != nil {
			return nil, err
		}
	}
	r.declareParams()
	return r, nil
}

func (f *frameworkEntry) add(component *Component) *componentEntry {
	for _, other := range f.components {
		for _, name := range append([]string{component.name}, component.aliases...) {
			if name == other.name || slices.Contains(other.aliases, name) {
				panic(fmt.Sprintf("framework: two components of %s are named %q", f.name, name))
			}
		}
	}
	c := &componentEntry{traits: component.traits, original: component, info: component.Info(), framework: f}
	c.params = dependencies{}.with(param.AllOf(slices.Concat(f.params, component.params)))
	f.components = append(f.components, c)
	return c
}

// place appends f after all that it needs. Path holds the frameworks that wait for it.
func (r *registry) place(f *frameworkEntry, path []*frameworkEntry) error {
	if at := slices.Index(path, f); at >= 0 {
		return fmt.Errorf("the frameworks form a cycle: %s", joinNames(append(path[at:], f), " needs "))
	}
	if f.index >= 0 {
		return nil
	}
	if len(f.components) == 0 && !f.optional {
		return fmt.Errorf("%s needs %s, but the program has no component of it", path[len(path)-1].name, f.name)
	}
	for _, need := range f.needs {
		if err := r.place(need, append(path, f)); err != nil {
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
	set = slices.Clone(set)
	for _, f := range slices.Backward(r.frameworks) {
		if !set[f.index] {
			continue
		}
		for _, c := range chosen(f) {
			for _, need := range c.needs {
				set[need.index] = true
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
