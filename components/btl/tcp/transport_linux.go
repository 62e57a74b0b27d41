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
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// An address is what a rank publishes.
type address struct {
	Endpoints []endpoint
	Links     int
}

type peer struct {
	address address
	miss    error
	links   []*link
}

type transport struct {
	poller

	settings      *config.Snapshot
	log           *zerolog.Logger
	job           *rte.Roster
	address       address
	hostEndpoints []endpoint

	listeners []net.Listener
	// strangers have said nothing yet, and callers a valid hello.
	strangers, callers *lobby
	// mu guards the peers' links until wired is set, after which none is added.
	mu    sync.Mutex
	peers []peer
	wired atomic.Bool

	life    context.Context
	workers sync.WaitGroup
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	life, end := context.WithCancel(context.Background())
	t := &transport{settings: h.Snapshot(), log: h.Logger(), life: life}
	h.OnClose(func(ctx context.Context) error {
		end()
		err := errors.Join(t.stopListening(), t.alarm.stop())
		t.workers.Wait()
		return errors.Join(err, closeLinks(ctx, t.allLinks()), t.closeEpoll())
	})
	return t, nil
}

func (t *transport) Name() string { return "tcp" }

const strangerSeats = 128

func (t *transport) Listen(ctx context.Context, job *rte.Roster) ([]byte, error) {
	if t.job, t.peers = job, make([]peer, job.Size()); job.Size() == 1 {
		return []byte("{}"), nil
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
	// A peer dials this rank once at a time, so its own job never crowds the callers.
	t.strangers, t.callers = newLobby(strangerSeats), newLobby(2*job.Size())
	for i := range chosen {
		if err := t.listenOn(ctx, &chosen[i]); err != nil {
			return nil, errors.Join(err, t.stopListening())
		}
	}
	if !oneHost {
		t.workers.Go(t.watchHosts)
	}
	t.address = address{Endpoints: chosen, Links: linkCount.Get(t.settings)}
	return json.Marshal(t.address)
}

func (t *transport) chooseEndpoints(oneHost bool) (_ []endpoint, err error) {
	if t.hostEndpoints, err = hostEndpoints(); err != nil {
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
	return chosen, nil
}

func (t *transport) stopListening() (err error) {
	for _, listener := range t.listeners {
		err = errors.Join(err, listener.Close())
	}
	t.listeners = nil
	return err
}

// adopt registers a link to rank, on a descriptor of its own. The caller still closes conn.
func (t *transport) adopt(conn *net.TCPConn, rank int, id linkID, at endpoint) (*link, error) {
	l := &link{poller: &t.poller, number: id.number, traits: t.traits(at, id), remote: !t.job.Local(rank)}
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &t.peers[rank]
	if t.wired.Load() || slices.ContainsFunc(p.links, func(other *link) bool { return other.number == id.number }) {
		return nil, errors.New("the link is a duplicate, or comes too late")
	}
	var err error
	if l.socket, err = t.detach(conn, l.remote); err != nil {
		return nil, err
	}
	p.links = append(p.links, l)
	return l, nil
}

// disown undoes adopt, unless the job has gone on meanwhile.
func (t *transport) disown(rank int, l *link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := &t.peers[rank]; !t.wired.Load() {
		p.links = slices.DeleteFunc(p.links, func(other *link) bool { return other == l })
		unix.Close(l.socket.fd)
	}
}

func (t *transport) allLinks() (all []*link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.peers {
		all = append(all, t.peers[i].links...)
	}
	return all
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

func (t *transport) Links(rank int) ([]btl.Link, error) {
	if rank == t.job.Rank() {
		return nil, errors.New("it reaches only other ranks")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wired.Store(true)
	p := &t.peers[rank]
	if len(p.links) == 0 {
		return nil, fmt.Errorf("no connection between %v here and %v there, which btl_tcp_if_include and btl_tcp_if_exclude choose: %w",
			t.address.Endpoints, p.address.Endpoints,
			cmp.Or(p.miss, errors.New("no path joins them, or none answered within btl_tcp_connect_timeout")))
	}
	if p.miss != nil {
		t.log.Warn().Err(p.miss).Msgf("some links to %s failed; btl_tcp_if_exclude can leave their interface out", t.job.Describe(rank))
	}
	slices.SortFunc(p.links, func(a, b *link) int { return cmp.Compare(a.number, b.number) })
	var links []btl.Link
	for _, l := range p.links {
		if err := t.watchLink(l); err != nil {
			return nil, err
		}
		links = append(links, l)
	}
	return links, nil
}
