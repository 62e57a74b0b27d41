package ob1

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/config"
)

// A send is a message that could not go at once.
type send struct {
	peer *peer
	to   pml.Envelope
	data []byte
	mode pml.Mode
	// result is own for a blocking call, which then frees the send itself, and nil for a buffered one.
	result *outcome
	own    outcome
	node   node[send] // in peer.waiting

	begun     bool
	seq       uint64
	offered   *lane // on which its address went, if it did
	address   [addressSize]byte
	pinned    rcache.Registration
	retracted error // why its caller wants it back

	accepted  bool
	streaming bool     // it is in peer.streaming
	spans     []span   // still to be sent as fragments
	tickets   []ticket // of its fragments in flight
	turn      int      // in spans
}

func (e *engine) Send(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) error {
	e.lock()
	s, err := e.beginSend(ctx, to, data, mode, nil)
	if s != nil {
		// Even a wait that fails may finish the send, as it hands the polling over.
		if err = e.await(ctx, &s.own.signal, s.own.isDone); err != nil && !s.own.done {
			e.retract(s, err)
			e.outlast(s.peer, &s.own)
		}
		err = s.own.err
		if s.begun && s.peer.outgoing[s.seq] == s {
			e.detach(s)
		} else {
			e.freeSend(s)
		}
	}
	e.unlock()
	return err
}

func (e *engine) StartSend(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) (pml.Request, error) {
	r := &request{engine: e}
	r.status = pml.Status{Envelope: to, Size: len(data)}
	e.lock()
	defer e.unlock()
	s, err := e.beginSend(ctx, to, data, mode, &r.outcome)
	if err != nil {
		return nil, err
	}
	r.done = r.done || s == nil
	return r, nil
}

// beginSend returns nil if the caller has nothing to wait for. A nil result means that the call blocks.
func (e *engine) beginSend(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode, result *outcome) (*send, error) {
	if err := e.admit(ctx, to, false); err != nil {
		return nil, err
	}
	p := e.peers[to.Rank]
	switch {
	case p.left:
		return nil, p.hasLeft()
	case p.route.Err != nil:
		return nil, p.route.Err
	case mode < pml.Standard || mode > pml.Ready:
		return nil, fmt.Errorf("there is no send mode %d", mode)
	case mode != pml.Synchronous && p.waiting.head == nil && e.fitsEagerly(p, len(data)) && p.sendEagerly(to, data):
		return nil, nil
	}
	return e.queueSend(ctx, p, to, data, mode, result)
}

func (e *engine) queueSend(ctx context.Context, p *peer, to pml.Envelope, data []byte, mode pml.Mode, result *outcome) (*send, error) {
	// A rank that only sends has not looked at the credit that came back.
	if enough := func() bool { return p.allowance.bytes >= min(len(data), e.eagerLimit)+messageOverhead }; !enough() {
		e.glance(enough)
	}
	s, err := reserve(ctx, e, &e.sends)
	if err != nil {
		return nil, err
	}
	switch needed := e.bufferedBytes + len(data) + messageOverhead; {
	case e.refusal != nil:
		err = e.refusal
	case p.left:
		err = p.hasLeft()
	case mode == pml.Buffered && config.Size(needed-messageOverhead) > e.bufferSize:
		err = fmt.Errorf("%w of %d bytes: %d are waiting, and pml_ob1_buffer_size is %s", pml.ErrBufferFull, len(data), e.bufferedBytes, e.bufferSize)
	case mode == pml.Buffered:
		e.bufferedBytes, data, result = needed, bytes.Clone(data), nil
	case result == nil:
		result = &s.own
	}
	if err != nil {
		e.freeSend(s)
		return nil, err
	}
	s.peer, s.to, s.data, s.mode, s.result = p, to, data, mode, result
	p.waiting.push(&s.node, s)
	e.push(p)
	if result == nil {
		return nil, nil
	}
	return s, nil
}

// firstLane returns the lane whose turn it is to carry a first frame.
func (p *peer) firstLane() *lane { return p.lanes[p.route.First[p.turn]] }

func (e *engine) fitsEagerly(p *peer, size int) bool {
	return size <= min(p.firstLane().traits.EagerLimit, e.eagerLimit) && size+messageOverhead <= p.allowance.bytes
}

func (p *peer) sendEagerly(to pml.Envelope, data []byte) bool {
	l := p.firstLane()
	if !p.sendFirst(l, firstHeader(kindEager, p.nextSeq, to, len(data)), data) {
		return false
	}
	l.counts.Eager++
	l.counts.Bytes += uint64(len(data))
	return true
}

// sendFirst sends a sequenced frame. The number is spent only now, so that a send that is
// still waiting can be called off or take another route.
func (p *peer) sendFirst(l *lane, h btl.Header, payload []byte) bool {
	if !l.send(h, payload) {
		return false
	}
	p.nextSeq++
	p.allowance.subtract(costOf(kindOf(h), len(payload)))
	if p.turn++; p.turn == len(p.route.First) {
		p.turn = 0
	}
	return true
}

func (l *lane) send(h btl.Header, payload []byte) bool {
	if !l.link.Send(h, payload) {
		return false
	}
	l.sent++
	l.peer.moved++
	return true
}

// launch sends the first frame of s, by the protocol that suits it, and reports whether it went.
func (e *engine) launch(s *send) bool {
	p := s.peer
	if s.mode != pml.Synchronous && e.fitsEagerly(p, len(s.data)) {
		if !p.sendEagerly(s.to, s.data) {
			return false
		}
		e.finishSend(s, nil)
		return true
	}
	if p.allowance.announcements == 0 {
		return false
	}
	l, seq := p.firstLane(), p.nextSeq
	head := min(len(s.data), l.traits.EagerLimit, e.eagerLimit)
	if l.memory != nil && len(s.data) > head {
		if !e.offer(s, l) {
			return false
		}
	} else {
		head = min(head, p.allowance.bytes)
		if !p.sendFirst(l, firstHeader(kindAnnounce, seq, s.to, len(s.data)), s.data[:head]) {
			return false
		}
		l.counts.Rendezvous++
		l.counts.Bytes += uint64(head)
	}
	p.waiting.remove(&s.node)
	s.begun, s.seq, p.outgoing[seq] = true, seq, s
	return true
}

func (e *engine) offer(s *send, l *lane) bool {
	h := firstHeader(kindOffer, s.peer.nextSeq, s.to, len(s.data))
	if s.result == &s.own {
		h.C |= senderWaits
	}
	binary.LittleEndian.PutUint64(s.address[:], addressOf(s.data))
	if !s.peer.sendFirst(l, h, s.address[:]) {
		return false
	}
	s.offered, s.pinned = l, e.pinBuffer(s.data)
	l.counts.SingleCopy++
	l.counts.Bytes += uint64(len(s.data))
	return true
}

// retract calls a send off, or asks its receiver to.
func (e *engine) retract(s *send, why error) {
	if !s.begun {
		e.finishSend(s, why)
	} else if !s.accepted {
		s.retracted = why
		e.tell(s.peer, btl.Header{A: stamp(kindRetract, 0), B: s.seq})
	}
}

// detach turns a blocking send that its receiver would not give back into a buffered one.
func (e *engine) detach(s *send) {
	if s.pinned != nil {
		s.pinned.Release()
	}
	s.data, s.result, s.pinned = bytes.Clone(s.data), nil, nil
	e.bufferedBytes += len(s.data) + messageOverhead
}

func (e *engine) finishSend(s *send, err error) {
	if s.begun {
		delete(s.peer.outgoing, s.seq)
		s.peer.stopStreaming(s)
	} else {
		s.peer.waiting.remove(&s.node)
	}
	if s.pinned != nil {
		s.pinned.Release()
	}
	if s.result != nil {
		e.settle(s.result, err)
	} else if e.bufferedBytes -= len(s.data) + messageOverhead; err != nil && e.bufferedErr == nil {
		e.bufferedErr = fmt.Errorf("a buffered send was not received: %w", err)
	}
	if s.result != &s.own {
		e.freeSend(s)
	}
}

func (e *engine) freeSend(s *send) {
	*s = send{spans: s.spans[:0], tickets: s.tickets[:0]}
	e.sends.give(s, e)
}
