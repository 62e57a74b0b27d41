package ob1

import (
	"time"

	"github.com/mca/mca/components/btl"
)

// A port is a transport as the scheduler sees it. A hot one is polled at every turn. The others
// only get a sweep now and then: polling idle sockets would double the time of a message in memory.
type port struct {
	transport btl.Transport
	// routed says that this rank sends on it. It also stays hot for a while after it last brought
	// something, since a peer may be routing by other settings.
	routed   bool
	stirred  bool
	hotUntil time.Duration
}

const (
	sweepInterval = 200 * time.Microsecond
	coolingTime   = 20 * time.Millisecond
)

func (s *scheduler) portOf(t btl.Transport) *port {
	for _, p := range s.ports {
		if p.transport == t {
			return p
		}
	}
	s.ports = append(s.ports, &port{transport: t})
	return s.ports[len(s.ports)-1]
}

func (s *scheduler) findHotPorts() {
	s.hot = s.hot[:0]
	for _, p := range s.ports {
		if p.routed || p.hotUntil > s.swept {
			s.hot = append(s.hot, p)
		}
	}
}

// progress takes one turn of everything that needs doing, and reports whether anything moved.
func (e *engine) progress() (moved bool) {
	for _, p := range e.hot {
		if e.failure == nil && p.transport.Poll() {
			p.stirred, moved = true, true
		}
	}
	if len(e.busy) > 0 && e.pumpAll() {
		moved = true
	}
	if len(e.pulling) > 0 {
		e.pullChunk()
		moved = true
	}
	if moved && e.leaving {
		e.departure.notify(&e.scheduler)
	}
	return moved
}

// sweep polls every transport.
func (e *engine) sweep(now time.Duration) (moved bool) {
	e.swept = now
	for _, p := range e.ports {
		if e.failure == nil && p.transport.Poll() {
			p.stirred, moved = true, true
		}
		if p.stirred {
			p.stirred, p.hotUntil = false, now+coolingTime
		}
	}
	e.findHotPorts()
	if moved && e.leaving {
		e.departure.notify(&e.scheduler)
	}
	return moved
}

// arm asks the transports to wake the background.
func (e *engine) arm() {
	for _, p := range e.ports {
		p.transport.Sleep(e.kick)
	}
	// Room that opened since the last turn will not be announced again.
	if len(e.pulling) > 0 || len(e.busy) > 0 && e.pumpAll() {
		e.kick()
	}
	if e.leaving {
		e.departure.notify(&e.scheduler)
	}
}
