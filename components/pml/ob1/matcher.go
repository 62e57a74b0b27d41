package ob1

import (
	"encoding/binary"
	"slices"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/list"
	"github.com/mca/mca/components/pml/ob1/internal/match"
	"github.com/mca/mca/components/pml/ob1/internal/progress"
)

// A matcher brings the messages of all peers and this rank's receives together, and keeps whichever comes first.
type matcher struct {
	spares spareBuffers
	*resources
	posted     match.Posted[receive]
	unexpected match.Unexpected[message]
	claimed    list.List[message] // taken out of unexpected, and not yet received
	// unexpectedCount and unexpectedBytes leave the claimed messages out.
	unexpectedCount, unexpectedBytes int
	// arrival is notified when a probe may have its answer.
	arrival progress.Signal
	// unreceived is nil until this rank leaves. It then counts the messages that are dropped.
	unreceived *pml.Unreceived
	losses     *lossTable
}

// A message is a first frame that had to be stored.
type message struct {
	stored  match.Message[message]
	from    *receiver
	path    *bml.Path
	start   frame.Start
	payload []byte
	// probed says that the program knows of the message, so that its sender cannot take it back.
	probed bool
	// claim is set while the message waits for the call that claimed it.
	claim *claim
	node  list.Node[message] // in claimed
}

func (m *message) status() pml.Status {
	return pml.Status{Envelope: m.stored.Key.Envelope(), Size: int(m.start.Size)}
}

// arrive takes the first frame of a message.
func (q *matcher) arrive(from *receiver, path *bml.Path, start *frame.Start, payload []byte) {
	key := match.Key{Context: start.Context, Rank: int32(from.rank), Tag: start.Tag}
	if op := q.posted.Take(key); op != nil {
		from.start(op, path, start, payload)
		return
	}
	m := q.messages.take(q.pools)
	if !fits(m.payload, len(payload)) {
		m.payload = q.spares.swap(m.payload, len(payload))
	}
	m.stored.Key, m.from, m.path, m.start, m.probed = key, from, path, *start, false
	m.payload = append(m.payload[:0], payload...)
	if start.Kind != frame.Eager {
		from.announced[start.Seq] = m
	}
	q.unexpected.Add(&m.stored, m)
	q.unexpectedCount++
	q.unexpectedBytes += len(payload)
	q.arrival.Notify()
	switch {
	case q.losses.failsCollective(key.Context, int(key.Tag)) != nil:
		q.refuse(m) // it was sent before its sender heard of the loss
	case q.unreceived != nil:
		q.drop(m)
	}
}

// receive gives a stored message to op.
func (q *matcher) receive(op *receive, m *message) {
	m.from.start(op, m.path, &m.start, m.payload)
	q.free(m)
}

// withdraw ends a receive that has not matched, and reports whether it was one.
func (q *matcher) withdraw(op *receive, why error) bool {
	wasPosted := q.posted.Remove(&op.posted)
	if wasPosted {
		q.finishReceive(op, why)
	}
	return wasPosted
}

// failReceives ends the posted receives for which reason returns an error, and has the probes look again.
func (q *matcher) failReceives(reason func(match.Key) error) {
	for _, op := range q.posted.All() {
		if err := reason(op.posted.Key); err != nil {
			q.withdraw(op, err)
		}
	}
	q.arrival.Notify()
}

func (q *matcher) claim(m *message, c *claim) {
	q.removeUnexpected(m)
	q.claimed.Push(&m.node, m)
	m.claim, c.message = c, m
}

func (q *matcher) removeUnexpected(m *message) {
	q.unexpected.Remove(&m.stored)
	q.unexpectedCount--
	q.unexpectedBytes -= len(m.payload)
}

// retract answers a sender that takes a message back.
func (q *matcher) retract(from *receiver, seq uint64) {
	switch m := from.announced[seq]; {
	case m == nil: // it has matched
	case m.probed:
		// Its sender goes on with a copy of the data, so the address that it offered is void.
		if m.start.Kind == frame.Offer {
			binary.LittleEndian.PutUint64(m.payload, noAddress)
			m.start.SenderWaits, m.start.PutsOnly = false, false
		}
		from.out.sendNotice(frame.Keep, seq)
	default:
		q.refuse(m)
	}
}

// dropAll drops the stored messages, and from now on those that arrive.
func (q *matcher) dropAll() {
	q.unreceived = new(pml.Unreceived)
	for _, m := range append(slices.Collect(q.claimed.All), q.unexpected.All()...) {
		q.drop(m)
	}
}

func (q *matcher) drop(m *message) {
	q.unreceived.Add(m.status())
	q.refuse(m)
}

// refuse frees a message that will not be received, and tells its sender if that is waiting.
func (q *matcher) refuse(m *message) {
	if m.start.Kind != frame.Eager {
		m.from.out.sendNotice(frame.Refuse, m.start.Seq)
	}
	m.from.releaseCredit(m.start.Kind, len(m.payload))
	q.free(m)
}

func (q *matcher) free(m *message) {
	if m.start.Kind != frame.Eager {
		delete(m.from.announced, m.start.Seq)
	}
	if m.claim == nil {
		q.removeUnexpected(m)
	} else {
		q.claimed.Remove(&m.node)
		m.claim.message, m.claim = nil, nil
	}
	// After a burst, only a few idle messages keep their large buffers.
	if len(q.messages.free) > 128 && cap(m.payload) > flow.MessageOverhead {
		m.payload = nil
	}
	q.messages.give(m, q.pools)
}
