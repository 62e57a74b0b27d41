package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/internal/raw"
	"github.com/mca/mca/components/pml"
)

// A Group is some of a job's ranks, numbered from 0, whose messages never meet those of another
// group. Every rank in its calls and statuses is a rank of the group.
//
// Its methods are safe for concurrent use, but a group runs one collective at a time. Messages from
// one rank are matched in the order in which their sends began. Once a rank of the job is lost,
// every pending and later call fails with a *[PeerError]. Under rte_base_survive only those that
// involve it do: see [Group.Shrink].
type Group struct{ group *collective.Group }

// Wildcards, for receives and probes.
const (
	AnySource = pml.AnySource
	AnyTag    = pml.AnyTag
)

// NoRank is what [Grid.Shift] gives past an edge. A send to it does nothing. A receive or a probe from it
// succeeds at once, leaves the buffer alone, and has a status with this source, [AnyTag] and the size 0.
const NoRank = math.MinInt32

var fromNoRank = Status{Source: NoRank, Tag: AnyTag}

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

// Bytes returns the memory of values, without a copy, to send from or to receive into.
// Nothing is converted, so the ranks must agree on byte order and on the size of an int.
func Bytes[T Number](values []T) []byte { return raw.Bytes(values) }

// Rank returns this rank's number in the group. It does not block.
func (g *Group) Rank() int { return g.group.Rank() }

// Size returns the number of ranks in the group. It does not block.
func (g *Group) Size() int { return g.group.Size() }

// Send sends data to a rank in the [Standard] mode, and blocks until data may be reused.
// If it returns the context's error, the message will not be received. One that the other rank has
// already matched, probed or claimed is sent all the same, and the result is nil.
func (g *Group) Send(ctx context.Context, to, tag int, data []byte) error {
	return g.SendMode(ctx, to, tag, data, Standard)
}

// SendMode is [Group.Send] in any mode.
func (g *Group) SendMode(ctx context.Context, to, tag int, data []byte, mode Mode) error {
	if g.profiled() {
		defer g.record("Send", len(data), time.Now())
	}
	return g.send(ctx, to, tag, data, mode)
}

// send and recv leave the profile to their callers, so that no time counts twice.
func (g *Group) send(ctx context.Context, to, tag int, data []byte, mode Mode) error {
	if !g.canSend(to, tag) {
		return g.sendNowhere(to, tag)
	}
	return g.group.Messenger.Send(ctx, g.group.Envelope(to, tag), data, mode)
}

// Recv blocks until a message from that rank with that tag is in buf, which may be longer than it.
// If it returns the context's error, it has taken no message. The status is valid with a nil error
// and with [ErrTruncated].
func (g *Group) Recv(ctx context.Context, from, tag int, buf []byte) (received Status, _ error) {
	if g.profiled() {
		defer g.recordReceive("Recv", 0, &received, time.Now())
	}
	return g.recv(ctx, from, tag, buf)
}

func (g *Group) recv(ctx context.Context, from, tag int, buf []byte) (Status, error) {
	if !g.canReceive(from, tag) {
		return g.recvNothing(from, tag)
	}
	status, err := g.group.Messenger.Recv(ctx, g.group.Envelope(from, tag), buf)
	return g.status(status), err
}

// SendRecv does a [Group.Send] and a [Group.Recv] at once, so that ranks that all send to each other
// do not deadlock. It blocks until both are done. The two buffers must not overlap, and neither is in
// use after an error.
//
// If it returns the context's error, it has taken no message, and the error also wraps [ErrOnlySent]
// if the send was done. If a message had come before the send failed or the context ended, the error is
// [ErrOnlyReceived] instead, and buf and the status hold that message.
func (g *Group) SendRecv(ctx context.Context, to, sendTag int, data []byte, from, recvTag int, buf []byte) (received Status, _ error) {
	if g.profiled() {
		defer g.recordReceive("SendRecv", len(data), &received, time.Now())
	}
	switch {
	case !g.canSend(to, sendTag):
		if err := g.sendNowhere(to, sendTag); err != nil {
			return Status{}, err
		}
		return g.recv(ctx, from, recvTag, buf)
	case !g.canReceive(from, recvTag):
		status, err := g.recvNothing(from, recvTag)
		if err != nil {
			return status, err
		}
		return status, g.send(ctx, to, sendTag, data, Standard)
	case raw.Overlap(data, buf):
		return Status{}, raw.ErrOverlap
	}
	status, sendErr, recvErr := g.group.SendRecv(ctx, g.group.Envelope(to, sendTag), data, g.group.Envelope(from, recvTag), buf)
	return g.status(status), sendRecvError(ctx, sendErr, recvErr)
}

// sendRecvError returns an error that tells which of the two messages passed.
func sendRecvError(ctx context.Context, sendErr, recvErr error) error {
	received := recvErr == nil || errors.Is(recvErr, ErrTruncated)
	switch {
	case sendErr == nil && received:
		return recvErr
	case sendErr == nil:
		return fmt.Errorf("%w: %w", ErrOnlySent, recvErr)
	case !received:
		return sendErr
	case errors.Is(sendErr, ctx.Err()):
		// Wrapping the context's error would promise that no message was taken.
		return errors.Join(fmt.Errorf("%w: %s", ErrOnlyReceived, sendErr.Error()), recvErr)
	}
	return errors.Join(fmt.Errorf("%w: %w", ErrOnlyReceived, sendErr), recvErr)
}

func (g *Group) canSend(to, tag int) bool {
	return uint(to) < uint(g.Size()) && uint(tag) <= MaxTag
}

// canReceive relies on both wildcards being -1.
func (g *Group) canReceive(from, tag int) bool {
	return uint(from+1) <= uint(g.Size()) && uint(tag+1) <= MaxTag+1
}

// sendNowhere is the result of a send that canSend has refused.
func (g *Group) sendNowhere(to, tag int) error {
	if to == NoRank && g.canSend(0, tag) {
		return nil
	}
	return g.badAddress(to, tag)
}

// recvNothing is the result of a receive that canReceive has refused.
func (g *Group) recvNothing(from, tag int) (Status, error) {
	if from == NoRank && g.canReceive(0, tag) {
		return fromNoRank, nil
	}
	return Status{}, g.badAddress(from, tag)
}

func (g *Group) badAddress(rank, tag int) error {
	switch {
	case rank == offGrid:
		return errOffGrid
	case rank != NoRank && (rank < AnySource || rank >= g.Size()):
		return g.group.NoSuchRank(rank)
	case tag < AnyTag || tag > MaxTag:
		return fmt.Errorf("there is no tag %d: tags run from 0 to %d", tag, MaxTag)
	}
	return fmt.Errorf("cannot send to rank %d with tag %d: -1 is a wildcard, for receives", rank, tag)
}

func (g *Group) status(s pml.Status) Status {
	return Status{Source: g.group.FromJobRank(s.Rank), Tag: s.Tag, Size: s.Size}
}
