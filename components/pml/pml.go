// Package pml is the point-to-point messaging layer. A parallel job consists of processes, called
// ranks, that are numbered from 0. This layer sends a message of any size from one rank to another,
// and matches it to the receive that asks for its source and tag.
//
// Programs use it through package job, which adds groups, typed slices and collectives.
package pml

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Framework selects one Messenger.
var Framework = framework.NewOne[Messenger]("pml", "matches messages to receives").Params(StallWarning).Fixed()

// StallWarning is pml_base_stall_warning.
var StallWarning = config.New("pml_base_stall_warning", time.Minute, "how long a rank waits without traffic before it logs what it waits for; 0 means never").
	Min(0).Level(2).Live()

// A Messenger sends and receives the messages of one rank. Messages from one rank are matched
// in the order in which their sends began. Its methods are safe for concurrent use.
//
// When a rank is lost, every pending and later call fails with a *[PeerError] that names it, except in a [Survivor].
// A call whose context ends while it waits wraps that error in a *[WaitError].
// What a failed receive leaves in its buffer is undefined.
type Messenger interface {
	// Connect joins the job, and blocks until every rank has. It comes before any other call,
	// and works once: after a failure the messenger is of no use. Most links open only on first use.
	Connect(ctx context.Context, job *rte.Roster) error

	// Send blocks until data may be reused. If it returns the context's error, the message will
	// not be received; one that has already been matched, probed or claimed is sent all the same.
	Send(ctx context.Context, to Envelope, data []byte, mode Mode) error
	// Recv blocks until a matching message is in buf. If it returns the context's error, it has
	// taken no message; one that it has already matched is finished instead.
	Recv(ctx context.Context, from Envelope, buf []byte) (Status, error)

	// StartSend begins a Send. Leave data unchanged until the request is done. It blocks, and uses
	// ctx, only while the settings allow no more requests.
	StartSend(ctx context.Context, to Envelope, data []byte, mode Mode) (Request, error)
	// StartRecv begins a Recv in the same way. Leave buf alone until the request is done.
	StartRecv(ctx context.Context, from Envelope, buf []byte) (Request, error)
	// AwaitRequests blocks until a count that rises whenever a request ends differs from seen, and
	// returns it. The count is never 0. It lets a caller wait for whichever of its requests ends first.
	AwaitRequests(ctx context.Context, seen uint64) (uint64, error)

	// Probe describes the message that a Recv would match, and leaves it. With wait it blocks until
	// there is one, and without it reports whether there is.
	Probe(ctx context.Context, from Envelope, wait bool) (Status, bool, error)
	// Claim is Probe that also takes the message, so that no other receive can. Without wait it
	// returns nil if there is none.
	Claim(ctx context.Context, from Envelope, wait bool) (Message, error)

	// Leave cancels the receives that have not matched, and blocks until the peers have all that this
	// rank sent. They need not be leaving too. A rank that ends without it counts as lost.
	// Messages with a tag from 0 up, outside ControlContext, that it has not received give ErrUnreceived.
	Leave(ctx context.Context) error

	// Stats returns the figures so far. It does not block.
	Stats() Stats
	// Pending returns the unfinished calls, and after them the messages that no receive has matched,
	// oldest first. It does not block.
	Pending() []Pending
	// Activity does not block, and unlike Pending costs the same however much is unfinished.
	Activity() Activity
	// WaitPolicy returns how the messenger waits at present. It does not block.
	WaitPolicy() WaitPolicy
}

// A Quitter is a Messenger that can tell the other ranks why this one ends without Leave.
type Quitter interface {
	// GiveUp fails all calls, for a rank that cannot go on because the given one has left. Where that fails
	// the calls of other ranks, their *[PeerError] names the rank that left. It does not block.
	GiveUp(left int)
}

// An Envelope says which messages meet which receives.
type Envelope struct {
	// Context keeps the messages of different groups and libraries apart.
	Context uint64
	// Rank is the destination or the source, in the whole job.
	Rank int
	// Tag fits 32 bits. Those below AnyTag are for libraries.
	Tag int
}

// Wildcards, for receives and probes.
const (
	AnySource = -1
	// AnyTag matches the tags from 0 up.
	AnyTag = -1
	// AnyContext matches every message outside ControlContext, whatever the envelope's other
	// fields say. It is for probes.
	AnyContext uint64 = math.MaxUint64
)

// ControlContext is kept for the messages of a layer that wraps a Messenger.
const ControlContext uint64 = 1

// Mode says when a send is done.
type Mode int

// The modes of a send.
const (
	// Standard is done once the data is on its way: at once if it is small, and else when it is received.
	Standard Mode = iota
	// Synchronous is not done before its receive has matched.
	Synchronous
	// Buffered is done at once. It copies the data if it must, and fails with ErrBufferFull if too
	// many such copies are waiting.
	Buffered
	// Ready says that the receive is already posted. It is sent as Standard is.
	Ready
)

// Status describes a message.
type Status struct {
	// Envelope holds the source, and no wildcard.
	Envelope
	// Size is the number of bytes sent, even if the buffer took fewer.
	Size int
}

// A Request is a send or a receive that has begun. Its methods are safe for concurrent use.
type Request interface {
	// Wait blocks until the request is done, and returns its result, as often as it is called.
	// If ctx ends first, the request goes on. Only a receive has a status.
	Wait(ctx context.Context) (Status, error)
	// Done reports whether Wait would return at once.
	Done() bool
	// Cancel ends a receive that has not matched, with ErrCanceled, and reports whether it did.
	// It does nothing to any other request.
	Cancel() bool
	// Finish is Wait for a caller whose context has ended, and whose receive it was too late to cancel.
	// It blocks until the sender has filled the buffer. A sender that falls silent counts as lost.
	Finish() (Status, error)
	// Free lets a later start reuse a request that is done, which spares it an allocation. It is
	// optional. It must come after every other call on the request has returned.
	Free()
}

// Sent is the request of a send that was done as soon as it began.
var Sent Request = sent{}

type sent struct{}

func (sent) Wait(context.Context) (Status, error) { return Status{}, nil }
func (sent) Done() bool                           { return true }
func (sent) Cancel() bool                         { return false }
func (sent) Finish() (Status, error)              { return Status{}, nil }
func (sent) Free()                                {}

// A Message has been claimed and not yet received. Its methods are safe for concurrent use.
type Message interface {
	Status() Status
	// Recv blocks until the message is in buf. It works once.
	Recv(ctx context.Context, buf []byte) (Status, error)
}

var (
	// ErrTruncated means that a message was longer than its buffer, which holds the start of it.
	ErrTruncated = errors.New("message truncated")
	// ErrCanceled is the result of a receive that Cancel ended.
	ErrCanceled = errors.New("receive canceled")
	// ErrBufferFull means that a buffered send found no room, and sent nothing.
	ErrBufferFull = errors.New("no room for a buffered send")
	// ErrLeft means that this rank, or with a [PeerError] another, has left the job.
	ErrLeft = errors.New("has left the job")
	// ErrUnreceived means that a rank left the job without receiving messages that were sent to it.
	ErrUnreceived = errors.New("messages were never received")
)

// Unreceived tallies the messages that a leaving rank drops. Its zero value is empty.
type Unreceived struct {
	count int
	first Status
}

// Add counts a message, unless it is a library's: the call that left that one behind has failed already.
func (u *Unreceived) Add(message Status) {
	if message.Tag < 0 || message.Context == ControlContext {
		return
	}
	if u.count == 0 {
		u.first = message
	}
	u.count++
}

// Err returns nil if no message was counted, and else an error that wraps [ErrUnreceived].
func (u *Unreceived) Err() error {
	if u.count == 0 {
		return nil
	}
	return fmt.Errorf("%w: %d in all, such as %d bytes with tag %d from rank %d of the job",
		ErrUnreceived, u.count, u.first.Size, u.first.Tag, u.first.Rank)
}

// PeerError says that another rank is gone.
type PeerError struct {
	// Rank is its number in the whole job.
	Rank int
	// Err is ErrLeft, which concerns only the calls that need that rank, or how it was lost.
	Err error
}

// Error names the rank, and says how it went.
func (e *PeerError) Error() string {
	if errors.Is(e.Err, ErrLeft) {
		return fmt.Sprintf("rank %d %v", e.Rank, e.Err)
	}
	return fmt.Sprintf("rank %d was lost: %v", e.Rank, e.Err)
}

// Unwrap returns Err.
func (e *PeerError) Unwrap() error { return e.Err }

// Stats show what a rank has sent, and what it holds.
type Stats struct {
	_ struct{}

	// Paths has an entry for each rank and each transport that reaches it, in an order that never changes.
	Paths []PathStats
	// Unexpected counts the messages that wait for a receive, and UnexpectedBytes their stored data.
	Unexpected, UnexpectedBytes int
	// MostFragments is the most fragments of one message that were ever in flight, and MostPuts the
	// most chunks of one that its sender was asked to write at a time.
	MostFragments, MostPuts int
	// PooledSends, PooledReceives, PooledMessages and PooledPuts count the objects made for each free list.
	PooledSends, PooledReceives, PooledMessages, PooledPuts int
}

// PathStats show what was sent to one rank over one transport.
type PathStats struct {
	_ struct{}

	Rank      int
	Transport string
	// Eager, Rendezvous and SingleCopy count the messages that began on the transport, by protocol.
	Eager, Rendezvous, SingleCopy uint64
	// Fragments counts the later frames of messages.
	Fragments uint64
	// Active counts the frames of active messages, which carry the accesses to arrays that are not mapped.
	Active uint64
	// Bytes counts the data of all of them, and of the replies to active messages.
	Bytes uint64
}
