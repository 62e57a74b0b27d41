package ob1

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rte"
)

// An engine is one rank's messenger. One lock guards all of it, the transports included: a message
// then costs one lock on each side, and nothing that runs under the lock waits for a peer.
type engine struct {
	scheduler
	tuning

	router bml.Router
	cache  rcache.Cache // nil if there is none
	log    *zerolog.Logger
	window int // pml_ob1_unexpected_size

	// refusal is why no new call is taken: not connected yet, leaving, or failed.
	refusal error
	// failure is why nothing more will ever complete.
	failure error
	leaving bool

	rank  int
	peers []*peer
	// busy are the peers with something to send, and pulling the receives that copy for themselves.
	busy    []*peer
	pulling []*receive
	// suspects are the peers of which some links are down and some not.
	suspects []*peer
	departed int // other ranks that have left

	posted     postedReceives
	unexpected unexpectedMessages
	claimed    ring[message] // taken out of unexpected, and not yet received
	unreceived pml.Unreceived
	// arrival is signalled when a probe may have its answer, and departure when Leave may.
	arrival, departure signal

	sends    freeList[send]
	receives freeList[receive]
	messages freeList[message]

	bufferedBytes           int
	bufferedErr             error // of a send that has no caller left to tell
	mostFragments, mostPuts int

	connecting sync.Once
	routes     []bml.Route
}

// A peer is a rank, this one included, as a partner in messages.
type peer struct {
	rank  int
	lanes []*lane
	route bml.Route
	turn  int // in route.First
	// moved counts frames in both directions, to tell a slow peer from a stopped one.
	moved uint64

	// Sending.
	nextSeq   uint64
	allowance credit // what the peer will still store for this rank
	control   fifo[btl.Header]
	waiting   ring[send]       // not yet begun
	outgoing  map[uint64]*send // begun, by sequence number
	streaming []*send
	isBusy    bool

	// Receiving.
	expectedSeq uint64
	early       map[uint64]*message // overtook an earlier one on another lane
	announced   map[uint64]*message // wait for a receive, with their data still at the sender
	incoming    map[uint64]*receive // matched, and being transferred
	charged     credit              // what the peer has spent and not been given back
	owed        credit              // the part of that which is free again

	parting
}

// A lane is one link to a peer.
type lane struct {
	engine *engine
	peer   *peer
	port   *port
	link   btl.Link
	memory btl.Memory // nil without single copy
	traits btl.Traits
	sent   uint64 // frames
	down   bool
	counts pml.PathStats
}

var errNotConnected = errors.New("the rank has not joined its job")

func newEngine(router bml.Router, log *zerolog.Logger, t tuning, window int) *engine {
	e := &engine{router: router, log: log, tuning: t, window: window, refusal: errNotConnected}
	e.init()
	return e
}

// protocol changes whenever the frames do.
const protocol = 2

type greeting struct {
	Protocol, Window int
	CPUs             []byte
}

func (e *engine) Connect(ctx context.Context, job *rte.Roster) error {
	err := errors.New("the rank has already joined its job")
	e.connecting.Do(func() { err = e.connect(ctx, job) })
	return err
}

func (e *engine) connect(ctx context.Context, job *rte.Roster) error {
	greetings, err := rte.Exchange(ctx, job, greeting{protocol, e.window, allowedCPUs().Bytes()})
	if err != nil {
		return err
	}
	for rank, theirs := range greetings {
		if theirs.Protocol != protocol || theirs.Window < 0 {
			return fmt.Errorf("%s has another pml, or another version of ob1", job.Describe(rank))
		}
	}
	paths, err := e.router.Connect(ctx, job, e.reroute)
	if err != nil {
		return err
	}
	e.lock()
	defer e.unlock()
	if e.failure != nil {
		return e.failure
	}
	e.rank = job.Rank()
	for rank := range job.Size() {
		e.peers = append(e.peers, e.newPeer(rank, paths[rank], greetings[rank].Window))
	}
	e.manners = mannersFor(job, greetings)
	e.applyRoutes()
	e.refusal = nil
	e.tending.Go(func() { e.tend(job.Lost()) })
	return nil
}

func (e *engine) newPeer(rank int, paths []bml.Path, window int) *peer {
	p := &peer{
		rank: rank, allowance: credit{window, announcementLimit},
		outgoing: map[uint64]*send{}, incoming: map[uint64]*receive{},
		early: map[uint64]*message{}, announced: map[uint64]*message{},
	}
	for _, path := range paths {
		l := &lane{engine: e, peer: p, port: e.portOf(path.Transport), link: path.Link, traits: path.Link.Traits()}
		l.memory, _ = path.Link.(btl.Memory)
		l.counts.Rank, l.counts.Transport = rank, path.Transport.Name()
		l.link.Attach(l)
		p.lanes = append(p.lanes, l)
	}
	return p
}

// reroute affects only frames that have not been given a lane. Sequence numbers restore the order.
func (e *engine) reroute(routes []bml.Route) {
	e.lock()
	defer e.unlock()
	e.routes = routes
	e.applyRoutes()
}

func (e *engine) applyRoutes() {
	for _, port := range e.ports {
		port.routed = false
	}
	for _, p := range e.peers {
		p.route, p.turn = e.routes[p.rank], 0
		for _, share := range p.route.Bulk {
			p.lanes[share.Path].port.routed = true
		}
	}
	e.findHotPorts()
}

func (e *engine) retune(t tuning) {
	e.lock()
	defer e.unlock()
	if e.pin && !t.pin && e.cache != nil {
		e.cache.Flush()
	}
	e.tuning = t
	e.sends.returned.notify(&e.scheduler)
	e.receives.returned.notify(&e.scheduler)
}

// admit checks a call and its envelope. Wildcards are for receives.
func (e *engine) admit(ctx context.Context, env pml.Envelope, receiving bool) error {
	switch {
	case e.refusal != nil:
		return e.refusal
	case uint(env.Rank) >= uint(len(e.peers)) && (!receiving || env.Rank != pml.AnySource):
		return fmt.Errorf("there is no rank %d in a job of %d", env.Rank, len(e.peers))
	case env.Tag < math.MinInt32 || env.Tag > math.MaxInt32 || env.Tag == pml.AnyTag && !receiving:
		return fmt.Errorf("a message cannot have the tag %d", env.Tag)
	case env.Context == pml.AnyContext:
		return errors.New("only a probe can take any context")
	}
	return ctx.Err()
}

func (e *engine) Stats() pml.Stats {
	e.lock()
	defer e.unlock()
	c := pml.Stats{
		Unexpected: e.unexpected.count, UnexpectedBytes: e.unexpected.bytes,
		MostFragments: e.mostFragments, MostPuts: e.mostPuts,
		PooledSends: e.sends.made, PooledReceives: e.receives.made, PooledMessages: e.messages.made,
	}
	for _, p := range e.peers {
		for _, l := range p.lanes {
			c.Paths = append(c.Paths, l.counts)
		}
	}
	return c
}

var errHasLeft = fmt.Errorf("this rank %w", pml.ErrLeft)

func (e *engine) close() {
	e.lock()
	e.end(errHasLeft)
	e.unlock()
	close(e.stop)
	e.tending.Wait()
}
