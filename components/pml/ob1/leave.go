package ob1

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
)

// parting is how far a peer and this rank are with leaving each other.
type parting struct {
	// This rank leaves: it owes a bye, and is then released.
	owesBye, released bool
	// The peer leaves: it has said so, and is dismissed once all that it sent has been taken.
	left, dismissed bool

	// downSince is when the first of its lanes went down, for downCause.
	downSince time.Time
	downCause error
	gone      bool // it has ended, in good order
}

func (p *peer) hasLeft() error { return &pml.PeerError{Rank: p.rank, Err: pml.ErrLeft} }

// quiet reports whether no message between the two is unfinished.
func (p *peer) quiet() bool {
	return p.waiting.head == nil && len(p.outgoing)+len(p.incoming)+len(p.announced) == 0
}

func (p *peer) owesFarewell() bool { return p.owesBye || p.left && !p.dismissed }

func (p *peer) sendFarewell() {
	if p.owesBye && p.waiting.head == nil {
		p.owesBye = !p.sendControl(btl.Header{A: stamp(kindBye, 0)})
	}
	if p.left && !p.dismissed && p.quiet() && p.control.empty() {
		p.dismissed = p.sendControl(btl.Header{A: stamp(kindRelease, 0)})
	}
}

// parted reports whether this rank could end without the peer losing anything.
func (p *peer) parted() bool {
	inFlight := slices.ContainsFunc(p.lanes, func(l *lane) bool { return !l.down && l.link.InFlight() > 0 })
	return p.gone || p.route.Err != nil || (p.released || p.dismissed) && p.quiet() && !p.hasOutput() && !inFlight
}

func (e *engine) Leave(ctx context.Context) error {
	e.lock()
	defer e.unlock()
	if !e.leaving {
		if e.refusal != nil {
			return e.refusal
		}
		e.beginLeaving()
	}
	unparted := 0
	everyoneParted := func() bool {
		// After a failure the links may be closed, and their memory gone.
		for e.failure == nil && unparted < len(e.peers) && e.peers[unparted].parted() {
			unparted++
		}
		return unparted == len(e.peers) || e.failure != nil
	}
	if err := e.await(ctx, &e.departure, everyoneParted); err != nil {
		return fmt.Errorf("rank %d has yet to take what was sent to it: %w", unparted, err)
	}
	// A transport may acknowledge a frame only at its next poll, and a peer may be waiting for that.
	e.sweep(e.swept)
	if e.end(errHasLeft); !errors.Is(e.failure, errHasLeft) {
		return e.failure
	}
	return errors.Join(e.bufferedErr, e.unreceived.Err())
}

func (e *engine) beginLeaving() {
	e.leaving = true
	e.refuseCalls(errHasLeft)
	for _, m := range slices.Concat(e.claimed.items(), e.unexpected.inOrder.items()) {
		e.dropUnreceived(m)
	}
	for _, p := range e.peers {
		if p.route.Err == nil && !p.gone && !p.dismissed {
			p.owesBye = true
			e.push(p)
		}
	}
}

func (e *engine) dropUnreceived(m *message) {
	e.unreceived.Add(m.status())
	e.discard(m)
}

// refuseCalls fails the calls that wait for something to begin, and all later ones.
func (e *engine) refuseCalls(why error) {
	e.refusal = why
	for _, r := range e.posted.all() {
		e.withdraw(r, why)
	}
	for _, s := range []*signal{&e.arrival, &e.sends.returned, &e.receives.returned} {
		s.notify(&e.scheduler)
	}
}

// peerLeaves fails what waits for a message from p, or to begin one to it.
func (e *engine) peerLeaves(p *peer) {
	if p.left {
		return
	}
	if p.left = true; p.rank != e.rank {
		e.departed++
	}
	for _, s := range p.waiting.items() {
		e.finishSend(s, p.hasLeft())
	}
	for _, r := range e.posted.all() {
		if err := e.hopeless(r.key); err != nil {
			e.withdraw(r, err)
		}
	}
	e.arrival.notify(&e.scheduler)
	e.push(p)
}

// hopeless says why no further message can match k, or returns nil.
func (e *engine) hopeless(k key) error {
	switch {
	case e.departed == 0:
		return nil
	case k.rank != pml.AnySource && e.peers[k.rank].left:
		return e.peers[k.rank].hasLeft()
	case k.rank == pml.AnySource && e.departed == len(e.peers)-1:
		return fmt.Errorf("every other rank %w", pml.ErrLeft)
	}
	return nil
}

// downGrace is how long a peer's other lanes get to bring its last frames, after one has ended.
const downGrace = 500 * time.Millisecond

// Down notes the end of a lane. The peer is judged when its other lanes have had their say.
func (l *lane) Down(cause error) {
	e, p := l.engine, l.peer
	l.down = true
	if p.downCause == nil {
		p.downSince, p.downCause = time.Now(), cause
		e.suspects = append(e.suspects, p)
		e.kick()
	}
	e.judgeSuspects()
}

func (e *engine) judgeSuspects() {
	// The first to go is the one to blame: the others may only have noticed.
	for len(e.suspects) > 0 {
		p := e.suspects[0]
		if slices.ContainsFunc(p.lanes, func(l *lane) bool { return !l.down }) && time.Since(p.downSince) < downGrace {
			return
		}
		e.suspects = e.suspects[1:]
		if p.gone = (p.left || p.released) && p.quiet(); !p.gone {
			e.lose(p.rank, p.downCause)
		}
		e.departure.notify(&e.scheduler)
	}
}

// lose ends the job because of a rank, and tells the others which, in case they notice this one first.
func (e *engine) lose(rank int, cause error) {
	if e.failure != nil {
		return
	}
	for _, p := range e.peers {
		if p.rank != e.rank && p.route.Err == nil && !p.gone {
			p.sendControl(btl.Header{A: stamp(kindAbort, 0), B: uint64(rank)})
		}
	}
	e.end(&pml.PeerError{Rank: rank, Err: cause})
	e.log.Info().Err(e.failure).Msg("the job has failed")
}

// end fails everything that is under way. The transports are not used again.
func (e *engine) end(why error) {
	if e.failure != nil {
		return
	}
	e.failure = why
	e.refuseCalls(why)
	// The queues are emptied from the front: in the maps' order, each removal would be a search.
	for len(e.pulling) > 0 {
		e.leavePulling(e.pulling[0])
	}
	for _, p := range e.peers {
		for len(p.streaming) > 0 {
			p.stopStreaming(p.streaming[0])
		}
		// The callers get their buffers back, which the peer must no longer take for messages.
		for _, l := range p.lanes {
			if memory, ok := l.link.(btl.Memory); ok {
				memory.Revoke()
			}
		}
		for _, s := range p.waiting.items() {
			e.finishSend(s, why)
		}
		for _, s := range p.outgoing {
			e.finishSend(s, why)
		}
		for _, r := range p.incoming {
			e.finishReceive(r, why)
		}
	}
	e.ports, e.hot, e.busy = nil, nil, nil
	e.departure.notify(&e.scheduler)
}
