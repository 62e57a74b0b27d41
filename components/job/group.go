package job

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mca/mca/components/pml"
)

// A Group is some of a job's ranks, numbered from 0, whose messages never meet those of another
// group. Every rank in its calls and statuses is a rank of the group.
//
// Its methods are safe for concurrent use, but a group runs one collective at a time. Messages from
// one rank are matched in the order in which their sends began. Once a rank of the job is lost,
// every pending and later call fails with a *[PeerError].
type Group struct {
	messenger pml.Messenger
	context   uint64
	rank      int
	// members has the job's rank for each of the group's, and ranks is its inverse.
	members, ranks []int

	collectives collectiveState
}

// newGroup takes ranks of the whole job.
func newGroup(messenger pml.Messenger, context uint64, members []int, me int) *Group {
	g := &Group{messenger: messenger, context: context, members: members}
	for rank, member := range members {
		for len(g.ranks) <= member {
			g.ranks = append(g.ranks, AnySource)
		}
		g.ranks[member] = rank
	}
	g.rank = g.ranks[me]
	return g
}

// Wildcards, for receives and probes.
const (
	AnySource = pml.AnySource
	AnyTag    = pml.AnyTag
)

// MaxTag is the highest tag of a message. The lowest is 0.
const MaxTag = math.MaxInt32

// Mode says when a send is done.
type Mode = pml.Mode

// The modes of a send.
const (
	// Standard is done once the data is on its way: at once if it is small, and else when it is received.
	Standard = pml.Standard
	// Synchronous is not done before its receive has matched.
	Synchronous = pml.Synchronous
	// Buffered is done at once. It copies the data if it must, or fails with [ErrBufferFull].
	Buffered = pml.Buffered
	// Ready says that the receive is already posted. It is sent as Standard is.
	Ready = pml.Ready
)

var (
	// ErrTruncated means that a message was longer than its buffer, which holds the start of it.
	ErrTruncated = pml.ErrTruncated
	// ErrCanceled is the result of a receive that [Request.Cancel] ended.
	ErrCanceled = pml.ErrCanceled
	// ErrBufferFull means that a buffered send found no room, and sent nothing.
	ErrBufferFull = pml.ErrBufferFull
	// ErrLeft means that this rank, or with a [PeerError] another, has left the job.
	ErrLeft = pml.ErrLeft
	// ErrUnreceived means that a rank left the job without receiving messages that were sent to it.
	ErrUnreceived = pml.ErrUnreceived
	// ErrOnlySent means that [Group.SendRecv] sent its message, and received none.
	ErrOnlySent = errors.New("sent, but nothing received")
	// ErrOnlyReceived means that [Group.SendRecv] received a message, and did not send its own.
	ErrOnlyReceived = errors.New("received, but nothing sent")
)

// PeerError says that another rank has left or is lost. It gives the rank's number in the whole job.
type PeerError = pml.PeerError

// Status describes a message.
type Status struct {
	_ struct{}

	// Source is the rank that sent it.
	Source int
	Tag    int
	// Size is the number of bytes sent, even if the buffer took fewer.
	Size int
}

// Rank returns this rank's number in the group. It does not block.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks in the group. It does not block.
func (g *Group) Size() int { return len(g.members) }

// Send sends data to a rank in the [Standard] mode, and blocks until data may be reused.
// If it returns the context's error, the message will not be received. One that the other rank has
// already matched, probed or claimed is sent all the same, and the result is nil.
func (g *Group) Send(ctx context.Context, to, tag int, data []byte) error {
	if !g.canSend(to, tag) {
		return g.badAddress(to, tag)
	}
	return g.messenger.Send(ctx, g.envelope(to, tag), data, Standard)
}

// SendMode is [Group.Send] in any mode.
func (g *Group) SendMode(ctx context.Context, to, tag int, data []byte, mode Mode) error {
	if !g.canSend(to, tag) {
		return g.badAddress(to, tag)
	}
	return g.messenger.Send(ctx, g.envelope(to, tag), data, mode)
}

// Recv blocks until a message from that rank with that tag is in buf, which may be longer than it.
// If it returns the context's error, it has taken no message. The status is valid with a nil error
// and with [ErrTruncated].
func (g *Group) Recv(ctx context.Context, from, tag int, buf []byte) (Status, error) {
	if !g.canReceive(from, tag) {
		return Status{}, g.badAddress(from, tag)
	}
	status, err := g.messenger.Recv(ctx, g.envelope(from, tag), buf)
	return g.status(status), err
}

// SendRecv does a [Group.Send] and a [Group.Recv] at once, so that ranks that all send to each other
// do not deadlock. It blocks until both are done. The two buffers must not overlap, and neither is in
// use after an error.
//
// If it returns the context's error, it has taken no message, and the error also wraps [ErrOnlySent]
// if the send was done. If a message had come before the send failed or the context ended, the error is
// [ErrOnlyReceived] instead, and buf and the status hold that message.
func (g *Group) SendRecv(ctx context.Context, to, sendTag int, data []byte, from, recvTag int, buf []byte) (Status, error) {
	switch {
	case !g.canSend(to, sendTag):
		return Status{}, g.badAddress(to, sendTag)
	case !g.canReceive(from, recvTag):
		return Status{}, g.badAddress(from, recvTag)
	case overlap(data, buf):
		return Status{}, errOverlap
	}
	result := g.exchange(ctx, g.envelope(to, sendTag), data, g.envelope(from, recvTag), buf)
	return g.status(result.status), result.explain(ctx)
}

// An exchangeResult says how each half of an exchange ended.
type exchangeResult struct {
	status           pml.Status
	sendErr, recvErr error
}

// exchange makes the send the blocking half, because only a blocking send can be called off.
func (g *Group) exchange(ctx context.Context, to pml.Envelope, data []byte, from pml.Envelope, buf []byte) exchangeResult {
	receive, err := g.messenger.StartRecv(ctx, from, buf)
	if err != nil {
		return exchangeResult{sendErr: err, recvErr: err}
	}
	r := exchangeResult{sendErr: g.messenger.Send(ctx, to, data, Standard)}
	r.recvErr = r.sendErr
	if r.sendErr == nil {
		r.status, r.recvErr = receive.Wait(ctx)
	}
	if r.recvErr != nil && !receive.Cancel() {
		r.status, r.recvErr = receive.Wait(pml.Finishing)
	}
	return r
}

// explain returns an error that tells which of the two messages passed.
func (r exchangeResult) explain(ctx context.Context) error {
	received := r.recvErr == nil || errors.Is(r.recvErr, ErrTruncated)
	switch {
	case r.sendErr == nil && received:
		return r.recvErr
	case r.sendErr == nil:
		return fmt.Errorf("%w: %w", ErrOnlySent, r.recvErr)
	case !received:
		return r.sendErr
	case errors.Is(r.sendErr, ctx.Err()):
		// Wrapping the context's error would promise that no message was taken.
		return errors.Join(fmt.Errorf("%w: %s", ErrOnlyReceived, r.sendErr.Error()), r.recvErr)
	}
	return errors.Join(fmt.Errorf("%w: %w", ErrOnlyReceived, r.sendErr), r.recvErr)
}

func (g *Group) canSend(to, tag int) bool {
	return uint(to) < uint(len(g.members)) && uint(tag) <= MaxTag
}

// canReceive relies on both wildcards being -1.
func (g *Group) canReceive(from, tag int) bool {
	return uint(from+1) <= uint(len(g.members)) && uint(tag+1) <= MaxTag+1
}

func (g *Group) badAddress(rank, tag int) error {
	switch {
	case rank < AnySource || rank >= g.Size():
		return g.noSuchRank(rank)
	case tag < AnyTag || tag > MaxTag:
		return fmt.Errorf("there is no tag %d: tags run from 0 to %d", tag, MaxTag)
	}
	return fmt.Errorf("cannot send to rank %d with tag %d: -1 is a wildcard, for receives", rank, tag)
}

func (g *Group) noSuchRank(rank int) error {
	return fmt.Errorf("there is no rank %d in a group of %d", rank, g.Size())
}

func (g *Group) envelope(rank, tag int) pml.Envelope {
	if uint(rank) < uint(len(g.members)) {
		rank = g.members[rank]
	}
	return pml.Envelope{Context: g.context, Rank: rank, Tag: tag}
}

func (g *Group) status(s pml.Status) Status {
	if uint(s.Rank) < uint(len(g.ranks)) {
		s.Rank = g.ranks[s.Rank]
	}
	return Status{Source: s.Rank, Tag: s.Tag, Size: s.Size}
}
