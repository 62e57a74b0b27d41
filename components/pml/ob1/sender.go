package ob1

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/list"
)

// A sender is the sending side of the three protocols, towards one peer.
type sender struct {
	*resources
	out     *outbox
	balance flow.Balance
	stats   []pml.PathStats // by transport

	waiting   list.List[send]  // not yet begun
	begun     map[uint64]*send // by sequence number
	streaming list.List[send]  // those of begun that have fragments to send
	// noSingleCopy says that the peer could not read an offer, so that later messages need not try.
	noSingleCopy bool
	errLeft      *pml.PeerError
	burst        burst
}

// A send is a message that could not go at once.
type send struct {
	to   pml.Envelope
	data []byte
	mode pml.Mode
	// result is own for a blocking call, which then frees the send itself, and nil for a buffered one.
	result *result
	own    result
	node   list.Node[send] // in waiting or streaming

	// canHelp says that the caller only waits, and so can do half of a single copy.
	canHelp                    bool
	begun, accepted, streaming bool

	seq       uint64
	offered   *bml.Path // on which its address went, if it did
	address   [frame.AddressSize]byte
	pinned    pins
	retracted error // why its caller wants it back

	spans    []span     // still to be sent as fragments
	turn     int        // in spans
	inFlight []fragment // sent, and perhaps still in a link's buffers
}

// A span is a range of a message that one path is to carry in fragments.
type span struct {
	path        *bml.Path
	offset, end int
}

// A fragment is known by its place among the frames of its path.
type fragment struct {
	path   *bml.Path
	number uint64
}

func (f fragment) completed() bool { return f.path.Completed() >= f.number }

func (s *sender) idle() bool      { return s.waiting.First() == nil && len(s.begun) == 0 }
func (s *sender) hasOutput() bool { return s.waiting.First() != nil || s.streaming.First() != nil }

func (s *sender) fitsEagerly(path *bml.Path, size int) bool {
	return path != nil && size <= min(path.Traits.EagerLimit, s.eagerLimit) && size+flow.MessageOverhead <= s.balance.Bytes
}

// sendAtOnce is sendEagerly for a new message, which must not overtake those that wait.
func (s *sender) sendAtOnce(to pml.Envelope, data []byte, mode pml.Mode) bool {
	return mode != pml.Synchronous && s.waiting.First() == nil && s.sendEagerly(to, data)
}

// sendEagerly sends a whole message in one frame, if it fits one and there is room.
func (s *sender) sendEagerly(to pml.Envelope, data []byte) bool {
	path := s.out.firstPath()
	start := frame.Start{Kind: frame.Eager, Context: to.Context, Tag: int32(to.Tag), Size: uint64(len(data))}
	if !s.fitsEagerly(path, len(data)) || !s.out.sendFirst(&start, data) {
		return false
	}
	s.balance.Spend(frame.Cost(frame.Eager, len(data)))
	stats := &s.stats[path.Transport]
	stats.Eager++
	stats.Bytes += uint64(len(data))
	return true
}

// enqueue takes a send whose envelope, data, mode and result are set.
func (s *sender) enqueue(op *send) {
	if op.result == nil {
		s.buffer(op)
	}
	s.waiting.Push(&op.node, op)
}

// buffer lets a send go on without its caller.
func (s *sender) buffer(op *send) {
	op.pinned.release()
	op.data, op.result, op.pinned = bytes.Clone(op.data), nil, nil
	s.bufferedBytes += len(op.data) + flow.MessageOverhead
}

// sendOrMarkBusy sends what it can, and leaves the rest to later turns.
func (s *sender) sendOrMarkBusy() {
	s.sendPending()
	if s.hasOutput() {
		s.out.markBusy()
	}
}

// sendsPerTurn keeps a long queue of sends from holding up the receives.
const sendsPerTurn = 64

func (s *sender) sendPending() {
	s.out.flush()
	if s.waiting.First() != nil {
		s.beginWaiting()
	}
	// The oldest transfer goes first.
	turns := 0
	for op := range s.streaming.All {
		if s.stream(op) {
			s.stopStreaming(op)
			if op.offered == nil {
				s.finish(op, nil)
			}
		}
		turns++
		if turns == sendsPerTurn {
			break
		}
	}
}

func (s *sender) beginWaiting() {
	if batcher := s.out.batcher(); batcher != nil {
		batcher.BeginBatch()
		defer batcher.EndBatch()
	}
	for range sendsPerTurn {
		if op := s.waiting.First(); op == nil || !s.begin(op) {
			return
		}
	}
}

// begin sends the first frame of op, by the protocol that suits it, and reports whether it went.
func (s *sender) begin(op *send) bool {
	path := s.out.firstPath()
	if op.mode != pml.Synchronous && s.fitsEagerly(path, len(op.data)) {
		sent := s.sendEagerly(op.to, op.data)
		if sent {
			s.finish(op, nil)
		}
		return sent
	}
	if path == nil || s.balance.Announcements == 0 {
		return false
	}
	start := frame.Start{Kind: frame.Announce, Context: op.to.Context, Tag: int32(op.to.Tag), Size: uint64(len(op.data))}
	head := min(len(op.data), path.Traits.EagerLimit, s.eagerLimit)
	payload := op.data[:min(head, s.balance.Bytes)]
	var pinned pins
	if path.Memory != nil && !s.noSingleCopy && len(op.data) > head && len(op.data) >= path.Traits.MinRDMASize {
		var readable bool
		pinned, readable = s.pinOffer(op.data, chunkSizeOf(path))
		start.Kind, start.SenderWaits, start.PutsOnly = frame.Offer, op.canHelp, !readable
		payload = binary.LittleEndian.AppendUint64(op.address[:0], addressOf(op.data))
	}
	if !s.out.sendFirst(&start, payload) {
		pinned.release()
		return false
	}
	s.balance.Spend(frame.Cost(start.Kind, len(payload)))
	if stats := &s.stats[path.Transport]; start.Kind == frame.Offer {
		op.offered, op.pinned = path, pinned
		stats.SingleCopy++
		stats.Bytes += uint64(len(op.data))
	} else {
		stats.Rendezvous++
		stats.Bytes += uint64(len(payload))
	}
	s.waiting.Remove(&op.node)
	op.begun, op.seq, s.begun[start.Seq] = true, start.Seq, op
	return true
}

// handleNotice acts on a receiver's answer to a message, and reports whether it made sense.
func (s *sender) handleNotice(n frame.Notice) bool {
	switch op := s.begun[n.Subject]; {
	case n.Kind == frame.Keep:
		// On another path, a later frame may have overtaken this one and ended the send.
		if op != nil && op.retracted != nil {
			s.complete(&op.own, nil)
		}
	case op == nil || n.Kind == frame.Done && op.offered == nil:
		return false
	case n.Kind == frame.Done:
		s.finish(op, nil)
	case op.retracted != nil && op.result != nil:
		s.finish(op, op.retracted)
	default:
		s.finish(op, s.errLeft)
	}
	return true
}

// handlePart acts on a receiver's request for data, and reports whether it made sense.
func (s *sender) handlePart(p frame.Part) bool {
	op := s.begun[p.Message]
	if op == nil {
		return false
	}
	data, ok := p.Within(op.data)
	if !ok || op.offered == nil && (p.Kind == frame.Put || op.accepted) {
		return false
	}
	op.accepted = true
	switch {
	case p.Kind == frame.Put && s.write(op, p):
		s.out.sendOrQueue(frame.NewPart(frame.PutDone, op.seq, int(p.Offset), len(data)).Header())
		return true
	case p.Kind == frame.Accept && op.offered != nil && op.retracted == nil:
		s.noSingleCopy = true
	}
	s.startStreaming(op, int(p.Offset), len(data))
	return true
}

// startStreaming shares a range of op among the paths of the present route.
func (s *sender) startStreaming(op *send, offset, size int) {
	if !op.streaming {
		op.streaming = true
		s.streaming.Push(&op.node, op)
	}
	s.out.route.Stripe(size, func(path *bml.Path, size int) {
		op.spans = append(op.spans, span{path, offset, offset + size})
		offset += size
	})
	s.sendOrMarkBusy()
}

func (s *sender) stopStreaming(op *send) {
	if op.streaming {
		op.streaming = false
		s.streaming.Remove(&op.node)
	}
}

// stream fills the pipeline of op from its spans in turn, and reports whether none is left.
func (s *sender) stream(op *send) bool {
	op.inFlight = slices.DeleteFunc(op.inFlight, fragment.completed)
	for refusals := 0; refusals < len(op.spans) && len(op.inFlight) < s.sendDepth; {
		op.turn = (op.turn + 1) % len(op.spans)
		next := &op.spans[op.turn]
		if next.path == nil || next.path.Ended {
			next.path = s.out.route.Control
		}
		if next.path == nil || !s.sendFragment(op, next) {
			refusals++
		} else if next.offset == next.end {
			op.spans = slices.Delete(op.spans, op.turn, op.turn+1)
		}
	}
	return len(op.spans) == 0
}

func (s *sender) sendFragment(op *send, from *span) bool {
	size := min(from.end-from.offset, from.path.Traits.MaxSendSize)
	s.out.header = frame.NewPart(frame.Data, op.seq, from.offset, size).Header()
	if !s.out.send(from.path, op.data[from.offset:][:size]) {
		return false
	}
	from.offset += size
	op.inFlight = append(op.inFlight, fragment{from.path, from.path.Sent})
	s.mostFragments = max(s.mostFragments, len(op.inFlight))
	s.stats[from.path.Transport].Fragments++
	s.stats[from.path.Transport].Bytes += uint64(size)
	return true
}

// retract calls a send off, or asks its receiver to.
func (s *sender) retract(op *send, why error) {
	if !op.begun {
		s.finish(op, why)
	} else if !op.accepted && op.retracted == nil {
		op.retracted = why
		s.out.sendNotice(frame.Retract, op.seq)
	}
}

// retractAll retracts the sends for which reason returns an error.
func (s *sender) retractAll(reason func(to pml.Envelope) error) {
	for _, op := range slices.AppendSeq(slices.Collect(s.waiting.All), maps.Values(s.begun)) {
		if why := reason(op.to); why != nil {
			s.retract(op, why)
		}
	}
}

// release ends a blocking call. A send that its receiver would not give back becomes a buffered one.
func (s *sender) release(op *send) {
	if op.begun && s.begun[op.seq] == op {
		s.buffer(op)
	} else {
		s.freeSend(op)
	}
}

func (s *sender) finish(op *send, err error) {
	if op.begun {
		delete(s.begun, op.seq)
		s.stopStreaming(op)
	} else {
		s.waiting.Remove(&op.node)
	}
	op.pinned.release()
	if op.result != nil {
		s.complete(op.result, err)
	} else {
		s.bufferedBytes -= len(op.data) + flow.MessageOverhead
		if err != nil && s.bufferedErr == nil {
			s.bufferedErr = fmt.Errorf("a buffered send was not received: %w", err)
		}
	}
	if op.result != &op.own {
		s.freeSend(op)
	}
}

func (s *sender) failWaiting(why error) {
	for op := range s.waiting.All {
		s.finish(op, why)
	}
}

// fail gives the callers their buffers back, which the peer must then not take for messages.
func (s *sender) fail(why error) {
	s.failWaiting(why)
	for _, op := range s.begun {
		if op.offered != nil && op.offered.Memory != nil {
			op.offered.Memory.Revoke()
		}
		s.finish(op, why)
	}
}

func (r *resources) freeSend(op *send) {
	*op = send{spans: op.spans[:0], inFlight: op.inFlight[:0]}
	r.sends.give(op, r.pools)
}
