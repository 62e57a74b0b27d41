// Package framework chooses among a program's interchangeable components by its settings,
// and swaps them while it runs.
//
// A framework is an interface with a name. A component is one way to open a value of that
// interface, and the opened value is a module. Declarations hold no state:
//
//	var (
//		caches = framework.NewOne[Cache]("cache", "keeps recent results")
//		lru    = caches.Component("lru", 50, openLRU).Params(size)
//	)
//
// A [Runtime] holds the modules and the settings:
//
//	rt, err := framework.Open(ctx, framework.Options{Watch: true}, lru, none)
//	...
//	defer rt.Close(ctx)
//	err = caches.Use(rt, func(c Cache) error { ... })
//
// A reload validates the settings, lets modules veto them, opens the replacements in the
// order of their needs, publishes them at once, and closes each old module after its last
// caller. If a step before publishing fails, everything stays as it was.
//
// Unless a comment says otherwise, a call does not block, is safe for concurrent use, and has
// changed nothing if it fails.
package framework
