// Package r2 is the built-in router. It chooses a peer's transports by their exclusivity, weighs their
// links by latency and bandwidth, and follows edits of the btl list in a running job.
package r2

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var explainUnreachable = config.New("bml_r2_show_unreach_errors", true, "have the error for an unreachable rank say why each transport fails").
	Level(6).Live()

// Component is bml/r2.
var Component = bml.Framework.Component("r2", 100, open).
	Params(explainUnreachable).
	Needs(btl.Framework, btl.Wrappers).
	Version("1.0.0").
	CheckpointReady()

// A transport is a btl module, and what the router knows of it.
type transport struct {
	btl.Transport
	name string
	// addresses and reachErrs are by rank. An error says why the transport does not reach it.
	addresses [][]byte
	reachErrs []error
	activity
}

// The owner's lock guards a router that has joined.
type router struct {
	poller
	log        *zerolog.Logger
	settings   func() *config.Snapshot
	transports []*transport // all that opened
	job        *rte.Roster
	endpoints  map[int]*endpoint
	dialed     uint64 // links so far

	// editing is held, before the owner's lock, to change these two.
	editing sync.Mutex
	owner   bml.Owner
	inUse   []string

	ctx     context.Context // ends when the module closes
	workers sync.WaitGroup
}

func open(_ context.Context, h *framework.Host) (bml.Router, error) {
	modules, err := btl.Framework.From(h)
	if err != nil {
		return nil, err
	}
	wrappers, err := btl.Wrappers.From(h)
	if err != nil && !errors.Is(err, framework.ErrUnavailable) {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &router{
		poller: poller{links: map[*link]struct{}{}}, log: h.Logger(), settings: h.Snapshot,
		endpoints: map[int]*endpoint{}, inUse: names(modules), ctx: ctx,
	}
	h.OnClose(func(context.Context) error {
		cancel()
		r.workers.Wait()
		for l := range r.links {
			l.Link.Close()
		}
		return nil
	})
	for i, module := range modules {
		if slices.Index(r.inUse, r.inUse[i]) != i {
			return nil, fmt.Errorf("two transports have the name %q", r.inUse[i])
		}
		for _, wrap := range wrappers {
			module = wrap(module)
		}
		r.transports = append(r.transports, &transport{Transport: module, name: r.inUse[i]})
	}
	btl.Framework.OnActive(h, r.vetoEdit, r.applyEdit)
	return r, nil
}

// names identifies modules, whose types need not be comparable.
func names(modules []btl.Transport) (all []string) {
	for _, module := range modules {
		all = append(all, module.Name())
	}
	return all
}

func (r *router) Join(ctx context.Context, job *rte.Roster, owner bml.Owner) error {
	r.job = job
	if err := r.exchangeAddresses(ctx); err != nil {
		return err
	}
	r.editing.Lock()
	r.owner = owner
	var fault error
	for rank := 0; rank < job.Size() && fault == nil; rank++ {
		if rank != job.Rank() {
			fault = r.checkReach(rank, r.inUse)
		}
	}
	r.editing.Unlock()
	if err := agree.Succeeded(ctx, job, fault); err != nil {
		return err
	}
	for _, t := range r.listening {
		r.workers.Go(func() { r.accept(t) })
	}
	return nil
}

func (r *router) exchangeAddresses(ctx context.Context) error {
	mine, failures := map[string][]byte{}, map[string]error{}
	for _, t := range r.transports {
		address, err := t.Listen(ctx, r.job)
		if err != nil {
			failures[t.name] = err
			r.log.Warn().Err(err).Msgf("going on without btl/%s", t.name)
			continue
		}
		mine[t.name] = address
		r.listening = append(r.listening, t)
	}
	everyone, err := rte.Exchange(ctx, r.job, mine)
	if err != nil {
		return err
	}
	for _, t := range r.transports {
		for rank, theirs := range everyone {
			address, listens := theirs[t.name]
			reachErr := failures[t.name]
			if reachErr == nil && !listens {
				reachErr = errors.New("the peer runs without it")
			} else if reachErr == nil {
				reachErr = t.Reaches(rank, address)
			}
			t.addresses, t.reachErrs = append(t.addresses, address), append(t.reachErrs, reachErr)
		}
	}
	return nil
}

// checkReach says why none of the named transports reaches a rank, or returns nil.
func (r *router) checkReach(rank int, inUse []string) error {
	var reasons []string
	for _, t := range r.transports {
		switch reachErr := t.reachErrs[rank]; {
		case reachErr != nil:
			reasons = append(reasons, t.name+": "+reachErr.Error())
		case !slices.Contains(inUse, t.name):
			reasons = append(reasons, t.name+": the btl setting leaves it out")
		default:
			return nil
		}
	}
	return r.unreachable(rank, reasons)
}

func (r *router) unreachable(rank int, reasons []string) error {
	if !explainUnreachable.Get(r.settings()) {
		return fmt.Errorf("%s cannot reach %s", r.job.Describe(r.job.Rank()), r.job.Describe(rank))
	}
	return fmt.Errorf("%s cannot reach %s with the transports that the btl setting allows (%s)",
		r.job.Describe(r.job.Rank()), r.job.Describe(rank), strings.Join(reasons, "; "))
}

// checkEdit refuses a set of transports that would cut off a rank.
func (r *router) checkEdit(next []string) error {
	if r.owner == nil {
		return nil
	}
	for rank := range r.job.Size() {
		if err := r.checkReach(rank, next); err != nil && r.checkReach(rank, r.inUse) == nil {
			return err
		}
	}
	return nil
}

func (r *router) vetoEdit(next []btl.Transport) error {
	r.editing.Lock()
	defer r.editing.Unlock()
	return r.checkEdit(names(next))
}

func (r *router) applyEdit(now []btl.Transport) {
	r.editing.Lock()
	defer r.editing.Unlock()
	// Only an edit that came while joining can have passed the veto and fail here.
	if r.checkEdit(names(now)) != nil {
		return
	}
	if r.owner != nil {
		r.owner.Lock()
		defer r.owner.Unlock()
	}
	r.inUse = names(now)
	for _, e := range r.endpoints {
		e.retry()
	}
}

func (r *router) Transports(rank int) (reaching []string) {
	for _, t := range r.transports {
		if t.reachErrs[rank] == nil {
			reaching = append(reaching, t.name)
		}
	}
	return reaching
}

func (r *router) AddPeer(rank int, peer bml.Peer) error {
	if err := r.checkReach(rank, r.inUse); err != nil {
		return err
	}
	r.newEndpoint(rank, peer).dialWanted()
	return nil
}

func (r *router) RemovePeer(rank int) {
	if e := r.endpoints[rank]; e != nil {
		e.remove()
	}
}

// accept attaches the links that other ranks dial. Each finds its endpoint when its hello comes.
func (r *router) accept(t *transport) {
	for {
		rank, accepted, err := t.Accept(r.ctx)
		if err != nil {
			return
		}
		r.owner.Lock()
		l := r.attach(t, rank, accepted)
		if rank < 0 || rank >= r.job.Size() || t.reachErrs[rank] != nil || l.Traits.Check() != nil {
			l.close()
		}
		r.owner.Unlock()
	}
}
