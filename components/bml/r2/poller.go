package r2

import (
	"slices"
	"time"
)

// A poller polls the busy transports at every turn, and the others only in PollAll: polling idle
// sockets would double the time of a message in memory.
type poller struct {
	listening, busy []*transport
	now             time.Duration // at the last PollAll

	links map[*link]struct{} // all that are open
	// A link that ends while polling is true waits in closing, since transports do not allow a Close then.
	polling bool
	closing []*link
	// reporting are the links whose end has yet to be reported to their peer.
	reporting []*link
}

// A transport is busy while a route uses it. It also stays so for a while after it last brought
// something, since a peer may be routing by other settings.
type activity struct {
	routes    int
	moved     bool // since the last PollAll
	busyUntil time.Duration
}

const busyTime = 20 * time.Millisecond

func (p *poller) findBusy() {
	isIdle := func(t *transport) bool { return t.routes == 0 && t.busyUntil <= p.now }
	hasChanged := func(t *transport) bool { return isIdle(t) == slices.Contains(p.busy, t) }
	if slices.ContainsFunc(p.listening, hasChanged) {
		// A new slice, since a Poll may be going through the old one.
		p.busy = slices.DeleteFunc(slices.Clone(p.listening), isIdle)
	}
}

func (p *poller) Poll() bool { return p.poll(p.busy) }

func (p *poller) poll(transports []*transport) (moved bool) {
	p.polling = true
	for _, t := range transports {
		if t.Poll() {
			t.moved, moved = true, true
		}
	}
	p.polling = false
	if p.closing != nil {
		p.closeEnded()
	}
	return moved
}

func (p *poller) PollAll(now time.Duration) bool {
	moved := p.poll(p.listening)
	p.now = now
	for _, t := range p.listening {
		if t.moved {
			t.moved, t.busyUntil = false, now+busyTime
		}
	}
	p.findBusy()
	p.sendReports()
	return moved
}

func (p *poller) Sleep(wake func()) {
	for _, t := range p.listening {
		t.Sleep(wake)
	}
	// Room that opened since the last try will not be announced again.
	p.sendReports()
}

func (p *poller) sendReports() { p.reporting = slices.DeleteFunc(p.reporting, (*link).sendReport) }

func (p *poller) closeEnded() {
	for _, l := range p.closing {
		l.Link.Close()
		l.Link, l.Batcher, l.Memory = nil, nil, nil
		delete(p.links, l)
	}
	p.closing = nil
}
