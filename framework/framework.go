package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// ErrUnavailable is wrapped by an open function to say that its component cannot run here, so
// that the next one is tried. Using an optional framework that has no module gives it too.
var ErrUnavailable = errors.New("unavailable")

// Framework is a *[One] or a *[Many] of any interface.
type Framework interface {
	// Name returns the framework's name.
	Name() string

	defined() *definition
}

// definition is the part of a framework that does not depend on its interface.
type definition struct {
	name, help                               string
	place                                    string // of the declaration in the source code
	many, optional, fixed, retained, ordered bool
	params                                   []config.Descriptor
	checks                                   []config.Check
	variables, synonyms                      []string
	expected                                 []expectation
	// pack turns the active modules into what Use hands out: a T or a []T.
	pack func([]*module) any
}

type expectation struct{ component, consequence string }

// Name returns the framework's name.
func (d *definition) Name() string { return d.name }

func (d *definition) defined() *definition { return d }

func requireName(kind, name string) {
	if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		panic(fmt.Sprintf("framework: the %s name %q is not made of lower-case letters, digits and underscores", kind, name))
	}
}

func newComponent[T any](d *definition, name string, priority int, open func(context.Context, *Host) (T, error)) *Component {
	requireName("component", name)
	if open == nil {
		panic(fmt.Sprintf("framework: %s/%s has no open function", d.name, name))
	}
	erased := func(ctx context.Context, h *Host) (any, error) { return open(ctx, h) }
	c := &Component{framework: d, traits: traits{place: param.CallerPlace(1), name: name, defaultPriority: priority, open: erased}}
	c.identity = c
	return c
}

// One is a framework with one winner: the usable component of the highest priority.
//
// The methods that return a *One complete the declaration in place and return it for chaining.
// A runtime takes the declaration as it is when the runtime opens. All other methods are safe for concurrent use.
type One[T any] struct{ definition }

// NewOne declares a one-winner framework whose modules are of type T. Users choose its
// component with the setting that has its name.
func NewOne[T any](name, help string) *One[T] {
	requireName("framework", name)
	return &One[T]{definition{name: name, help: help, place: param.CallerPlace(0), pack: func(active []*module) any { return active[0].value }}}
}

// Optional lets a runtime open although no component is usable. Using the framework is then an error.
func (f *One[T]) Optional() *One[T] {
	f.optional = true
	return f
}

// Fixed keeps the first module, and those that it needs, for the life of a runtime. An edit that
// would replace one shows as pending restart. Live parameters still apply.
func (f *One[T]) Fixed() *One[T] {
	f.fixed = true
	return f
}

// Params adds parameters that all the framework's components read.
func (f *One[T]) Params(params ...config.Descriptor) *One[T] {
	f.params = append(f.params, params...)
	return f
}

// Checks adds rules across the framework's parameters.
func (f *One[T]) Checks(checks ...config.Check) *One[T] {
	f.checks = append(f.checks, checks...)
	return f
}

// FromEnv names foreign variables that choose the component when no source does.
func (f *One[T]) FromEnv(variables ...string) *One[T] {
	f.variables = append(f.variables, variables...)
	return f
}

// Synonym adds other names for the setting that chooses the component, so that a program can keep an older key.
func (f *One[T]) Synonym(names ...string) *One[T] {
	f.synonyms = append(f.synonyms, names...)
	return f
}

// Component declares a component with its default priority. The context that open gets is for
// opening only, and open should return when it ends.
func (f *One[T]) Component(name string, priority int, open func(context.Context, *Host) (T, error)) *Component {
	return newComponent(&f.definition, name, priority, open)
}

// Use calls fn with the current module, which stays open until fn returns, and returns fn's
// error. Do not keep the module beyond that. Calls may nest, allocate nothing and do not wait
// for each other. They block only while an exclusive or stateful component is replaced.
func (f *One[T]) Use(rt *Runtime, fn func(T) error) error {
	return use(rt, rt.callOf(&f.definition, ""), fn)
}

// From returns the module to a component that declared [Component.Needs], and panics for any
// other. The module stays open for as long as the caller's does. The error wraps
// [ErrUnavailable] if the framework is optional and has no module.
func (f *One[T]) From(h *Host) (T, error) { return from[T](h, &f.definition) }

// Ref returns a way to the framework's current module, to a component that declared [Component.Uses],
// and panics for any other.
func (f *One[T]) Ref(h *Host) Ref[T] { return newRef[T](h, &f.definition, "") }

// Previous returns, inside an open function, the module that is being replaced, if there is one.
// It blocks until the last call on that module has ended, and holds new calls back until the reload
// is over, so that no write falls behind a copy. Leave the module usable: it goes on serving if
// the reload fails. One that is exclusive, needs an exclusive one or has failed has run its closing steps
// by then, and is offered only if it is stateful. A module that calls Previous counts as stateful.
func (f *One[T]) Previous(h *Host) (T, bool) { return previous[T](h, &f.definition) }

// Many is a framework that keeps every usable component, by falling priority.
// Its methods are those of [One], over a slice of modules that callers must not change.
type Many[T any] struct{ definition }

// NewMany declares a many-winner framework whose modules are of type T.
func NewMany[T any](name, help string) *Many[T] {
	requireName("framework", name)
	pack := func(active []*module) any {
		values := make([]T, len(active))
		for i, m := range active {
			values[i], _ = m.value.(T) // a nil interface stays nil
		}
		return values
	}
	return &Many[T]{definition{name: name, help: help, place: param.CallerPlace(0), many: true, pack: pack}}
}

// Optional is as [One.Optional].
func (f *Many[T]) Optional() *Many[T] {
	f.optional = true
	return f
}

// Fixed is as [One.Fixed].
func (f *Many[T]) Fixed() *Many[T] {
	f.fixed = true
	return f
}

// Retained keeps every module that opened at the start for the life of a runtime. A deselected
// one only leaves the active set, and can return. Dependents stay open and follow the set through
// [Many.OnActive]. An edit that would open or reopen a module shows as pending restart.
func (f *Many[T]) Retained() *Many[T] {
	f.retained = true
	return f
}

// Params is as [One.Params].
func (f *Many[T]) Params(params ...config.Descriptor) *Many[T] {
	f.params = append(f.params, params...)
	return f
}

// Checks is as [One.Checks].
func (f *Many[T]) Checks(checks ...config.Check) *Many[T] {
	f.checks = append(f.checks, checks...)
	return f
}

// FromEnv is as [One.FromEnv].
func (f *Many[T]) FromEnv(variables ...string) *Many[T] {
	f.variables = append(f.variables, variables...)
	return f
}

// Synonym is as [One.Synonym].
func (f *Many[T]) Synonym(names ...string) *Many[T] {
	f.synonyms = append(f.synonyms, names...)
	return f
}

// Ordered makes the framework a chain, such as one of filters. The modules are in the order of the include
// list or, without one, of their priorities. The list [] selects none, and Use then gets an empty slice.
// While one of them has failed or waits for a retry, Use gives the cause, so that its work is not skipped.
func (f *Many[T]) Ordered() *Many[T] {
	f.ordered = true
	return f
}

// Expects warns of a list that leaves the component out, saying what follows from that.
func (f *Many[T]) Expects(component, consequence string) *Many[T] {
	f.expected = append(f.expected, expectation{component, consequence})
	return f
}

// Component is as [One.Component].
func (f *Many[T]) Component(name string, priority int, open func(context.Context, *Host) (T, error)) *Component {
	return newComponent(&f.definition, name, priority, open)
}

// Use is as [One.Use], with the active modules.
func (f *Many[T]) Use(rt *Runtime, fn func([]T) error) error {
	return use(rt, rt.callOf(&f.definition, ""), fn)
}

// UseNamed is Use for the one module that a list would name so, such as "file" or "file/audit". If it is
// not active, the error wraps [ErrUnavailable] and says why.
func (f *Many[T]) UseNamed(rt *Runtime, name string, fn func(T) error) error {
	return use(rt, rt.callOf(&f.definition, cmp.Or(name, "/")), fn)
}

// Ref is as [One.Ref], for all the active modules.
func (f *Many[T]) Ref(h *Host) Ref[[]T] { return newRef[[]T](h, &f.definition, "") }

// RefNamed is as [One.Ref], for the module that [Many.UseNamed] would give.
func (f *Many[T]) RefNamed(h *Host, name string) Ref[T] {
	return newRef[T](h, &f.definition, cmp.Or(name, "/"))
}

// From is as [One.From], with the modules that were active when the caller opened.
func (f *Many[T]) From(h *Host) ([]T, error) { return from[[]T](h, &f.definition) }

// Previous is as [One.Previous], with the earlier module of the same component.
func (f *Many[T]) Previous(h *Host) (T, bool) { return previous[T](h, &f.definition) }

// OnActive lets a module that needs a retained framework follow its active set. Before the set
// changes, veto can reject the reload. After it has changed, changed is told. Either may be nil.
// They run during the reload, as those of [Host.OnVeto] and [Host.OnChange] do.
func (f *Many[T]) OnActive(h *Host, veto func(next []T) error, changed func(now []T)) {
	needed := h.module.needed(&f.definition).framework
	h.register(func(hooks *hooks) {
		if veto != nil {
			hooks.setVetoes = append(hooks.setVetoes, setHook{needed, func(set any) error { return veto(set.([]T)) }})
		}
		if changed != nil {
			hooks.setChanges = append(hooks.setChanges, setHook{needed, func(set any) error { changed(set.([]T)); return nil }})
		}
	})
}

func from[T any](h *Host, d *definition) (T, error) {
	v := h.module.needed(d)
	value, _ := v.value.(T)
	return value, v.err
}

func previous[T any](h *Host, d *definition) (value T, ok bool) {
	if h.rt.registry.byDefinition[d] != h.module.component.framework {
		return value, false
	}
	h.module.askedForPrevious.Store(true)
	if old := h.previous.Load(); old != nil {
		value, ok = old.take().(T)
	}
	return value, ok
}
