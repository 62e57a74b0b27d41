// Package btl is the framework of byte transports. A transport carries frames between the ranks of
// a job, reliably, and knows nothing of what they mean.
//
// Programs send messages through package job. This package is for those who write a transport.
package btl

import (
	"context"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Framework keeps every usable Transport. It is retained: one that an edit excludes still receives,
// because the peers may see the edit later.
var Framework = framework.NewMany[Transport]("btl", "carry bytes between ranks").
	Retained().
	Expects("self", "a rank cannot send to itself")

// A Transport connects this rank to some of the others. Opening one contacts nobody.
//
// Each rank calls Listen, Dial and Links once and in that order. They may block, and no rank goes on to
// the next step until all have finished the last. After that, nothing blocks.
//
// A transport belongs to one pml, which serves any number of goroutines and calls it and its links
// from one at a time; so the hot path needs no lock of its own.
type Transport interface {
	// Name returns the component's name.
	Name() string
	// Listen gets ready for the peers, and returns what they need to find this rank. After an
	// error the job goes on without the transport, and Dial and Links are not called.
	Listen(ctx context.Context, job *rte.Roster) (address []byte, err error)
	// Dial reaches out to the peers, whose addresses are by rank, and nil for one that lacks
	// the transport. Links reports its failures.
	Dial(ctx context.Context, addresses [][]byte)
	// Links returns the links to a rank, or why there is none. Both ends must give the same answer.
	Links(rank int) ([]Link, error)

	// Poll hands a few of the frames that have arrived to their links' receivers, and moves those
	// in flight along. It reports whether it did anything.
	Poll() bool
	// Sleep asks for a call of wake, from any goroutine, as soon as a frame arrives, one in flight
	// completes or a link goes down, or at once if Poll has work now. Extra calls of wake are harmless.
	// The request stands until wake is called, even if Poll is called meanwhile.
	Sleep(wake func())
}

// Header is the part of a frame that says what its payload is. Only the pml reads it.
type Header struct{ A, B, C, D uint64 }

// A Link carries frames to and from one rank, in order. Its methods do not block, and need not be
// safe for concurrent use.
type Link interface {
	// Traits describes the link. They never change.
	Traits() Traits
	// Attach says who gets the link's frames. It is called once, before the first Poll.
	Attach(Receiver)
	// Send takes a frame, or reports false if there is no room for it now or the link is down.
	// Either way it keeps no hold on payload, whose size is within one of the traits' two limits.
	Send(header Header, payload []byte) bool
	// InFlight returns how many of the frames that Send took still occupy the link's own buffers.
	// They leave in order.
	InFlight() int
}

// Traits are what routing and the choice of a protocol go by.
type Traits struct {
	// Exclusivity ranks the links to one peer: only those with the highest are used.
	Exclusivity int
	// Latency ranks those again: the lowest carry the first frame of each message.
	Latency int
	// Bandwidth weighs a link's share of a large message.
	Bandwidth int
	// EagerLimit is the largest payload of a message's first frame, and MaxSendSize that of a later one.
	EagerLimit, MaxSendSize int
}

// A Receiver gets the frames of one link. Its methods are called only inside the transport's Poll,
// do not block, and may call Send on any link.
type Receiver interface {
	// Place returns where the payload of a frame belongs, if that is known, and else nil. A transport
	// that would have to buffer the payload can read it into that place, and then deliver it from there.
	// It may keep the slice, across calls of Poll, until it delivers the frame or the link goes down.
	Place(header Header, size int) []byte
	// Deliver takes a whole frame. The payload is valid only during the call.
	Deliver(header Header, payload []byte)
	// Down says that the link has ended. It is called once, after the last frame has been delivered.
	Down(cause error)
}

// Memory is a Link that can also copy from and to the peer's memory directly. Its addresses come from
// the peer. After an error, any part of the range may have been copied.
type Memory interface {
	Link
	// Read fills local from the peer's address remote, and returns once it has.
	Read(local []byte, remote uint64) error
	// Write copies local to the peer's address remote, and returns once it has.
	Write(local []byte, remote uint64) error
	// Revoke fails the peer's later copies, and any Read of its that has not finished.
	Revoke()
}
