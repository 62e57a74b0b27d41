// Package btl is the byte transfer layer. A parallel job consists of processes, called ranks, that are
// numbered from 0. A transport of this layer carries frames from one rank to another, reliably and in
// order, over a medium such as shared memory or TCP. It knows nothing of what the frames mean.
//
// Programs send messages through package job. This package is for those who write or wrap a transport,
// and package btltest tests the result.
package btl

import (
	"context"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Framework keeps every usable Transport. It is retained: one that an edit excludes still receives,
// because the other ranks may see the edit later.
var Framework = framework.NewMany[Transport]("btl", "carry bytes between ranks").
	Retained().
	Expects("self", "a rank cannot send to itself")

// A Wrapper returns a transport that passes its calls on to inner, for instance to trace or count them.
type Wrapper func(inner Transport) Transport

// Wrappers keeps every Wrapper. None is built in. Each is applied to every transport, and the one
// with the highest priority first.
var Wrappers = framework.NewMany[Wrapper]("btlwrap", "wrap each transport, to trace or to count").Optional().Fixed()

// A Transport makes links from this rank to some of the others. Opening one contacts nobody.
//
// Listen, Dial and Accept may block, and the last two run at the same time as any other call. Poll,
// Sleep and the methods of the links do not block. They are called under one lock, so they need
// none of their own. Every link is closed before its transport's module is.
type Transport interface {
	// Name returns the component's name.
	Name() string
	// Exclusivity ranks the transports that reach a peer: only those with the highest are used.
	Exclusivity() int

	// Listen comes first, and once. It returns the address by which the other ranks reach this one.
	// After an error the job goes on without the transport.
	Listen(ctx context.Context, job *rte.Roster) (address []byte, err error)
	// Reaches says why Dial cannot work, as far as the address tells, or returns nil. It contacts nobody.
	Reaches(rank int, address []byte) error
	// Dial returns one or more new links to a rank, which gets their other ends from Accept.
	// It must not wait for that rank to poll. Two ranks may dial each other at once. A link to this
	// rank itself is its own other end.
	Dial(ctx context.Context, rank int, address []byte) ([]Link, error)
	// Accept returns the next link that a rank of this job has dialed. It fails only when ctx ends.
	Accept(ctx context.Context) (rank int, link Link, err error)

	// Poll hands a few of the frames that have arrived to their links' receivers, and moves those
	// in flight along. It reports whether it did anything.
	Poll() bool
	// Sleep asks for a call of wake, from any goroutine, as soon as one of the attached links gets a
	// frame, completes one in flight or goes down, or at once if Poll has work. Extra calls of wake are
	// harmless. The request stands until wake is called, even if Poll is called meanwhile.
	Sleep(wake func())
}

// HeaderSize is the length of every frame's header.
const HeaderSize = 32

// A Header says what a frame's payload is. A transport carries it and does not read it.
type Header [HeaderSize]byte

// A Link carries frames to and from one rank, in order.
type Link interface {
	// Traits describes the link. They never change.
	Traits() Traits
	// Memory returns nil, unless the link can copy from and to the peer's memory directly.
	Memory() Memory
	// Attach says who gets the link's frames, which wait until then. It is called once, before Send
	// and never inside Poll.
	Attach(Receiver)
	// Send takes a frame, or reports false if the link is down or the frames in flight leave no room.
	// It keeps neither argument. The payload's size is within one of the traits' two limits.
	Send(header *Header, payload []byte) bool
	// InFlight returns how many of the frames that Send took still occupy the link's own buffers.
	// They leave in order.
	InFlight() int
	// Close is the last call on a link, attached or not, and is never made inside Poll. The other end
	// still gets the frames that Send took, and then goes down. This end's receiver hears no more.
	Close()
}

// A Batcher is a [Link] that can send several small frames for the price of one, such as a system call.
type Batcher interface {
	// BeginBatch lets Send hold frames back. EndBatch follows before any Poll.
	BeginBatch()
	// EndBatch sends the frames that are held, or leaves them in flight.
	EndBatch()
}

// A Receiver gets the frames of one link. Its methods are called only inside the transport's Poll,
// do not block, and may call Send on any link. Their arguments are valid only during the call.
type Receiver interface {
	// Place returns where the payload of a frame belongs, if that is known, and else nil. A transport
	// that would have to buffer the payload can read it into that place, and then deliver it from there.
	// It must ask again before each read. Once the answer turns to nil, the payload does not matter.
	Place(header *Header, size int) []byte
	// Deliver takes a whole frame.
	Deliver(header *Header, payload []byte)
	// Down says that the link has ended. It is called once, after the last frame has been delivered.
	Down(cause error)
}

// Memory copies between this process and a peer's. Its addresses come from the peer. After an error,
// any part of the range may have been copied.
type Memory interface {
	// Read fills local from the peer's address remote, and returns once it has.
	Read(local []byte, remote uint64) error
	// Write copies local to the peer's address remote, and returns once it has.
	Write(local []byte, remote uint64) error
	// Revoke fails the peer's later copies, and any Read of its that has not finished. It may wait
	// briefly for a Write that has begun, and reports false if that one may still land.
	Revoke() bool
}
