package tcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/internal/accept"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// An address is what a rank publishes.
type address struct {
	Endpoints []endpoint
	Links     int
	Encrypt   config.AutoBool
}

type transport struct {
	poller

	settings      *config.Snapshot
	log           *zerolog.Logger
	job           *rte.Roster
	address       address
	hostEndpoints []endpoint

	listeners []net.Listener
	// A connection moves from one to the other with a valid hello, so that junk cannot displace a peer.
	beforeHello, afterHello *accept.Pending
	accepted                chan *link

	mu       sync.Mutex
	open     map[*link]struct{} // every link whose descriptor is open
	closeErr error

	// ctx ends when the module begins to close, and lingerCtx when that may wait no longer.
	ctx, lingerCtx context.Context
	workers        sync.WaitGroup
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	ctx, cancel := context.WithCancel(context.Background())
	lingerCtx, stopLingering := context.WithCancel(context.Background())
	t := &transport{
		poller: poller{links: map[int32]*link{}}, settings: h.Snapshot(), log: h.Logger(),
		accepted: make(chan *link), open: map[*link]struct{}{}, ctx: ctx, lingerCtx: lingerCtx,
	}
	h.OnClose(func(closing context.Context) error {
		cancel()
		defer context.AfterFunc(closing, stopLingering)()
		err := errors.Join(t.stopListening(), t.alarm.stop())
		t.workers.Wait()
		return errors.Join(err, t.closeErr, t.closeEpoll())
	})
	return t, nil
}

func (t *transport) Name() string     { return "tcp" }
func (t *transport) Exclusivity() int { return params.Exclusivity(t.settings) }

const mostBeforeHello = 128

func (t *transport) Listen(ctx context.Context, job *rte.Roster) ([]byte, error) {
	t.job = job
	if job.Size() == 1 {
		return nil, nil
	}
	oneHost := len(job.LocalRanks()) == job.Size()
	chosen, err := t.chooseEndpoints(oneHost)
	if err != nil {
		return nil, err
	}
	if err := t.openEpoll(); err != nil {
		return nil, err
	}
	t.workers.Go(t.alarm.watch)
	// A peer dials this rank once at a time, so its own job never fills the second.
	t.beforeHello, t.afterHello = accept.NewPending(mostBeforeHello), accept.NewPending(2*job.Size())
	listening, err := t.listenOnAll(ctx, chosen)
	if err != nil {
		return nil, err
	}
	if !oneHost {
		t.workers.Go(t.watchHosts)
	}
	t.address = address{Endpoints: listening, Links: linkCount.Get(t.settings), Encrypt: encrypt.Get(t.settings)}
	return json.Marshal(t.address)
}

func (t *transport) chooseEndpoints(oneHost bool) (_ []endpoint, err error) {
	t.hostEndpoints, err = hostEndpoints()
	if err != nil {
		return nil, err
	}
	include, exclude := ifInclude.Get(t.settings), ifExclude.Get(t.settings)
	list := ifInclude
	if len(exclude) > 0 {
		list = ifExclude
	}
	chosen, unmatched := choose(t.hostEndpoints, include, exclude, oneHost)
	switch {
	case chosen == nil && (len(include) > 0 || len(exclude) > 0 && !oneHost):
		return nil, fmt.Errorf("%s = %q leaves none of this host's interfaces %v", list.Name(), list.Get(t.settings), t.hostEndpoints)
	case chosen == nil:
		return nil, fmt.Errorf("none of this host's interfaces %v suits the job, and btl_tcp_if_include names none", t.hostEndpoints)
	case unmatched != nil:
		t.log.Warn().Msgf("%s: %q matches none of this host's interfaces %v", list.Name(), unmatched, t.hostEndpoints)
	}
	disabled := disableFamily.Get(t.settings)
	if !slices.ContainsFunc(chosen, func(e endpoint) bool { return e.family() != disabled }) {
		return nil, fmt.Errorf("btl_tcp_disable_family = %s leaves none of the interfaces %v", disabled, chosen)
	}
	chosen = slices.DeleteFunc(chosen, func(e endpoint) bool { return e.family() == disabled })
	if oneHost && len(include) == 0 {
		// One loopback address reaches every rank, and each further one would cost a descriptor.
		return chosen[:1], nil
	}
	return chosen, nil
}

func (t *transport) stopListening() (err error) {
	for _, listener := range t.listeners {
		err = errors.Join(err, listener.Close())
	}
	t.listeners = nil
	return err
}

// secret checks the rank, which may come from anyone.
func (t *transport) secret(rank int) ([]byte, error) {
	if rank < 0 || rank >= t.job.Size() {
		return nil, errNotAPeer
	}
	return t.job.Secret(rank)
}

// newLink makes a link to rank, on a descriptor of its own. The caller still closes conn.
func (t *transport) newLink(conn *net.TCPConn, encrypted *tlsStream, rank int, id linkID, at endpoint) (*link, error) {
	socket, err := t.detach(conn, !t.job.Local(rank))
	if err != nil {
		return nil, err
	}
	l := &link{transport: t, socket: socket, tls: encrypted, rank: rank, traits: t.traits(at, id)}
	if err := t.reserve(l); err != nil {
		return nil, errors.Join(fmt.Errorf("watching a connection: %w", err), unix.Close(socket.fd))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[l] = struct{}{}
	return l, nil
}

func (t *transport) traits(at endpoint, id linkID) btl.Traits {
	const unstated = 100
	traits := params.Traits(t.settings, largestPayload)
	traits.Bandwidth, traits.Latency = cmp.Or(traits.Bandwidth, at.speed(), unstated), cmp.Or(traits.Latency, unstated)
	if id.extra() {
		traits.Bandwidth, traits.Latency = max(traits.Bandwidth/2, 1), 2*traits.Latency
	}
	return traits
}
