package r2

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
)

// The router has two frames of its own. A header is 0, the kind, and from byte 8 a link's ID and a count.
const (
	// A hello is the first frame each way, the dialer's first. It says that the sender's pml has taken
	// the link on, so that no message is sent to a rank that has finished with its job.
	kindHello = iota + 1
	// A report says over another link that one has ended, and how many frames came by it. If those are
	// all that were sent, the two ranks go on without it.
	kindReport
)

func routerHeader(kind byte, id, received uint64) *btl.Header {
	h := &btl.Header{1: kind}
	binary.LittleEndian.PutUint64(h[8:], id)
	binary.LittleEndian.PutUint64(h[16:], received)
	return h
}

// A link is a path, and the state of its opening and its end.
type link struct {
	bml.Path
	peer     bml.Peer // nil unless both hellos have passed and the link is open
	received uint64   // frames, without the hello

	router    *router
	transport *transport
	rank      int
	endpoint  *endpoint // for an accepted link, nil until its hello
	id        uint64    // the dialer chooses it

	dialed, helloSent, helloReceived, closed bool
}

func (r *router) attach(t *transport, rank int, raw btl.Link) *link {
	l := &link{Path: bml.Path{Link: raw, Memory: raw.Memory(), Traits: raw.Traits()}, router: r, transport: t, rank: rank}
	l.Batcher, _ = raw.(btl.Batcher)
	r.links[l] = struct{}{}
	raw.Attach(l)
	return l
}

func (l *link) usable() bool { return l.peer != nil && !l.Ended }

// sendHello can fail only on a link that is going down, which Poll then reports.
func (l *link) sendHello() {
	l.helloSent = true
	l.Link.Send(routerHeader(kindHello, l.id, 0), nil)
}

func (l *link) Place(h *btl.Header, size int) []byte {
	if l.peer == nil {
		return nil
	}
	return l.peer.Place(h, size)
}

func (l *link) Deliver(h *btl.Header, payload []byte) {
	if h[0] == 0 || l.peer == nil {
		l.deliverOwn(h)
		return
	}
	l.received++
	l.peer.Deliver(&l.Path, h, payload)
}

func (l *link) deliverOwn(h *btl.Header) {
	id, received := binary.LittleEndian.Uint64(h[8:]), binary.LittleEndian.Uint64(h[16:])
	switch {
	case l.closed:
	case h[0] == 0 && h[1] == kindHello && !l.helloReceived:
		l.receiveHello(id)
	case h[0] == 0 && h[1] == kindReport && l.peer != nil:
		l.received++
		l.endpoint.receiveReport(id, received)
	default:
		l.Down(errors.New("it sent a frame that makes no sense"))
	}
}

func (l *link) receiveHello(id uint64) {
	l.helloReceived = true
	if !l.dialed {
		e := l.router.endpoints[l.rank]
		if e == nil {
			peer := l.router.owner.Admit(l.rank)
			if peer == nil {
				l.close()
				return
			}
			e = l.router.newEndpoint(l.rank, peer)
		}
		l.id = id
		e.add(l)
	}
	l.endpoint.update()
}

func (l *link) Down(cause error) {
	if l.closed {
		return
	}
	l.close()
	if e := l.endpoint; e != nil {
		if l.helloSent {
			l.router.reporting = append(l.router.reporting, l)
		}
		e.candidateOf(l.transport).err, e.lastCause = cause, cause
		e.update()
	}
}

// sendReport reports whether the link's end needs no more reporting.
func (l *link) sendReport() bool {
	e := l.endpoint
	return e.ctx.Err() != nil || e.route.Control != nil && e.route.Control.Send(routerHeader(kindReport, l.id, l.received), nil)
}

// receiveReport leaves the link open, as it may still bring frames before it goes down at this end too.
func (e *endpoint) receiveReport(id, received uint64) {
	i := slices.IndexFunc(e.links, func(l *link) bool { return l.id == id })
	if i < 0 {
		return // the link ended before its hello came
	}
	l := e.links[i]
	if received != l.Sent {
		e.down(fmt.Errorf("a link over %s ended after %d of %d frames", l.transport.name, received, l.Sent))
		return
	}
	l.Ended = true
	e.candidateOf(l.transport).err = errors.New("its link has ended")
	e.update()
}

func (l *link) close() {
	if l.closed {
		return
	}
	l.closed, l.Ended, l.peer = true, true, nil
	l.router.closing = append(l.router.closing, l)
	if !l.router.polling {
		l.router.closeEnded()
	}
}
