// Package framework lets users choose among implementations of an interface in their settings, and
// swaps one for another while the program runs.
//
// A framework is a Go type with a name. A component is one way to open a value of that type, and the
// opened value is a module. This declares a framework and one of its components:
//
//	var (
//		caches = framework.NewOne[Cache]("cache", "keeps recent results")
//		lru    = caches.Component("lru", 50, openLRU).Params(size)
//	)
//
// Declarations hold no state. A [Runtime] holds the settings, and the modules that they select:
//
//	rt, err := framework.Open(ctx, framework.Options{Watch: true}, lru, none)
//	...
//	defer rt.Close(ctx)
//	err = caches.Use(rt, func(c Cache) error { ... })
//
// When a user saves cache = "none", the runtime checks the new settings, opens the replacement, moves
// new calls to it, and closes the old module after its last caller. If the settings are wrong or the
// replacement does not open, the old settings and modules go on serving.
//
// # Where to look
//
//   - [One] has one module at a time, and [Many] has every usable one. [Many.Ordered] makes a chain.
//   - [Host] gives an open function its settings, logger, goroutines and closing steps.
//   - [Component.Needs] and [Component.Uses] let a module call another framework's.
//   - [Component.Stateful] and [Component.Exclusive] are for modules that hold data, a port or a lock.
//   - [Component.Named] lets users run several instances of a component.
//   - [Component.Retry] brings back a module that has failed, and [Runtime.Health] tells of the outage.
//   - Package frameworktest opens components for tests.
//
// The guides are docs/components.md and docs/daemons.md in the repository.
//
// Unless a comment says otherwise, a call does not block, is safe for concurrent use, and has
// changed nothing if it fails.
package framework
