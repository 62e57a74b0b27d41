package ob1

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/match"
	"github.com/mca/mca/components/pml/ob1/internal/membership"
	"github.com/mca/mca/components/pml/ob1/internal/progress"
)

// A peerTable adds peers on first use, and removes those that leave or are lost. It is the router's
// owner, and the work of the progress loop.
type peerTable struct {
	router  bml.Router
	loop    *progress.Loop
	matcher *matcher
	ring    *membership.Ring
	// onLoss decides what a lost rank means for the calls that do not involve it.
	onLoss func(*pml.PeerError)
	// onMiss, which may be nil, hears once of each rank that a call needed after it had left.
	onMiss func(rank int)

	rank  int
	ranks []rankState
	peers map[int]*peer
	busy  []*peer // those with output
	ended int     // how many other ranks have left or been lost

	losses lossTable

	leaving bool
	// failure is why nothing more will ever complete.
	failure error
	// changed is notified when joining, leaving or closing may have come further.
	changed progress.Signal
}

// A rankState is what is kept of a rank, whether it is a peer or not.
type rankState struct {
	peer *peer
	// ended says why no more messages come from the rank or go to it.
	ended  *pml.PeerError
	missed bool
	window flow.Credit // its room for each peer's messages
	stats  []pml.PathStats
}

func (t *peerTable) setRanks(rank int, windows []flow.Credit) {
	t.rank, t.peers = rank, map[int]*peer{}
	for _, window := range windows {
		t.ranks = append(t.ranks, rankState{window: window})
	}
	send := func(to int, m membership.Message) {
		if p, _ := t.peer(to); p != nil { // a rank that has ended needs no message
			p.out.sendOrQueue(frame.Member(m).Header())
		}
	}
	t.ring = membership.New(rank, len(windows), send, t.removeIfLeft)
}

// peer returns a rank's peer, and adds it unless the rank has ended.
func (t *peerTable) peer(rank int) (*peer, error) {
	switch state := &t.ranks[rank]; {
	case state.peer != nil:
		return state.peer, nil
	case state.ended != nil:
		return nil, state.ended
	}
	p := newPeer(t, rank)
	if err := t.router.AddPeer(rank, p); err != nil {
		return nil, err
	}
	t.add(p)
	return p, nil
}

func (t *peerTable) Admit(rank int) bml.Peer {
	switch state := t.ranks[rank]; {
	case t.failure != nil || state.ended != nil:
		return nil
	case state.peer != nil && state.peer.outage.awaitsRedial:
		state.peer.outage.awaitsRedial = false
		return state.peer
	case state.peer != nil:
		return nil
	}
	p := newPeer(t, rank)
	t.add(p)
	return p
}

func (t *peerTable) add(p *peer) {
	t.ranks[p.rank].peer, t.peers[p.rank] = p, p
	t.markBusy(p) // it may be owed a Bye
	// Otherwise it could hear of these ranks from the ring first, and think that they have left.
	for _, lost := range t.losses.all {
		p.out.sendOrQueue(lossFrame(lost.Rank, lost.Err).Header())
	}
}

func (t *peerTable) Lock() { t.loop.Lock() }

func (t *peerTable) Unlock() {
	t.changed.Notify()
	t.loop.Wake()
	t.loop.Unlock()
}

func (t *peerTable) statsOf(rank int) []pml.PathStats {
	state := &t.ranks[rank]
	if state.stats == nil {
		for _, name := range t.router.Transports(rank) {
			state.stats = append(state.stats, pml.PathStats{Rank: rank, Transport: name})
		}
	}
	return state.stats
}

// markEnded fails the receives and probes that wait for a message from a rank.
func (t *peerTable) markEnded(rank int, why *pml.PeerError) {
	if t.ranks[rank].ended == nil && rank != t.rank {
		t.ended++
	}
	t.ranks[rank].ended = why
	t.matcher.failReceives(t.cannotMatch)
}

// cannotMatch says why no further message can match k, or returns nil.
func (t *peerTable) cannotMatch(k match.Key) error {
	switch {
	case t.ended == 0:
		return nil
	case k.Rank != pml.AnySource && t.ranks[k.Rank].ended != nil:
		t.noteMiss(int(k.Rank))
		return t.ranks[k.Rank].ended
	case k.Rank == pml.AnySource && t.ended == len(t.ranks)-1:
		return fmt.Errorf("every other rank %w", pml.ErrLeft)
	}
	return nil
}

// noteMiss comes before a call that needs the rank fails.
func (t *peerTable) noteMiss(rank int) {
	state := &t.ranks[rank]
	if !state.missed && t.onMiss != nil && state.ended != nil && errors.Is(state.ended, pml.ErrLeft) {
		state.missed = true
		t.onMiss(rank)
	}
}

// remove fails the calls that involve a rank, and closes its links.
func (t *peerTable) remove(rank int, why *pml.PeerError) {
	t.markEnded(rank, why)
	if p := t.ranks[rank].peer; p != nil {
		p.fail(why)
		p.out.control, p.out.route = nil, bml.Route{}
		t.router.RemovePeer(rank)
		t.ranks[rank].peer = nil
		delete(t.peers, rank)
	}
	t.ring.Remove(rank)
	t.changed.Notify()
}

// removeIfLeft acts on the ring's news of a rank. If that rank may have sent messages, only its Bye
// counts, which comes behind them.
func (t *peerTable) removeIfLeft(rank int) {
	state := t.ranks[rank]
	unlinked := state.peer == nil || !state.peer.out.route.Linked && state.peer.out.activity == 0
	if rank != t.rank && state.ended == nil && unlinked && t.ring.HasLeft(rank) {
		t.remove(rank, leftError(rank))
	}
}

// fail ends everything that is under way. Polling goes on, so that the news of a loss gets out.
func (t *peerTable) fail(why error) {
	t.failure = why
	for _, p := range t.peers {
		p.fail(why)
	}
	t.changed.Notify()
}

// findPeer returns a peer that meets a condition, or nil.
func (t *peerTable) findPeer(condition func(*peer) bool) *peer {
	for _, p := range t.peers {
		if condition(p) {
			return p
		}
	}
	return nil
}

func (t *peerTable) beginLeaving() {
	t.leaving = true
	for _, p := range t.peers {
		t.markBusy(p)
	}
}

// advanceRing makes this rank's leaving news only when all its peers have a link. One without would
// believe the news, and miss the messages that wait for that link.
func (t *peerTable) advanceRing() {
	if t.leaving && !t.ring.HasLeft(t.rank) && t.findPeer(func(p *peer) bool { return p.out.route.Control == nil }) == nil {
		t.ring.Leave()
	}
	t.ring.Advance()
}

func (t *peerTable) markBusy(p *peer) {
	if !p.busy {
		p.busy = true
		t.busy = append(t.busy, p)
	}
}

func (t *peerTable) HasOutput() bool { return len(t.busy) > 0 }

// sendPending takes one turn of the busy peers' output, and reports whether anything moved.
func (t *peerTable) sendPending() (moved bool) {
	for _, p := range t.busy {
		before := p.out.activity
		p.sendPending()
		moved = moved || p.out.activity != before
	}
	t.busy = slices.DeleteFunc(t.busy, func(p *peer) bool {
		p.busy = p.hasOutput()
		return !p.busy
	})
	return moved
}

func (t *peerTable) Poll() bool {
	moved := t.router.Poll()
	if len(t.busy) > 0 && t.sendPending() {
		moved = true
	}
	if moved {
		t.changed.Notify()
	}
	return moved
}

func (t *peerTable) PollAll(now time.Duration) bool {
	moved := t.router.PollAll(now)
	hadLeft := t.ring.HasLeft(t.rank)
	if t.failure == nil {
		t.advanceRing()
	}
	if moved || t.ring.HasLeft(t.rank) != hadLeft {
		t.changed.Notify()
		return true
	}
	return false
}

func (t *peerTable) Sleep(wake func()) {
	t.router.Sleep(wake)
	// Room that opened since the last turn will not be announced again.
	if t.sendPending() {
		t.changed.Notify()
		wake()
	}
}
