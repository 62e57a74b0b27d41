// Package config gives a program typed settings from files, variables and flags, reloads
// them all or nothing, and can say of every value where it came from.
//
// Declare parameters with [New], open a [Store] over them, and read them from a [Snapshot]:
//
//	var size = config.New("cache_size", 64*config.MiB, "bytes to keep").Min(config.KiB)
//
//	store, err := config.Open(ctx, config.Options{Params: []config.Descriptor{size}, Watch: true})
//	...
//	defer store.Close()
//	size.Get(store.Snapshot())
//
// A declaration holds no value, so any number of stores can share it. A wrong declaration
// panics. A wrong setting is an [Error] that names it, its place and what would be accepted.
//
// Unless a comment says otherwise, a call does not block, is safe for concurrent use, and has
// changed nothing if it fails.
package config
