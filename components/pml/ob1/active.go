package ob1

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mca/mca/components/pml"
)

var _ pml.ActiveMessenger = (*messenger)(nil)

// activeState is what the active messages of all peers share.
type activeState struct {
	handlers    [1 << 8]pml.Handler
	lossHandler func(*pml.PeerError)
	stopped     bool
	calls       freeList[call]
	// lostPosts is the loss of a rank that had not confirmed all posts, until Confirm has reported it.
	lostPosts error
}

// callPool has no limit, as each call belongs to a goroutine that waits for it.
var callPool = poolLimits{step: 1}

func (m *messenger) Handle(id pml.HandlerID, h pml.Handler) error {
	m.loop.Lock()
	defer m.loop.Unlock()
	if id == 0 || m.active.handlers[id] != nil {
		return fmt.Errorf("the handler ID %d is taken", id)
	}
	m.active.handlers[id] = h
	return nil
}

func (m *messenger) HandleLoss(h func(*pml.PeerError)) {
	m.loop.Lock()
	defer m.loop.Unlock()
	m.active.lossHandler = h
}

func (a *activeState) noteLoss(lost *pml.PeerError) {
	if a.lossHandler != nil {
		a.lossHandler(lost)
	}
}

func (m *messenger) StopHandling() {
	m.loop.Lock()
	defer m.loop.Unlock()
	m.active.stopped = true
	for _, p := range m.peers.peers {
		p.responder.dropReplies()
	}
}

func (m *messenger) Post(to int, message pml.ActiveMessage) error {
	_, err := m.sendActive(context.Background(), to, call{message: message})
	return err
}

func (m *messenger) Call(ctx context.Context, to int, message pml.ActiveMessage, buf []byte) (int, error) {
	if len(message.Data) > pml.MaxCallData {
		return 0, fmt.Errorf("a call has %d bytes of data, and may have %d", len(message.Data), pml.MaxCallData)
	}
	return m.sendActive(ctx, to, call{message: message, wantsReply: true, buf: buf})
}

func (m *messenger) sendActive(ctx context.Context, to int, c call) (replySize int, err error) {
	if c.message.Handler == 0 || c.message.Offset < 0 {
		return 0, fmt.Errorf("an active message cannot have the handler %d and the offset %d", c.message.Handler, c.message.Offset)
	}
	m.loop.Lock()
	defer m.loop.Unlock()
	if err := m.check(ctx, pml.Envelope{Rank: to}, false); err != nil {
		return 0, err
	}
	p, err := m.peers.peer(to)
	if ended := m.peers.ranks[to].ended; ended != nil {
		err = ended
	}
	if err != nil {
		m.peers.noteMiss(to)
		return 0, err
	}
	return m.awaitCall(ctx, p.caller.begin(c))
}

func (m *messenger) awaitCall(ctx context.Context, c *call) (replySize int, err error) {
	if err := m.loop.Await(ctx, &c.Signal, c.isDone); err != nil && !c.done {
		c.caller.finish(c, err)
	}
	replySize, err = c.received, c.err
	*c = call{}
	m.active.calls.give(c, callPool)
	return replySize, err
}

func (m *messenger) Confirm(ctx context.Context) error {
	m.loop.Lock()
	defer m.loop.Unlock()
	if m.refusal != nil {
		return m.refusal
	}
	// All peers are asked before any is waited for, so the whole takes one round trip.
	asked := make([]*call, 0, 16)
	for _, p := range m.peers.peers {
		if p.caller.hasUnconfirmedPosts() {
			asked = append(asked, p.caller.begin(call{wantsReply: true}))
		}
	}
	var failure error
	for _, c := range asked {
		if _, err := m.awaitCall(ctx, c); !hasLeft(err) {
			failure = cmp.Or(failure, err)
		}
	}
	failure = cmp.Or(m.active.lostPosts, failure)
	m.active.lostPosts = nil
	return failure
}

// hasLeft reports whether err says that another rank has left.
func hasLeft(err error) bool {
	peer, ok := errors.AsType[*pml.PeerError](err)
	return ok && errors.Is(peer, pml.ErrLeft)
}
