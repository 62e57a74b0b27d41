package frameworktest

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"testing"

	"go.uber.org/goleak"

	"github.com/mca/mca/framework"
)

// Conform checks that a component opens, closes, opens again in a new runtime, and each time
// leaves no goroutine and, except on Windows, no descriptor behind. Settings are as for [Open];
// Conform adds the one that selects the component. Others are the components that it needs.
// Unless use is nil, it is called with each runtime, to put the module to work before it closes.
// A component that declines fails the check. Conform blocks until all is closed.
//
// Goroutines and descriptors belong to the whole process, so Conform refuses to run in a test that
// is parallel or has a parallel parent. Other tests may be parallel: they wait meanwhile. Start
// beforehand whatever is meant to last as long as the process.
func Conform(t testing.TB, settings map[string]string, use func(*framework.Runtime) error, component *framework.Component, others ...*framework.Component) {
	t.Helper()
	if !forbidParallel(t) {
		t.Fatalf("%s: Conform counts the whole process's goroutines and descriptors, so it cannot run under t.Parallel", component)
	}
	// A finalizer would close a forgotten file, and so hide it.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	goroutines := goleak.IgnoreCurrent()
	held, err := openDescriptors()
	if err != nil {
		t.Fatalf("listing the descriptors: %v", err)
	}
	for _, round := range []string{"when first opened", "when opened again"} {
		err := live(t, settings, use, component, others)
		// Find gives goroutines a moment to end, and with them their descriptors.
		if err := errors.Join(err, goleak.Find(goroutines), held.findNew()); err != nil {
			t.Fatalf("%s, %s: %v", component, round, err)
		}
	}
}

// forbidParallel reports whether the test runs alone, and keeps it so. Only Setenv can tell.
func forbidParallel(t testing.TB) (alone bool) {
	defer func() { alone = recover() == nil }()
	t.Setenv("FRAMEWORKTEST_CONFORM", "1")
	return true
}

// live takes the component through one life: open, use and close.
func live(t testing.TB, settings map[string]string, use func(*framework.Runtime) error, component *framework.Component, others []*framework.Component) (err error) {
	info := component.Info()
	selecting := map[string]string{info.Framework: info.Component}
	maps.Copy(selecting, settings)
	rt, err := open(t, framework.Options{Only: []string{info.Framework}}, selecting, append([]*framework.Component{component}, others...))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeRuntime(rt)) }()
	for _, status := range rt.Components() {
		if status.Framework == info.Framework && status.Component == info.Component && status.State != framework.Selected {
			return fmt.Errorf("it is %s: %s", status.State, status.Reason)
		}
	}
	if use == nil {
		return nil
	}
	return use(rt)
}
