// Package r2 routes by reachability, exclusivity, latency and bandwidth, and follows edits of the
// btl list in a running job.
package r2

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Component is bml/r2.
var Component = bml.Framework.Component("r2", 100, open).Needs(btl.Framework).Version("1.0.0").CheckpointReady()

type router struct {
	log *zerolog.Logger
	// transports are all that opened, and never change.
	transports []btl.Transport

	mu      sync.Mutex
	active  []btl.Transport
	network *network // nil until connected
	routes  []bml.Route
	follow  func([]bml.Route)
}

func open(_ context.Context, h *framework.Host) (bml.Router, error) {
	transports, err := btl.Framework.From(h)
	if err != nil {
		return nil, err
	}
	r := &router{log: h.Logger(), transports: transports, active: transports}
	btl.Framework.OnActive(h, r.veto, r.reroute)
	return r, nil
}

func (r *router) Connect(ctx context.Context, job *rte.Roster, follow func([]bml.Route)) ([][]bml.Path, error) {
	n, err := wireUp(ctx, job, r.transports, r.log)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.network, r.follow, r.routes = n, follow, n.routes(r.active)
	routes := r.routes
	r.publish()
	r.mu.Unlock()

	// Every rank reports the same fault, rather than the loss of the rank that found it.
	var fault string
	for rank, route := range routes {
		if route.Err != nil && rank != job.Rank() && fault == "" {
			fault = route.Err.Error()
		}
	}
	faults, err := rte.Exchange(ctx, job, fault)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(faults, func(fault string) bool { return fault != "" }); i >= 0 {
		return nil, errors.New(faults[i])
	}
	return n.paths, nil
}

// veto refuses a set of transports that would cut off a rank.
func (r *router) veto(next []btl.Transport) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.network == nil {
		return nil
	}
	for rank, route := range r.network.routes(next) {
		if route.Err != nil && r.routes[rank].Err == nil {
			return route.Err
		}
	}
	return nil
}

func (r *router) reroute(active []btl.Transport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active = active; r.network == nil {
		return
	}
	routes := r.network.routes(active)
	for rank, route := range routes {
		// Only an edit that came while connecting can have passed the veto with this.
		if route.Err != nil {
			routes[rank] = r.routes[rank]
		}
	}
	r.routes = routes
	r.publish()
}

func (r *router) publish() {
	for rank, route := range r.routes {
		if event := r.log.Info(); event.Enabled() {
			var names []string
			for _, share := range route.Bulk {
				names = append(names, r.network.paths[rank][share.Path].Transport.Name())
			}
			event.Int("from", r.network.job.Rank()).Int("to", rank).Strs("over", names).Msg("route")
		}
	}
	r.follow(r.routes)
}
