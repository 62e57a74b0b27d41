package ob1

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
)

// Place lets a transport read a fragment straight into the user's buffer.
func (l *lane) Place(h btl.Header, size int) []byte {
	if r := l.peer.incoming[seqOf(h)]; kindOf(h) == kindData && r != nil && h.D == uint64(size) && size <= r.missing {
		part, _ := rangeOf(h, r.buf)
		return part
	}
	return nil
}

// Deliver acts on a frame. Nothing in it is trusted: one that makes no sense ends the job.
func (l *lane) Deliver(h btl.Header, payload []byte) {
	e, p := l.engine, l.peer
	if e.failure != nil {
		return
	}
	p.moved++
	var ok bool
	switch k := kindOf(h); {
	case p.route.Err != nil:
	case k.sequenced():
		ok = e.sequence(l, h, payload)
	case k == kindData || k == kindPutDone:
		ok = e.continueReceive(p, h, payload)
	case k == kindCredit:
		if ok = h.B <= math.MaxInt32 && h.D <= uint64(announcementLimit-p.allowance.announcements); ok {
			p.allowance.add(credit{int(h.B), int(h.D)})
		}
	case k == kindAbort:
		if ok = h.B < uint64(len(e.peers)); ok {
			e.lose(int(h.B), fmt.Errorf("rank %d reports it gone", p.rank))
		}
	case k == kindKeep:
		// On another lane, a later frame may have overtaken this one and ended the send.
		if s := p.outgoing[seqOf(h)]; s != nil && s.retracted != nil {
			e.settle(&s.own, nil)
		}
		ok = true
	default:
		ok = e.continueSend(p, h)
	}
	if !ok {
		e.lose(p.rank, fmt.Errorf("it sent a frame of kind %d that makes no sense", kindOf(h)))
	}
}

// sequence acts on a sequenced frame if its turn has come, and else stores it.
func (e *engine) sequence(l *lane, h btl.Header, payload []byte) bool {
	p := l.peer
	p.charged.add(costOf(kindOf(h), len(payload)))
	if !wellFormed(h, len(payload)) || p.charged.bytes > e.window || p.charged.announcements > announcementLimit {
		return false
	}
	if seq := seqOf(h); seq != p.expectedSeq {
		// No more can be under way than the peer has credit for, and a retraction of each.
		furthest := uint64(e.window/messageOverhead + 2*announcementLimit + 2)
		if seq-p.expectedSeq > furthest || p.early[seq] != nil {
			return false
		}
		p.early[seq] = e.store(l, h, payload)
		return true
	}
	e.inTurn(l, h, payload)
	for len(p.early) > 0 && e.failure == nil {
		m := p.early[p.expectedSeq]
		if m == nil {
			break
		}
		delete(p.early, p.expectedSeq)
		e.inTurn(m.lane, m.header, m.payload)
		e.recycle(m)
	}
	return true
}

func wellFormed(h btl.Header, payload int) bool {
	sendable := int32(h.C) != pml.AnyTag && h.B != pml.AnyContext && h.D <= math.MaxInt
	switch kindOf(h) {
	case kindEager:
		return sendable && h.D == uint64(payload)
	case kindAnnounce:
		return sendable && h.D >= uint64(payload)
	case kindOffer:
		return sendable && payload == addressSize
	default:
		return payload == 0
	}
}

func (e *engine) inTurn(l *lane, h btl.Header, payload []byte) {
	p := l.peer
	p.expectedSeq++
	switch kindOf(h) {
	case kindRetract:
		if m := p.announced[h.B]; m != nil && m.probed {
			e.keep(m)
		} else if m != nil {
			e.discard(m)
		}
	case kindBye:
		e.peerLeaves(p)
	case kindRelease:
		p.released = true
	default:
		k := key{h.B, int32(p.rank), int32(h.C)}
		if r := e.posted.take(k); r != nil {
			e.match(r, l, k, h, payload)
			return
		}
		m := e.store(l, h, payload)
		if m.key = k; kindOf(h) != kindEager {
			p.announced[seqOf(h)] = m
		}
		e.unexpected.add(m)
		if e.arrival.notify(&e.scheduler); e.leaving {
			e.dropUnreceived(m)
		}
	}
}

func (e *engine) store(l *lane, h btl.Header, payload []byte) *message {
	m := e.messages.take(e.pools)
	// A small message in a large old buffer would take more memory than it is charged for.
	if cap(m.payload) > len(payload)+len(payload)/4+64 {
		m.payload = nil
	}
	m.lane, m.header, m.payload, m.probed = l, h, append(m.payload[:0], payload...), false
	return m
}

// keep answers the retraction of a message that was probed. Its sender goes on with a copy of the
// data, so the address that it offered is void.
func (e *engine) keep(m *message) {
	if kindOf(m.header) == kindOffer {
		binary.LittleEndian.PutUint64(m.payload, noAddress)
		m.header.C &^= senderWaits
	}
	e.tell(m.lane.peer, btl.Header{A: stamp(kindKeep, seqOf(m.header))})
}

// discard drops an unexpected message, and tells its sender if that is waiting.
func (e *engine) discard(m *message) {
	p := m.lane.peer
	if m.claim == nil {
		e.unexpected.remove(m)
	}
	if kindOf(m.header) != kindEager {
		e.tell(p, btl.Header{A: stamp(kindRefuse, seqOf(m.header))})
	}
	e.refund(p, costOf(kindOf(m.header), len(m.payload)))
	e.freeMessage(m)
}

func (e *engine) freeMessage(m *message) {
	if kindOf(m.header) != kindEager {
		delete(m.lane.peer.announced, seqOf(m.header))
	}
	if m.claim != nil {
		e.claimed.remove(&m.inOrder)
		m.claim.message, m.claim = nil, nil
	}
	e.recycle(m)
}

func (e *engine) recycle(m *message) {
	// After a burst, only a few idle messages keep their large buffers.
	if len(e.messages.free) > 128 && cap(m.payload) > messageOverhead {
		m.payload = nil
	}
	e.messages.give(m, e)
}

// continueReceive acts on a frame about a message that has matched.
func (e *engine) continueReceive(p *peer, h btl.Header, payload []byte) bool {
	r := p.incoming[seqOf(h)]
	if r == nil {
		return false
	}
	part, ok := rangeOf(h, r.buf)
	if !ok || len(part) > r.missing {
		return false
	}
	if kindOf(h) == kindPutDone {
		if r.pull.puts == 0 {
			return false
		}
		r.pull.puts--
	} else if len(payload) != len(part) {
		return false
	} else if len(part) > 0 && &part[0] != &payload[0] {
		copy(part, payload)
	}
	e.filled(r, len(part))
	return true
}

// continueSend acts on a receiver's answer to a message.
func (e *engine) continueSend(p *peer, h btl.Header) bool {
	s := p.outgoing[seqOf(h)]
	if s == nil {
		return false
	}
	part, ok := rangeOf(h, s.data)
	switch k := kindOf(h); {
	case !ok:
		return false
	case k == kindRefuse && s.retracted != nil && s.result != nil:
		e.finishSend(s, s.retracted)
	case k == kindRefuse:
		e.finishSend(s, p.hasLeft())
	case k == kindDone && s.offered != nil:
		e.finishSend(s, nil)
	case k == kindPut && s.offered != nil:
		s.accepted = true
		if memory := s.offered.memory; memory != nil && memory.Write(part, h.C) == nil {
			e.tell(p, rangeHeader(kindPutDone, s.seq, int(h.B), len(part)))
		} else {
			e.startStreaming(s, int(h.B), len(part))
		}
	case k == kindAccept && (!s.accepted || s.offered != nil):
		if s.accepted = true; s.offered != nil && s.retracted == nil {
			s.offered.memory = nil // the peer could not read, so later messages need not try
		}
		e.startStreaming(s, int(h.B), len(part))
	default:
		return false
	}
	return true
}
