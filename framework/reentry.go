package framework

import (
	"errors"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// The program's code can call back into the runtime that is waiting for it, with no context
// to give that away. These checks turn such a deadlock into an error. They read the stack,
// which is slow, so a call of Use makes them only when it has to wait anyway.

var (
	errNestedChange = errors.New("the settings and the open frameworks cannot be changed from inside a reload")
	errNestedClose  = errors.New("closing has begun, but cannot be waited for from inside a reload, a subscriber or a closing step")
)

// goroutines is a set that a goroutine joins for a while, perhaps several times over.
type goroutines struct{ members sync.Map }

func (g *goroutines) join() (leave func()) {
	id := goroutineID()
	_, already := g.members.LoadOrStore(id, nil)
	if already {
		return func() {}
	}
	return func() { g.members.Delete(id) }
}

func (g *goroutines) includesCaller() bool {
	_, found := g.members.Load(goroutineID())
	return found
}

// goroutineID returns the N of a stack trace's heading, "goroutine N [running]:".
func goroutineID() string {
	heading := make([]byte, 32)
	return strings.Fields(string(heading[:runtime.Stack(heading, false)]))[1]
}

var useFrame = reflect.TypeFor[view]().PkgPath() + ".use["

// usesOnStack counts the calls of Use, of any framework, that the goroutine is inside.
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
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, useFrame) {
			n++
		}
	}
	return n
}
