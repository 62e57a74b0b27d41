package ob1

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/progress"
)

func (m *messenger) Activity() pml.Activity {
	m.loop.Lock()
	defer m.loop.Unlock()
	activity := pml.Activity{Waiting: m.loop.HasWaiters()}
	for _, p := range m.peers.peers {
		activity.Traffic += p.out.activity
	}
	return activity
}

func (m *messenger) Pending() []pml.Pending {
	m.loop.Lock()
	var calls, messages []pml.Pending
	for wait := range m.otherWaits {
		calls = append(calls, *wait)
	}
	for _, op := range m.matcher.posted.All() {
		calls = append(calls, m.pendingReceive(op))
	}
	for _, p := range m.peers.peers {
		calls = m.appendTransfers(calls, p)
	}
	for _, stored := range m.matcher.unexpected.All() {
		messages = append(messages, stored.pending())
	}
	m.loop.Unlock()
	slices.SortStableFunc(calls, func(a, b pml.Pending) int {
		return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Tag, b.Tag))
	})
	return append(calls, messages...)
}

func (m *messenger) appendTransfers(calls []pml.Pending, p *peer) []pml.Pending {
	for _, op := range p.receiver.matched {
		calls = append(calls, m.pendingReceive(op))
	}
	for _, op := range p.sender.begun {
		calls = append(calls, m.pendingSend(op))
	}
	for op := range p.sender.waiting.All {
		calls = append(calls, m.pendingSend(op))
	}
	if !p.caller.idle() {
		calls = append(calls, otherWait(p.rank, fmt.Sprintf("rank %d to answer an active message, such as an access to an array", p.rank)))
	}
	if m.waitsToLeave > 0 && p.rank != m.peers.rank && p.unreleased() {
		calls = append(calls, otherWait(p.rank, fmt.Sprintf("rank %d to take what was sent to it, in Leave", p.rank)))
	}
	return calls
}

func otherWait(rank int, what string) pml.Pending {
	return pml.Pending{Kind: pml.PendingOther, Blocked: true, Peer: rank, Detail: what}
}

func (m *message) pending() pml.Pending {
	return pml.NewPending(pml.PendingMessage, m.stored.Key.Envelope(), int(m.start.Size))
}

// blocks takes an operation's result, and the one that it has for a blocking call.
func (m *messenger) blocks(r, own *result) bool {
	return r == own || r != nil && (r.waiters > 0 || m.waitsForAny > 0)
}

func (m *messenger) pendingSend(op *send) pml.Pending {
	p := pml.NewPending(pml.PendingSend, op.to, len(op.data))
	p.Blocked = m.blocks(op.result, &op.own)
	switch to := m.peers.ranks[op.to.Rank].peer; {
	case op.begun || to == nil:
	case to.sender.balance.Announcements == 0:
		p.Detail = atLimit
	case to.out.firstPath() == nil:
		p.Detail = "no link to that rank is open yet"
	}
	return p
}

var atLimit = "earlier messages between the two ranks must be received first: they have reached the limit " + unexpectedCount.Name()

func (m *messenger) pendingReceive(op *receive) pml.Pending {
	if op.from != nil {
		p := pml.NewPending(pml.PendingReceive, op.result.status.Envelope, 0)
		p.Blocked, p.Detail = m.blocks(op.result, &op.own), "it has begun to arrive"
		return p
	}
	p := m.waitForMatch(op.posted.Key.Envelope())
	p.Blocked = m.blocks(op.result, &op.own)
	return p
}

func (m *messenger) waitForMatch(from pml.Envelope) pml.Pending {
	p := pml.NewPending(pml.PendingReceive, from, 0)
	p.Blocked = true
	if from.Rank != pml.AnySource {
		if source := m.peers.ranks[from.Rank].peer; source != nil && source.receiver.account.Full() {
			p.Detail = atLimit
		}
	}
	return p
}

// awaitListed is Await for a call that has no send or receive by which Pending would find it.
func (m *messenger) awaitListed(ctx context.Context, wait pml.Pending, s *progress.Signal, ready func() bool) error {
	m.otherWaits[&wait] = struct{}{}
	defer delete(m.otherWaits, &wait)
	if err := m.loop.Await(ctx, s, ready); err != nil {
		return m.explain(err, wait)
	}
	return nil
}

// mostSearched bounds what a timeout costs a rank that holds many messages.
const mostSearched = 4096

// explain adds to a context's error what its call waited for.
func (m *messenger) explain(err error, wait pml.Pending) error {
	wait.Blocked = true
	pending := []pml.Pending{wait}
	searched := 0
	for stored := range m.matcher.unexpected.InOrder {
		if wait.Peer == pml.AnySource || wait.Peer == stored.from.rank {
			pending = append(pending, stored.pending())
		}
		searched++
		// One more than are described shows that there are others.
		if searched == mostSearched || len(pending[1:]) > pml.MostDescribed {
			break
		}
	}
	return &pml.WaitError{Err: err, Pending: pending}
}
