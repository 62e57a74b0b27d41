package r2

import (
	"context"
	"errors"
	"slices"

	"github.com/mca/mca/components/bml"
)

// An endpoint holds the links to one peer, and keeps its route in step with them and the settings.
type endpoint struct {
	router     *router
	rank       int
	peer       bml.Peer
	candidates []*candidateTransport
	links      []*link // with those that have ended, which a report may yet name
	route      bml.Route
	routed     []*transport // of the route, once for each link
	// wasUsable says that a link has been. lastCause is why the last one ended.
	wasUsable bool
	lastCause error

	ctx    context.Context // ends when the peer is removed
	cancel context.CancelFunc
}

// A candidateTransport is a transport that reaches the peer.
type candidateTransport struct {
	*transport
	dialing bool
	// err is why its last dial failed or link ended. It is then not dialed again until the next edit.
	err error
	// dialErr is the same for a dial, until it has been logged.
	dialErr error
}

func (r *router) newEndpoint(rank int, peer bml.Peer) *endpoint {
	e := &endpoint{router: r, rank: rank, peer: peer}
	e.ctx, e.cancel = context.WithCancel(r.ctx)
	for _, t := range r.transports {
		if t.reachErrs[rank] == nil {
			e.candidates = append(e.candidates, &candidateTransport{transport: t})
		}
	}
	r.endpoints[rank] = e
	return e
}

func (e *endpoint) indexOf(t *transport) int {
	return slices.IndexFunc(e.candidates, func(c *candidateTransport) bool { return c.transport == t })
}

func (e *endpoint) candidateOf(t *transport) *candidateTransport { return e.candidates[e.indexOf(t)] }

func (e *endpoint) add(l *link) {
	l.endpoint, l.Transport = e, e.indexOf(l.transport)
	e.links = append(e.links, l)
}

// has reports whether a link of c that has not ended meets a condition.
func (e *endpoint) has(c *candidateTransport, condition func(*link) bool) bool {
	return slices.ContainsFunc(e.links, func(l *link) bool { return l.transport == c.transport && !l.Ended && condition(l) })
}

func (e *endpoint) inProgress(c *candidateTransport) bool {
	return c.dialing || e.has(c, func(*link) bool { return true })
}

// dialWanted returns the candidates of the highest exclusivity among those that are in use and have not
// failed, and dials those that need it.
func (e *endpoint) dialWanted() (wanted []*candidateTransport) {
	for _, c := range e.candidates {
		switch {
		case !slices.Contains(e.router.inUse, c.name), c.err != nil && !e.inProgress(c):
		case wanted == nil || c.Exclusivity() > wanted[0].Exclusivity():
			wanted = []*candidateTransport{c}
		case c.Exclusivity() == wanted[0].Exclusivity():
			wanted = append(wanted, c)
		}
	}
	for _, c := range wanted {
		if !e.inProgress(c) {
			c.dialing = true
			e.router.workers.Go(func() { e.dial(c) })
		}
	}
	return wanted
}

func (e *endpoint) dial(c *candidateTransport) {
	r := e.router
	links, err := c.Dial(e.ctx, e.rank, c.addresses[e.rank])
	if err == nil && len(links) == 0 {
		err = errors.New("its Dial returned no link")
	}
	r.owner.Lock()
	defer r.owner.Unlock()
	for _, raw := range links {
		l := r.attach(c.transport, e.rank, raw)
		err = errors.Join(err, l.Traits.Check())
		if err != nil || e.ctx.Err() != nil {
			l.close()
			continue
		}
		r.dialed++
		l.dialed, l.id = true, r.dialed*uint64(r.job.Size())+uint64(r.job.Rank())
		e.add(l)
		l.sendHello()
	}
	c.dialing, c.err, c.dialErr = false, err, err
	if e.ctx.Err() == nil {
		e.update()
	}
}

func (e *endpoint) retry() {
	for _, c := range e.candidates {
		c.err = nil
	}
	e.update()
}

// answer says hello on an accepted link. When both ranks have dialed, the lower one's links win: it holds
// its answer back until it knows that its own dial has worked, and then closes the other's link.
func (e *endpoint) answer(l *link) {
	c, wins := e.candidateOf(l.transport), e.router.job.Rank() < e.rank
	switch {
	case wins && e.has(c, func(own *link) bool { return own.dialed && own.helloReceived }):
		l.close()
	case wins && (c.dialing || e.has(c, func(own *link) bool { return own.dialed })):
	default:
		l.sendHello()
	}
}

// update follows every change of the links or the settings.
func (e *endpoint) update() {
	linked := false
	for _, l := range e.links {
		if !l.Ended && !l.helloSent {
			e.answer(l)
		}
		if !l.closed && l.helloSent && l.helloReceived {
			l.peer, e.wasUsable = e.peer, true
		}
		linked = linked || !l.closed && l.helloSent
	}
	if e.wasUsable && !linked {
		e.down(e.lastCause)
		return
	}
	wanted := e.dialWanted()
	if wanted == nil && !linked {
		e.down(e.failures())
		return
	}

	// Until each wanted transport has a link, and if none is left, whatever links there are must do.
	ready := !slices.ContainsFunc(wanted, func(c *candidateTransport) bool { return !e.has(c, (*link).usable) })
	links := slices.DeleteFunc(slices.Clone(e.links), func(l *link) bool {
		return !l.usable() || ready && wanted != nil && !slices.Contains(wanted, e.candidateOf(l.transport))
	})
	e.setRouted(links)
	e.route = buildRoute(links)
	e.route.Linked = linked
	if !ready {
		e.route.First = nil
	} else if len(links) > 0 {
		e.logRoute()
	}
	e.peer.Reroute(e.route)
}

func (e *endpoint) setRouted(links []*link) {
	for _, t := range e.routed {
		t.routes--
	}
	e.routed = nil
	for _, l := range links {
		l.transport.routes++
		e.routed = append(e.routed, l.transport)
	}
	e.router.findBusy()
}

func (e *endpoint) logRoute() {
	var names []string
	for _, t := range e.routed {
		names = append(names, t.name)
	}
	for _, c := range e.candidates {
		if c.dialErr != nil && !slices.Contains(names, c.name) {
			e.router.log.Warn().Err(c.dialErr).Msgf("going on without btl/%s to %s", c.name, e.router.job.Describe(e.rank))
		}
		c.dialErr = nil
	}
	e.router.log.Info().Int("from", e.router.job.Rank()).Int("to", e.rank).Strs("over", names).Msg("route")
}

func (e *endpoint) failures() error {
	var reasons []string
	for _, c := range e.candidates {
		if c.err != nil {
			reasons = append(reasons, c.name+": "+c.err.Error())
		}
	}
	return e.router.unreachable(e.rank, reasons)
}

// down tells the peer first, which may need the paths' Memory one last time.
func (e *endpoint) down(cause error) {
	e.peer.Down(cause)
	e.remove()
}

func (e *endpoint) remove() {
	if e.router.endpoints[e.rank] != e {
		return
	}
	delete(e.router.endpoints, e.rank)
	e.cancel()
	e.setRouted(nil)
	for _, l := range e.links {
		l.close()
	}
}
