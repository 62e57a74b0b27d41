package ob1

import (
	"slices"

	"github.com/mca/mca/components/btl"
)

// tell sends a frame without a payload, now or when there is room.
func (e *engine) tell(p *peer, h btl.Header) {
	if !p.control.empty() || !p.sendControl(h) {
		p.control.push(h)
		e.markBusy(p)
	}
}

func (p *peer) sendControl(h btl.Header) bool {
	if k := kindOf(h); k.sequenced() {
		h.A = stamp(k, p.nextSeq)
		return p.sendFirst(p.firstLane(), h, nil)
	}
	return p.firstLane().send(h, nil)
}

// push sends what it can to p, and leaves the rest to later progress.
func (e *engine) push(p *peer) {
	if e.pump(p); p.hasOutput() {
		e.markBusy(p)
	}
}

func (e *engine) markBusy(p *peer) {
	if !p.isBusy {
		p.isBusy, e.busy = true, append(e.busy, p)
	}
}

func (p *peer) hasOutput() bool {
	return !p.gone && (!p.control.empty() || p.waiting.head != nil || len(p.streaming) > 0 || p.owesFarewell())
}

// pumpAll sends what the busy peers have waiting, and reports whether anything went.
func (e *engine) pumpAll() (moved bool) {
	for _, p := range e.busy {
		before := p.moved
		e.pump(p)
		moved = moved || p.moved != before
	}
	e.busy = slices.DeleteFunc(e.busy, func(p *peer) bool {
		p.isBusy = p.hasOutput()
		return !p.isBusy
	})
	return moved
}

// launchBatch keeps a long queue of sends from holding up the receives.
const launchBatch = 64

func (e *engine) pump(p *peer) {
	for !p.control.empty() && p.sendControl(p.control.first()) {
		p.control.pop()
	}
	for range launchBatch {
		if s := p.waiting.first(); s == nil || !e.launch(s) {
			break
		}
	}
	// The oldest transfer goes first. One that finishes leaves the slice.
	for i := 0; i < min(len(p.streaming), launchBatch); i++ {
		if s := p.streaming[i]; e.stream(s) {
			p.stopStreaming(s)
			if i--; s.offered == nil {
				e.finishSend(s, nil)
			}
		}
	}
	if p.owesFarewell() {
		p.sendFarewell()
	}
}

// A span is a range of a message that one lane is to carry in fragments.
type span struct {
	lane        *lane
	offset, end int
}

// A ticket is a frame's place among those of its lane.
type ticket struct {
	lane   *lane
	number uint64
}

func (t ticket) complete() bool { return t.lane.sent-uint64(t.lane.link.InFlight()) >= t.number }

// startStreaming shares a range of s among the lanes of its peer's present route.
func (e *engine) startStreaming(s *send, offset, size int) {
	p := s.peer
	if !s.streaming {
		s.streaming, p.streaming = true, append(p.streaming, s)
	}
	p.route.Stripe(size, func(path, size int) {
		s.spans = append(s.spans, span{p.lanes[path], offset, offset + size})
		offset += size
	})
	e.push(p)
}

func (p *peer) stopStreaming(s *send) {
	if s.streaming {
		s.streaming, p.streaming = false, without(p.streaming, s)
	}
}

// stream fills the pipeline of s from its spans in turn, and reports whether none is left.
func (e *engine) stream(s *send) bool {
	s.tickets = slices.DeleteFunc(s.tickets, ticket.complete)
	for refusals := 0; refusals < len(s.spans) && len(s.tickets) < e.sendDepth; {
		s.turn = (s.turn + 1) % len(s.spans)
		next := &s.spans[s.turn]
		l, size := next.lane, min(next.end-next.offset, next.lane.traits.MaxSendSize)
		if !l.send(rangeHeader(kindData, s.seq, next.offset, size), s.data[next.offset:][:size]) {
			refusals++
			continue
		}
		l.counts.Fragments++
		l.counts.Bytes += uint64(size)
		s.tickets = append(s.tickets, ticket{l, l.sent})
		e.mostFragments = max(e.mostFragments, len(s.tickets))
		if next.offset += size; next.offset == next.end {
			s.spans = slices.Delete(s.spans, s.turn, s.turn+1)
		}
	}
	return len(s.spans) == 0
}
