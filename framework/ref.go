package framework

import (
	"fmt"
	"slices"
	"strings"
)

// Ref reaches the current module of a framework from a module that declared [Component.Uses]. Unlike
// what From returns, it stays good when that framework's module is swapped. It is safe for concurrent use.
type Ref[T any] struct {
	user      *module
	framework *frameworkEntry
	name      string // of one module among many, or ""
}

func newRef[T any](h *Host, d *definition, name string) Ref[T] {
	f := h.rt.registry.byDefinition[d]
	if !slices.Contains(h.module.component.requires(), f) {
		panic(fmt.Sprintf("framework: %s takes a Ref of %s without declaring Uses", h.module.component, d.name))
	}
	return Ref[T]{h.module, f, name}
}

// Use is as [One.Use]. It also works while the runtime closes, until the framework's own turn comes, so
// closing steps and goroutines can finish their work.
func (r Ref[T]) Use(fn func(T) error) error {
	if opening := r.user.opening.Load(); opening != nil {
		return useWhileOpening(r, opening, fn)
	}
	return use(r.user.host.rt, call{framework: r.framework, name: r.name, fromModule: true}, fn)
}

// An opening is the time from a module's open function until it is published, or closed.
type opening struct {
	next  *state // only the reconciling goroutine may look at it
	ended chan struct{}
}

func (m *module) endOpening() {
	o := m.opening.Swap(nil)
	if o != nil {
		close(o.ended)
	}
}

// useWhileOpening gives the open function the modules that are about to be published. Any other
// goroutine gets the published ones, and waits for them if there are none yet.
func useWhileOpening[T any](r Ref[T], o *opening, fn func(T) error) error {
	rt := r.user.host.rt
	c := call{framework: r.framework, name: r.name, fromModule: true}
	if rt.reconciling.includesCaller() {
		c.in = o.next
	} else if !rt.state.Load().has(r.framework) {
		<-o.ended
	}
	return use(rt, c, fn)
}

// named returns the active module that a list would name so, or nil.
func (v *view) named(name string) *module {
	if m := v.byName.find(name); m != nil {
		return m
	}
	return v.byName.find(v.framework.listName(name))
}

// listName returns a name such as file/audit in lower case, and with no alias in it.
func (f *frameworkEntry) listName(name string) string {
	name = strings.ToLower(name)
	component, _, _ := strings.Cut(name, "/")
	for _, c := range f.components {
		if slices.Contains(c.aliases, component) || slices.Contains(c.oldNames, component) {
			return c.name + name[len(component):]
		}
	}
	return name
}

// whyNotNamed is the error for a name that no active module has.
func (r *registry) whyNotNamed(st *state, f *frameworkEntry, name string) error {
	selected, wanted := st.selections[f.index], f.listName(name)
	var names []string
	for _, c := range selected.entries {
		if c.listName != wanted {
			names = append(names, c.listName)
			continue
		}
		status := r.status(c, selected, st.snapshot)
		return unavailable(fmt.Sprintf("%s is unavailable: %s: %s", c, status.State, status.Reason), selected.refusals[c].cause)
	}
	const most = 20
	return unavailable(fmt.Sprintf("%s has no module %.100q; it has %s", f.name, name, strings.Join(names[:min(len(names), most)], ", ")))
}
