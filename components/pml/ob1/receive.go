package ob1

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rcache"
)

// A receive is a buffer that waits for a message, or is being filled with one.
type receive struct {
	key key
	buf []byte // cut to the message's size once it has matched
	// result is own for a blocking call, which then frees the receive itself.
	result *outcome
	own    outcome

	posted bool
	stamp  uint64
	node   node[receive]

	// The rest is for a message that does not come in one frame.
	peer    *peer
	seq     uint64
	missing int
	pull    pull
	pinned  rcache.Registration
}

func (e *engine) Recv(ctx context.Context, from pml.Envelope, buf []byte) (status pml.Status, err error) {
	e.lock()
	r, err := e.beginRecv(ctx, from, buf, nil)
	if err == nil {
		status, err = e.awaitRecv(ctx, r)
	}
	e.unlock()
	return status, err
}

func (e *engine) awaitRecv(ctx context.Context, r *receive) (pml.Status, error) {
	if err := e.await(ctx, &r.own.signal, r.own.isDone); err != nil && !e.withdraw(r, err) {
		e.outlast(r.peer, &r.own)
	}
	status, err := r.own.status, r.own.err
	e.freeReceive(r)
	return status, err
}

func (e *engine) StartRecv(ctx context.Context, from pml.Envelope, buf []byte) (pml.Request, error) {
	req := &request{engine: e}
	e.lock()
	defer e.unlock()
	var err error
	if req.receive, err = e.beginRecv(ctx, from, buf, &req.outcome); err != nil {
		return nil, err
	}
	return req, nil
}

// beginRecv matches or posts a receive. A nil result means that the call blocks.
func (e *engine) beginRecv(ctx context.Context, from pml.Envelope, buf []byte, result *outcome) (*receive, error) {
	if err := e.admit(ctx, from, true); err != nil {
		return nil, err
	}
	r, err := reserve(ctx, e, &e.receives)
	if err != nil {
		return nil, err
	}
	if r.key, r.buf, r.result = keyOf(from), buf, result; result == nil {
		r.result = &r.own
	}
	if m := e.unexpected.find(r.key); m != nil {
		e.unexpected.remove(m)
		e.matchStored(r, m)
	} else if err := e.hopeless(r.key); err != nil {
		e.finishReceive(r, err)
	} else {
		e.posted.add(r)
	}
	return r, nil
}

// withdraw ends a receive that has not matched, and reports whether it was one.
func (e *engine) withdraw(r *receive, why error) bool {
	if !r.posted {
		return false
	}
	e.posted.remove(r)
	e.finishReceive(r, why)
	return true
}

func (e *engine) matchStored(r *receive, m *message) {
	e.match(r, m.lane, m.key, m.header, m.payload)
	e.freeMessage(m)
}

// match gives a message's first frame to its receive, and sets the rest of it moving.
func (e *engine) match(r *receive, l *lane, k key, h btl.Header, payload []byte) {
	p, size := l.peer, int(h.D)
	r.result.status = pml.Status{Envelope: k.envelope(), Size: size}
	r.buf = r.buf[:min(size, len(r.buf))]
	e.refund(p, costOf(kindOf(h), len(payload)))
	if kindOf(h) == kindEager {
		copy(r.buf, payload)
		e.finishReceive(r, nil)
		return
	}
	r.peer, r.seq, r.missing = p, seqOf(h), len(r.buf)
	p.incoming[r.seq] = r
	if kindOf(h) == kindOffer {
		e.startPulling(r, l, binary.LittleEndian.Uint64(payload), h.C&senderWaits != 0)
		return
	}
	// Only what fits is asked for, so a truncated message costs no more than its buffer.
	head := copy(r.buf, payload)
	e.tell(p, rangeHeader(kindAccept, r.seq, head, len(r.buf)-head))
	e.filled(r, head)
}

// filled counts bytes that have reached the buffer, in whatever order and by whatever means.
func (e *engine) filled(r *receive, n int) {
	if r.missing -= n; r.missing > 0 {
		return
	}
	if r.pull.lane != nil {
		e.tell(r.peer, btl.Header{A: stamp(kindDone, r.seq)})
	}
	e.finishReceive(r, nil)
}

func (e *engine) finishReceive(r *receive, err error) {
	if r.peer != nil {
		delete(r.peer.incoming, r.seq)
		e.stopPulling(r)
	}
	if status := &r.result.status; err == nil && status.Size > len(r.buf) {
		err = fmt.Errorf("%w: %d bytes were sent, and the buffer holds %d", pml.ErrTruncated, status.Size, len(r.buf))
	}
	if e.settle(r.result, err); r.result != &r.own {
		e.freeReceive(r)
	}
}

func (e *engine) freeReceive(r *receive) {
	if r.peer == nil {
		// Most receives end here, between a message and its answer, so only what they used is cleared.
		r.buf, r.own = nil, outcome{}
	} else {
		*r = receive{}
	}
	e.receives.give(r, e)
}

// refund notes that a message no longer takes room, and tells its sender once that is worth a frame.
func (e *engine) refund(p *peer, cost credit) {
	p.owed.add(cost)
	if (p.owed.bytes >= e.window/4 || p.owed.announcements >= announcementLimit/4) && !p.left {
		e.tell(p, rangeHeader(kindCredit, 0, p.owed.bytes, p.owed.announcements))
		p.charged.subtract(p.owed)
		p.owed = credit{}
	}
}
