package framework

import (
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"
)

// A view is a framework's active modules as callers get them, with a count of those callers.
// A runtime keeps a view for as long as the modules stay the same.
type view struct {
	framework *frameworkEntry
	active    []*module
	// modules are those that the view holds open: the active ones, and any that are retained.
	modules     []*module
	byComponent map[*componentEntry]*module
	byName      nameIndex // of the active ones
	value       any       // see definition.pack
	err         error     // why there was no value when it was made
	// untried is the error of using a view with a module that a dry run did not open.
	untried error

	// callers is sharded, so that calls on different cores do not share a cache line.
	callers []counter
	// nested counts the calls that a gate has let through.
	nested counter
	// gate is set while new calls must stay out.
	gate atomic.Pointer[gate]
	// gone is closed once the view has been replaced and has let go of its modules.
	gone chan struct{}
}

type counter struct {
	atomic.Int64
	_ [120]byte
}

func newView(f *frameworkEntry, active, modules []*module) *view {
	shards := min(64, 1<<bits.Len(uint(4*runtime.GOMAXPROCS(0))))
	v := &view{framework: f, active: active, modules: modules, callers: make([]counter, shards), gone: make(chan struct{})}
	if len(active) > 0 || f.many {
		v.value = f.pack(active)
	}
	v.byName = newNameIndex(active)
	for _, m := range active {
		if m.untried != "" {
			v.untried = fmt.Errorf("%s is %w: %s", m.component, ErrUnavailable, m.untried)
		}
	}
	v.byComponent = make(map[*componentEntry]*module, len(modules))
	for _, m := range modules {
		v.byComponent[m.component] = m
	}
	hold(modules)
	return v
}

// moduleOf returns the module of c that the view holds, or nil. The view may be nil too.
func (v *view) moduleOf(c *componentEntry) *module {
	if v == nil {
		return nil
	}
	return v.byComponent[c]
}

// intact reports whether a call on the view can reach no module that is closed or being copied.
func (v *view) intact() bool {
	return !slices.ContainsFunc(v.modules, func(m *module) bool {
		return m.reaches(func(reached *module) bool { return reached.closed.Load() || reached.frozen.Load() })
	})
}

// counter picks a shard by the address of the goroutine's stack, which is free to learn.
func (v *view) counter() *counter {
	var local byte
	stack := uint64(uintptr(unsafe.Pointer(&local))) >> 10
	return &v.callers[int(stack*0x9e3779b97f4a7c15>>58)&(len(v.callers)-1)]
}

func (v *view) leave(c *counter) {
	c.Add(-1)
	if g := v.gate.Load(); g != nil {
		signal(g.activity)
	}
}

func (v *view) calls() int64 { return v.ungatedCalls() + v.nested.Load() }

// ungatedCalls counts those that entered before there was a gate.
func (v *view) ungatedCalls() (n int64) {
	for i := range v.callers {
		n += v.callers[i].Load()
	}
	return n
}
