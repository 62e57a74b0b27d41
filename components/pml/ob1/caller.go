package ob1

import (
	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/list"
)

// A caller sends active messages to one peer, and takes the replies.
//
// They need no credit, since the peer stores none of them. So they pass even if the peer's program
// has left so many messages unreceived that sends wait.
type caller struct {
	*activeState
	out   *outbox
	stats []pml.PathStats // by transport

	waiting  list.List[call] // not wholly sent
	awaiting list.List[call] // sent, and not wholly answered
	// These are numbers of frames: the last that was sent, that was a post, that asked for a reply,
	// and that the peer is known to have handled.
	sent, posted, asked, confirmed uint64
}

// A call is an active message whose sender waits: until it is sent, or with wantsReply until it is answered.
type call struct {
	result
	caller *caller
	// message has the part of the data that is still to be sent.
	message    pml.ActiveMessage
	wantsReply bool
	buf        []byte
	received   int
	number     uint64 // 0 while it is in waiting
	node       list.Node[call]
}

const (
	// mostUnconfirmed bounds the replies that the peer may have to queue, and the frames that may overtake another.
	mostUnconfirmed = 256
	// postsPerReply keeps a stream of posts from ever reaching that bound.
	postsPerReply = mostUnconfirmed / 4
)

func (c *caller) idle() bool                { return c.waiting.First() == nil && c.awaiting.First() == nil }
func (c *caller) hasUnconfirmedPosts() bool { return c.posted > c.confirmed }
func (c *caller) hasOutput() bool           { return c.waiting.First() != nil }

func (c *caller) begin(template call) *call {
	op := c.calls.take(callPool)
	*op = template
	op.caller = c
	c.waiting.Push(&op.node, op)
	c.sendPending()
	if c.hasOutput() {
		c.out.markBusy()
	}
	return op
}

func (c *caller) sendPending() {
	for range sendsPerTurn {
		op, path := c.waiting.First(), c.out.firstPath()
		if op == nil || path == nil || c.sent-c.confirmed >= mostUnconfirmed || !c.sendPiece(op, path) {
			return
		}
	}
}

// sendPiece sends one frame of op, and reports whether it went.
func (c *caller) sendPiece(op *call, path *bml.Path) bool {
	m := &op.message
	piece := m.Data
	if limit := path.Traits.MaxSendSize; len(piece) > limit {
		piece = piece[:limit-(m.Offset+limit)%8]
	}
	header := frame.ActiveHeader{
		Handler: uint8(m.Handler), Offset: uint64(m.Offset), ReplyLimit: uint64(len(op.buf)),
		WantsReply: op.wantsReply || c.sent-c.asked >= postsPerReply,
	}
	if !c.out.sendSequenced(path, header.Header(), piece) {
		return false
	}
	c.sent++
	if header.WantsReply {
		c.asked = c.sent
	}
	c.stats[path.Transport].Active++
	c.stats[path.Transport].Bytes += uint64(len(piece))
	m.Offset, m.Data = m.Offset+len(piece), m.Data[len(piece):]
	if op.wantsReply {
		c.waiting.Remove(&op.node)
		op.number = c.sent
		c.awaiting.Push(&op.node, op)
		return true
	}
	c.posted = c.sent
	if len(m.Data) == 0 {
		c.finish(op, nil)
	}
	return true
}

// handleReply takes a piece of a reply, and reports whether it made sense.
func (c *caller) handleReply(h frame.ReplyHeader, piece []byte) bool {
	if h.Number > c.asked {
		return false
	}
	c.confirmed = max(c.confirmed, h.Number)
	op := c.awaited(h.Number)
	if op == nil {
		return true // a post asked for it, or its call has given up
	}
	if h.Size > uint64(len(op.buf)) || h.Offset > h.Size || uint64(len(piece)) > h.Size-h.Offset {
		return false
	}
	op.received += copy(op.buf[h.Offset:], piece)
	if op.received >= int(h.Size) {
		c.finish(op, nil)
	}
	return true
}

// awaited nearly always finds the first call, as replies are sent in order.
func (c *caller) awaited(number uint64) *call {
	for op := range c.awaiting.All {
		if op.number == number {
			return op
		}
	}
	return nil
}

func (c *caller) finish(op *call, err error) {
	if op.number == 0 {
		c.waiting.Remove(&op.node)
	} else {
		c.awaiting.Remove(&op.node)
	}
	op.done, op.err = true, err
	op.Notify()
}

// peerLeaves fails what has not been sent. The peer handles the rest before it ends.
func (c *caller) peerLeaves(why error) {
	for op := range c.waiting.All {
		c.finish(op, why)
	}
	c.posted = 0
}

func (c *caller) fail(why error) {
	if c.hasUnconfirmedPosts() && !hasLeft(why) {
		c.lostPosts = why
	}
	c.peerLeaves(why)
	for op := range c.awaiting.All {
		c.finish(op, why)
	}
}
