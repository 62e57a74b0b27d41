// Package onesided lets a rank (a process of a job) read and write arrays of another rank, without
// that rank's program taking part. Every rank allocates the same arrays in the same order, so each array
// lies at the same offset in every rank's heap, which is therefore called symmetric.
//
// Programs allocate and use arrays through package job. The components of [Framework] say how an
// access gets to another rank's heap: sm maps it, and messages works over any transport.
package onesided

import (
	"context"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Framework keeps every Provider. Accesses to a rank go through the one with the highest priority that
// both ranks have, and that reaches it.
var Framework = framework.NewMany[Provider]("onesided", "reach the arrays of other ranks").Fixed()

// A Provider makes the module of one component.
type Provider interface {
	// Name returns the component's name.
	Name() string
	// Open is called in the job's first allocation, before any rank connects. It waits for no other
	// rank. After an error, the next allocation calls it again.
	Open(Setup) (Module, error)
}

// A Setup is what a module is made from.
type Setup struct {
	Roster *rte.Roster
	// Window shows this rank's heap, and Segments describes every rank's.
	Window   memheap.Window
	Segments memheap.SegmentMap
	// Key returns the [memheap.Window.Key] of another rank. It may block to ask that rank, once.
	Key func(ctx context.Context, rank int) (string, error)
}

// A Module reaches the heaps of some ranks. Its methods are safe for concurrent use.
type Module interface {
	// Connect returns the route to another rank's heap, and is not called again once it has. An error
	// that wraps [ErrUnreachable] gives the next component its turn.
	Connect(ctx context.Context, rank int) (Route, error)
	// Fence blocks until the module's puts that have returned are in their heaps. It reports a rank
	// that was lost with puts under way by a *pml.PeerError, after it has waited for the others.
	Fence(ctx context.Context) error
}

// A Route leads to one rank's heap. Exactly one of its fields is set.
type Route struct {
	// Memory is the heap, from [memheap.Window.Attach]. Accesses then make no call on the module.
	Memory   []byte
	Endpoint Endpoint
}

// An Endpoint accesses a heap that this process does not map. Offsets are in bytes, and lie within an array.
//
// Its methods are safe for concurrent use, and keep no slice. A call takes effect after those that
// have returned. Once the rank has left or is lost, they fail with a *pml.PeerError.
type Endpoint interface {
	// Put may return before the data is in the heap.
	Put(offset int, data []byte) error
	// Get blocks until buf is filled.
	Get(offset int, buf []byte) error
	// Atomic has the other rank call op.Apply, and blocks for the result. After the context's error it may still do so.
	Atomic(ctx context.Context, offset int, op Operation) (old uint64, err error)
}
