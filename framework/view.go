package framework

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mca/mca/config"
)

// A view is a framework's active modules as callers get them, with a count of those callers.
// A runtime keeps a view for as long as the modules stay the same.
type view struct {
	family *family
	active []*module
	// modules are those that the view holds open: the active ones, and any that are retained.
	modules []*module
	value   any   // see definition.pack
	err     error // why there is no value

	// callers is sharded, so that calls on different cores do not share a cache line.
	callers []counter
	// gate is set while new calls must stay out.
	gate atomic.Pointer[gate]
	// gone is closed once the view has been replaced and has let go of its modules.
	gone chan struct{}
}

type counter struct {
	atomic.Int64
	_ [120]byte
}

// A gate keeps callers out of some views until it is lifted.
type gate struct {
	lifted chan struct{}
	// left gets a signal when a caller leaves.
	left chan struct{}

	mu     sync.Mutex
	sealed bool // the views were found idle, and not even a nested call may enter
}

func newGate() *gate { return &gate{lifted: make(chan struct{}), left: make(chan struct{}, 1)} }

func newView(f *family, active, modules []*module) *view {
	shards := min(64, 1<<bits.Len(uint(4*runtime.GOMAXPROCS(0))))
	v := &view{family: f, active: active, modules: modules, callers: make([]counter, shards), gone: make(chan struct{})}
	if len(active) > 0 || f.many {
		v.value = f.pack(active)
	}
	hold(modules)
	return v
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
		select {
		case g.left <- struct{}{}:
		default:
		}
	}
}

func (v *view) calls() (n int64) {
	for i := range v.callers {
		n += v.callers[i].Load()
	}
	return n
}

func use[T any](rt *Runtime, d *definition, fn func(T) error) error {
	v, c, err := rt.enter(d)
	if err != nil {
		return err
	}
	defer v.leave(c)
	if v.err != nil {
		return v.err
	}
	value, _ := v.value.(T)
	return fn(value)
}

// ErrClosed is returned by Use, and by calls that change settings, once Close has begun.
var ErrClosed = config.ErrClosed

// enter counts a call into the framework's current view.
func (rt *Runtime) enter(d *definition) (*view, *counter, error) {
	index, ok := rt.opened[d]
	if !ok {
		return nil, nil, fmt.Errorf("%s is %w: the runtime was opened without it", d.name, ErrUnavailable)
	}
	for {
		st := rt.state.Load()
		if st.closed {
			return nil, nil, ErrClosed
		}
		v := st.selections[index].view
		c := v.counter()
		// Counting before looking means that whoever sets a gate either sees the call or is seen.
		c.Add(1)
		g := v.gate.Load()
		if g == nil {
			return v, c, nil
		}
		v.leave(c)
		if admitted, err := rt.waitAt(g, v, c); admitted || err != nil {
			return v, c, err
		}
	}
}

// nestedPatience is how long a call inside another waits at a gate. The outer call may be the
// one that the gate waits for; if it is not, this is time enough for the rest to leave.
const nestedPatience = 20 * time.Millisecond

var errStillSwapping = errors.New("is still being replaced")

// waitAt waits for the gate to lift, or admits a nested call past it.
func (rt *Runtime) waitAt(g *gate, v *view, c *counter) (admitted bool, err error) {
	select {
	case <-g.lifted:
		return false, nil
	default:
	}
	var nested <-chan time.Time
	if usesOnStack() > 1 {
		nested = time.After(nestedPatience)
	}
	// Draining, closing, opening and opening again are each bounded, unless a component hangs.
	limit := time.After(rt.drainTimeout + 3*rt.timeout)
	for {
		select {
		case <-g.lifted:
			return false, nil
		case <-limit:
			return false, fmt.Errorf("%s %w", v.family.name, errStillSwapping)
		case <-nested:
			if g.admit(c) {
				return true, nil
			}
		}
	}
}

func (g *gate) admit(c *counter) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.sealed {
		c.Add(1)
	}
	return !g.sealed
}

// seal closes the gate for good if no call is left in views, and else returns a busy one.
func (g *gate) seal(views []*view) (busy *view) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, v := range views {
		if v.calls() > 0 {
			return v
		}
	}
	g.sealed = true
	return nil
}

var useFrame = reflect.TypeFor[view]().PkgPath() + ".use["

// usesOnStack counts the calls of Use that the goroutine is inside. Go has no cheap goroutine
// identity to record on entry, so the rare paths that must know look at the stack instead.
func usesOnStack() (n int) {
	callers := make([]uintptr, 64)
	depth := runtime.Callers(0, callers)
	for depth == len(callers) {
		callers = make([]uintptr, 4*len(callers))
		depth = runtime.Callers(0, callers)
	}
	frames := runtime.CallersFrames(callers[:depth])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, useFrame) {
			n++
		}
	}
	return n
}
