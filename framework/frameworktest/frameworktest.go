// Package frameworktest helps to test components, and programs that are made of them.
//
//	rt := frameworktest.Open(t, framework.Options{}, map[string]string{"cache": "lru"}, lru, none)
//	frameworktest.Set(t, rt, "cache_lru_size", "1MiB")
//
// Each function ends the test if it fails, so call it from the test's own goroutine.
package frameworktest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// patience bounds each wait, so that a component that hangs fails its own test.
const patience = time.Minute

// Open returns a runtime with just the given settings, which are spelled as in a variable. They
// replace opts.Sources and opts.Standard, so opts can be the program's own and still no file,
// variable or argument counts. Unless opts has a logger, the logs go to the test's output.
//
// Open blocks while the components open, and is safe under t.Parallel. A name that no parameter
// has fails the test. The runtime closes when the test ends, and an error then fails it too.
func Open(t testing.TB, opts framework.Options, settings map[string]string, components ...*framework.Component) *framework.Runtime {
	t.Helper()
	rt, err := open(t, opts, settings, components)
	if err != nil {
		t.Fatalf("opening the runtime: %v", err)
	}
	t.Cleanup(func() {
		if err := closeRuntime(rt); err != nil {
			t.Errorf("closing the runtime: %v", err)
		}
	})
	return rt
}

// Set changes a setting, and blocks until the change applies: the next call of Use gets a module
// that has it. A change that is rejected, or that waits for a restart, fails the test. It is safe
// under t.Parallel.
func Set(t testing.TB, rt *framework.Runtime, name, value string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := rt.Set(ctx, name, value); err != nil {
		t.Fatalf("setting %s: %v", name, err)
	}
	setting, err := rt.Snapshot().Lookup(name)
	if err != nil {
		t.Fatalf("setting %s: %v", name, err)
	}
	if setting.Pending != nil {
		t.Fatalf("setting %s: the change waits for a restart; give the value to Open", name)
	}
}

func open(t testing.TB, opts framework.Options, settings map[string]string, components []*framework.Component) (*framework.Runtime, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	opts.Sources, opts.Standard, opts.Lenient = []config.Source{config.Values(settings)}, config.Standard{}, false
	if opts.Logger == nil {
		opts.Logger = new(zerolog.New(zerolog.ConsoleWriter{Out: t.Output(), NoColor: true}))
	}
	report, err := framework.Load(ctx, opts, components...)
	if err != nil {
		return nil, err
	}
	// A program shares its sources and only warns of an unknown name. In a test it is a slip.
	if report.Unknown > 0 {
		return nil, fmt.Errorf("a setting names no parameter: %v", report.Problems)
	}
	return framework.Open(ctx, opts, components...)
}

func closeRuntime(rt *framework.Runtime) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return rt.Close(ctx)
}
