package pml

import (
	"fmt"
	"slices"
	"strings"
)

// A PendingKind says what a [Pending] is.
type PendingKind string

// The kinds.
const (
	// PendingSend is a send that is not done.
	PendingSend PendingKind = "send"
	// PendingReceive is a receive that is not done, or a probe that waits.
	PendingReceive PendingKind = "receive"
	// PendingMessage is a message that has arrived, and that no receive has matched.
	PendingMessage PendingKind = "message"
	// PendingOther is a call that waits for something else, which Detail names.
	PendingOther PendingKind = "other"
)

// A Pending is something unfinished on one rank.
type Pending struct {
	_ struct{}

	Kind PendingKind
	// Blocked says that a goroutine is waiting for it. It is false for a request that was only started.
	Blocked bool
	// Peer is the other rank's number in the whole job, or AnySource.
	Peer int
	// Tag may be AnyTag. It means nothing in a collective.
	Tag int
	// Size is the number of bytes in a send or a message.
	Size int
	// Group is 0 for the whole job. Any other group has a number that is the same on all its ranks.
	Group uint64
	// Collective names the collective that this is a part of, if any.
	Collective string
	// Detail names a limit that holds it up, if any.
	Detail string
}

// NewPending returns the entry for a message with an envelope, or for the receive of one.
func NewPending(kind PendingKind, env Envelope, size int) Pending {
	p := Pending{Kind: kind, Peer: env.Rank, Tag: env.Tag, Size: size, Group: env.Context}
	switch {
	case env.Context == ControlContext:
		p.Group, p.Collective = 0, "a checkpoint"
	case env.Tag < AnyTag:
		p.Collective = "a collective"
	}
	return p
}

// String names what a call waits for, or describes a message.
func (p Pending) String() string {
	peer, tag, group := fmt.Sprint("rank ", p.Peer), fmt.Sprint("tag ", p.Tag), ""
	if p.Peer == AnySource {
		peer = "any rank"
	}
	if p.Tag == AnyTag {
		tag = "any tag"
	}
	if p.Group != 0 {
		group = fmt.Sprintf(" in group %04x", uint16(p.Group))
	}
	size := fmt.Sprint(p.Size, " bytes")
	if p.Size == 1 {
		size = "1 byte"
	}
	var text string
	switch {
	case p.Kind == PendingOther:
		return p.Detail
	case p.Kind == PendingMessage && p.Collective != "":
		text = fmt.Sprintf("a message from %s for %s%s", peer, p.Collective, group)
	case p.Kind == PendingMessage:
		text = fmt.Sprintf("%s from %s with %s%s", size, peer, tag, group)
	case p.Collective != "":
		text = fmt.Sprintf("%s to take part in %s%s", peer, p.Collective, group)
	case p.Kind == PendingSend:
		text = fmt.Sprintf("%s to receive %s with %s%s", peer, size, tag, group)
	default:
		text = fmt.Sprintf("a message from %s with %s%s", peer, tag, group)
	}
	if p.Detail != "" {
		text += " (" + p.Detail + ")"
	}
	return text
}

// MostDescribed is how many waits, and how many messages, [Describe] names.
const MostDescribed = 3

// Describe says what the blocked calls wait for, and which messages from those ranks nobody has asked for.
// If no call is blocked, it names the messages from all ranks.
func Describe(all []Pending) string {
	var waits, messages []Pending
	awaited := map[int]bool{}
	for _, p := range all {
		if p.Blocked {
			waits, awaited[p.Peer] = append(waits, p), true
		}
	}
	for i, p := range all {
		// A rank at its limit holds hundreds of thousands of like messages, and must still answer in time.
		if i > 0 && p == all[i-1] {
			continue
		}
		if p.Kind == PendingMessage && (len(waits) == 0 || awaited[p.Peer] || awaited[AnySource]) {
			messages = append(messages, p)
		}
	}
	text := "not waiting in any call"
	if len(waits) > 0 {
		text = "waiting for " + enumerate(waits, ", and for ")
	}
	if len(messages) > 0 {
		text += "; no receive has matched " + enumerate(messages, ", or ")
	}
	return text
}

// enumerate names the first few that differ.
func enumerate(all []Pending, separator string) string {
	var texts []string
	for _, p := range all {
		text := p.String()
		if slices.Contains(texts, text) {
			continue
		}
		if len(texts) == MostDescribed {
			texts = append(texts, "others")
			break
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, separator)
}

// A WaitError is the error of a call whose context ended while it waited.
type WaitError struct {
	// Err is the context's error.
	Err error
	// Pending has what the call waited for, and messages that nobody has asked for.
	Pending []Pending
}

// Error gives the context's error, and what [Describe] says.
func (e *WaitError) Error() string { return fmt.Sprintf("%v while %s", e.Err, Describe(e.Pending)) }

// Unwrap returns Err.
func (e *WaitError) Unwrap() error { return e.Err }

// Activity is what a watcher needs to tell that a rank has stalled.
type Activity struct {
	// Traffic changes whenever the rank sends or receives anything.
	Traffic uint64
	// Waiting is true if a call is blocked, and rarely otherwise.
	Waiting bool
}
