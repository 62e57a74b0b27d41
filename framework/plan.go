package framework

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config"
)

// A plan is what one runtime makes of the declarations that it was given.
type plan struct {
	// families are in the order of opening: each comes after those that it needs.
	families []*family
	byName   map[string]*family
	distill  *config.Param[bool]
}

// A family is a framework with the components that one runtime has for it.
type family struct {
	*definition
	index   int
	members []*member
	needs   []*family
	// pinned says that its modules stay for good: it is fixed or retained, or needed by one that is.
	pinned bool
	// skipped says that Options.Only leaves it closed at the start.
	skipped bool

	filter  *config.Param[config.Filter]
	verbose *config.Param[config.Verbosity]
}

// A member is a component in one runtime.
type member struct {
	*Component
	family *family
	// reopening and live are the parameters that it reads, by how a change applies.
	reopening, live []config.Descriptor

	rank    *config.Param[int]
	verbose *config.Param[config.Verbosity]
}

func newPlan(components []*Component, only []string) (*plan, error) {
	p := &plan{byName: map[string]*family{}}
	var declared []*family
	familyOf := func(d *definition) *family {
		f, known := p.byName[d.name]
		if !known {
			f = &family{definition: d, index: -1, pinned: d.fixed || d.retained, skipped: len(only) > 0}
			p.byName[d.name], declared = f, append(declared, f)
		}
		if f.definition != d {
			panic(fmt.Sprintf("framework: two frameworks are named %q", d.name))
		}
		return f
	}
	for _, c := range components {
		f := familyOf(c.framework)
		f.admit(c)
		for _, need := range c.needs {
			f.needs = append(f.needs, familyOf(need))
		}
	}
	for _, f := range declared {
		if err := p.place(f, nil); err != nil {
			return nil, err
		}
	}
	for _, name := range only {
		f, known := p.byName[strings.ToLower(name)]
		if !known {
			return nil, fmt.Errorf("unknown framework %q; this program has %s", name, joinNames(p.families, ", "))
		}
		f.skipped = false
	}
	for _, f := range slices.Backward(p.families) {
		for _, need := range f.needs {
			need.pinned = need.pinned || f.pinned
			need.skipped = need.skipped && f.skipped
		}
	}
	p.declareParams()
	return p, nil
}

func (f *family) admit(c *Component) {
	for _, other := range f.members {
		if other.Component == c {
			return // bundles of components may overlap
		}
		for _, name := range append([]string{c.name}, c.aliases...) {
			if name == other.name || slices.Contains(other.aliases, name) {
				panic(fmt.Sprintf("framework: two components of %s are named %q", f.name, name))
			}
		}
	}
	m := &member{Component: c, family: f}
	for _, param := range slices.Concat(f.params, c.params) {
		if param.Info().Applies == config.AppliesLive {
			m.live = append(m.live, param)
		} else {
			m.reopening = append(m.reopening, param)
		}
	}
	f.members = append(f.members, m)
}

// place appends f after all that it needs. Path holds the frameworks that wait for it.
func (p *plan) place(f *family, path []*family) error {
	if at := slices.Index(path, f); at >= 0 {
		return fmt.Errorf("the frameworks form a cycle: %s", joinNames(append(path[at:], f), " needs "))
	}
	if f.index >= 0 {
		return nil
	}
	if len(f.members) == 0 && !f.optional {
		return fmt.Errorf("%s needs %s, but the program has no component of it", path[len(path)-1].name, f.name)
	}
	for _, need := range f.needs {
		if err := p.place(need, append(path, f)); err != nil {
			return err
		}
	}
	f.index, p.families = len(p.families), append(p.families, f)
	return nil
}

func joinNames(families []*family, separator string) string {
	names := make([]string, len(families))
	for i, f := range families {
		names[i] = f.name
	}
	return strings.Join(names, separator)
}
