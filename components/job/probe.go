package job

import (
	"context"
	"time"

	"github.com/mca/mca/components/pml"
)

// Probe blocks until there is a message that a [Group.Recv] would take, and describes it.
// The message stays until it is received, even if its sender's context ends.
func (g *Group) Probe(ctx context.Context, from, tag int) (Status, error) {
	status, _, err := g.probe(ctx, from, tag, true)
	return status, err
}

// TryProbe is [Group.Probe] that does not block, and reports whether there is such a message.
func (g *Group) TryProbe(ctx context.Context, from, tag int) (Status, bool, error) {
	return g.probe(ctx, from, tag, false)
}

func (g *Group) probe(ctx context.Context, from, tag int, wait bool) (Status, bool, error) {
	if g.profiled() {
		defer g.record("Probe", 0, time.Now())
	}
	if !g.canReceive(from, tag) {
		status, err := g.recvNothing(from, tag)
		return status, err == nil, err
	}
	status, found, err := g.group.Messenger.Probe(ctx, g.group.Envelope(from, tag), wait)
	return g.status(status), found, err
}

// Claim is [Group.Probe] that also takes the message, so that no other goroutine's receive can.
// The caller must receive it. After an error nothing is taken.
func (g *Group) Claim(ctx context.Context, from, tag int) (*Message, error) {
	return g.claim(ctx, from, tag, true)
}

// TryClaim is [Group.Claim] that does not block, and reports whether there was such a message.
func (g *Group) TryClaim(ctx context.Context, from, tag int) (*Message, bool, error) {
	m, err := g.claim(ctx, from, tag, false)
	return m, m != nil, err
}

func (g *Group) claim(ctx context.Context, from, tag int, wait bool) (*Message, error) {
	if g.profiled() {
		defer g.record("Claim", 0, time.Now())
	}
	if !g.canReceive(from, tag) {
		if _, err := g.recvNothing(from, tag); err != nil {
			return nil, err
		}
		return &Message{group: g, claimed: noMessage{}}, nil
	}
	claimed, err := g.group.Messenger.Claim(ctx, g.group.Envelope(from, tag), wait)
	if err != nil || claimed == nil {
		return nil, err
	}
	return &Message{group: g, claimed: claimed}, nil
}

// A Message has been claimed and not yet received. Its methods are safe for concurrent use.
type Message struct {
	group   *Group
	claimed pml.Message
}

// Status describes the message. It does not block.
func (m *Message) Status() Status { return m.group.status(m.claimed.Status()) }

// Recv blocks until the message is in buf, as [Group.Recv] does. It works once.
func (m *Message) Recv(ctx context.Context, buf []byte) (received Status, _ error) {
	if m.group.profiled() {
		defer m.group.recordReceive("Recv", 0, &received, time.Now())
	}
	status, err := m.claimed.Recv(ctx, buf)
	return m.group.status(status), err
}

// noMessage is what a claim from NoRank gives.
type noMessage struct{}

func (noMessage) Status() pml.Status {
	return pml.Status{Envelope: pml.Envelope{Rank: fromNoRank.Source, Tag: fromNoRank.Tag}}
}

func (m noMessage) Recv(context.Context, []byte) (pml.Status, error) { return m.Status(), nil }
