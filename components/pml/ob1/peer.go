package ob1

import (
	"fmt"
	"math"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/membership"
)

// A peer is a rank that this one has links to or is dialing, and may be this one. It hands each of
// that rank's frames to the type that acts on it.
type peer struct {
	table     *peerTable
	rank      int
	out       outbox
	sequencer sequencer
	sender    sender
	receiver  receiver
	caller    caller
	responder responder
	busy      bool // it is in the table's busy
	heardFrom bool

	// Leaving is a Bye, which the other rank answers with a Release when no message between the two is unfinished.
	byeSent, releaseReceived bool
	byeReceived, releaseSent bool

	hadRoute bool
	outage   outage
}

func newPeer(t *peerTable, rank int) *peer {
	p := &peer{table: t, rank: rank}
	p.out.markBusy = func() { t.markBusy(p) }
	p.sender = sender{
		resources: t.matcher.resources, out: &p.out, balance: flow.NewBalance(t.ranks[rank].window), stats: t.statsOf(rank),
		begun: map[uint64]*send{}, errLeft: leftError(rank),
	}
	p.receiver = receiver{
		resources: t.matcher.resources, rank: rank, out: &p.out, account: flow.Account{Window: t.ranks[t.rank].window},
		announced: map[uint64]*message{}, matched: map[uint64]*receive{},
	}
	p.caller = caller{activeState: &t.matcher.active, out: &p.out, stats: p.sender.stats}
	p.responder = responder{activeState: &t.matcher.active, out: &p.out, stats: p.sender.stats}
	// No more can be under way than the peer has credit for, a retraction of each, its active frames, a Bye and a Release.
	p.sequencer = sequencer{early: map[uint64]*earlyFrame{}, furthest: uint64(2*p.receiver.account.MostMessages() + mostUnconfirmed + 2)}
	return p
}

func leftError(rank int) *pml.PeerError { return &pml.PeerError{Rank: rank, Err: pml.ErrLeft} }

func (p *peer) Reroute(route bml.Route) {
	p.out.route, p.out.turn = route, 0
	if route.Control != nil {
		p.hadRoute = true
		p.outage.end()
	}
	p.sender.sendOrMarkBusy()
	p.table.removeIfLeft(p.rank)
}

func (p *peer) Down(cause error) {
	p.out.route = bml.Route{}
	p.table.peerDown(p, cause)
}

// Place lets a transport read a fragment straight into the user's buffer.
func (p *peer) Place(h *btl.Header, size int) []byte {
	if part := frame.PartOf(h); part.Kind == frame.Data && part.Size == uint64(size) {
		_, place := p.receiver.place(part)
		return place
	}
	return nil
}

// Deliver acts on a frame. Nothing in it is trusted: after one that makes no sense, the peer counts as lost.
func (p *peer) Deliver(path *bml.Path, h *btl.Header, payload []byte) {
	if p.table.failure != nil {
		return
	}
	p.heardFrom = true
	p.out.activity++
	var ok bool
	if frame.KindOf(h).Sequenced() {
		ok = p.deliverSequenced(path, h, payload)
	} else {
		ok = p.deliverOther(h, payload)
	}
	if !ok {
		p.table.lose(p.rank, fmt.Errorf("it sent a frame of kind %d that makes no sense", frame.KindOf(h)))
	}
}

func (p *peer) deliverSequenced(path *bml.Path, h *btl.Header, payload []byte) bool {
	kind := frame.KindOf(h)
	if !p.receiver.account.Charge(frame.Cost(kind, len(payload))) || kind >= frame.Offer && kind != frame.Active && len(payload) > frame.AddressSize {
		return false
	}
	if frame.SeqOf(h) != p.sequencer.next {
		return p.sequencer.store(path, h, payload)
	}
	for p.deliverInTurn(path, h, payload) {
		next := p.sequencer.advance()
		if next == nil {
			return true
		}
		path, h, payload = next.path, &next.header, next.payload
	}
	return false
}

func (p *peer) deliverInTurn(path *bml.Path, h *btl.Header, payload []byte) bool {
	switch frame.KindOf(h) {
	case frame.Retract:
		p.table.matcher.retract(&p.receiver, frame.NoticeOf(h).Subject)
	case frame.Bye:
		p.byeReceived = true
		p.sender.failWaiting(p.sender.errLeft)
		p.caller.peerLeaves(p.sender.errLeft)
		p.table.markEnded(p.rank, p.sender.errLeft)
		p.out.markBusy()
	case frame.Release:
		p.releaseReceived = true
	case frame.Active:
		p.table.loop.ExpectMore()
		return p.responder.handle(frame.ActiveOf(h), payload)
	default:
		var start frame.Start
		start.Decode(h)
		if !wellFormed(&start, len(payload)) {
			return false
		}
		p.table.matcher.arrive(&p.receiver, path, &start, payload)
	}
	return true
}

func wellFormed(start *frame.Start, payload int) bool {
	switch {
	case start.Tag == pml.AnyTag || start.Context == pml.AnyContext || start.Size > math.MaxInt:
		return false
	case start.Kind == frame.Eager:
		return start.Size == uint64(payload)
	case start.Kind == frame.Announce:
		return start.Size >= uint64(payload)
	}
	return payload == frame.AddressSize
}

func (p *peer) deliverOther(h *btl.Header, payload []byte) bool {
	switch frame.KindOf(h) {
	case frame.Data, frame.PutDone:
		return p.receiver.handlePart(frame.PartOf(h), payload)
	case frame.Accept, frame.Put:
		return p.sender.handlePart(frame.PartOf(h))
	case frame.Done, frame.Refuse, frame.Keep:
		return p.sender.handleNotice(frame.NoticeOf(h))
	case frame.Reply:
		return p.caller.handleReply(frame.ReplyOf(h), payload)
	case frame.Credit:
		return p.sender.balance.Grant(flow.Credit(frame.GrantOf(h)))
	case frame.Membership:
		return p.table.ring.Receive(p.rank, membership.Message(frame.MemberOf(h)))
	case frame.Lost:
		return p.handleLoss(frame.LossOf(h), payload)
	}
	return false
}

// idle reports whether no message between the two ranks is unfinished.
func (p *peer) idle() bool {
	return p.sender.idle() && p.receiver.idle() && p.caller.idle() && !p.responder.hasOutput()
}

// unreleased reports whether the peer could lose something if this rank ended.
func (p *peer) unreleased() bool { return !p.releaseReceived || !p.idle() }

func (p *peer) owesBye() bool     { return p.table.leaving && !p.byeSent }
func (p *peer) owesRelease() bool { return p.byeReceived && !p.releaseSent }

func (p *peer) hasOutput() bool {
	return len(p.out.control) > 0 || p.sender.hasOutput() || p.receiver.pulling.First() != nil ||
		p.caller.hasOutput() || p.responder.hasOutput() ||
		!p.out.closed && (p.owesBye() || p.owesRelease())
}

// sendPending takes one turn of the peer's output.
func (p *peer) sendPending() {
	p.sender.sendPending()
	p.receiver.pullChunk()
	p.caller.sendPending()
	p.responder.sendPending()
	if p.owesBye() && p.sender.waiting.First() == nil {
		p.byeSent = true
		p.out.sendNotice(frame.Bye, 0)
	}
	if p.owesRelease() && p.idle() {
		p.releaseSent = true
		p.out.sendNotice(frame.Release, 0)
	}
}

// fail ends all that is under way with the peer. Only the control frames that are queued may still go.
func (p *peer) fail(why error) {
	p.sender.fail(why)
	p.receiver.fail(why)
	p.caller.fail(why)
	p.responder.dropReplies()
	p.out.closed = true
	p.outage.end()
}
