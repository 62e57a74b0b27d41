// Package bml is the framework that decides which transports carry the traffic to each peer,
// and in what shares. It moves no data.
package bml

import (
	"context"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Framework selects one Router.
var Framework = framework.NewOne[Router]("bml", "routes each peer's traffic over the transports").Fixed()

// A Router connects the transports of a job.
type Router interface {
	// Connect returns every path to every rank, and blocks until all ranks have called it. It may be
	// called once. If any two ranks cannot reach each other, it fails on all.
	//
	// Before it returns, and again after each edit that changes the transports in use, it calls
	// follow with the routes, by rank, one call at a time. A path outside its rank's route may still
	// bring frames.
	Connect(ctx context.Context, job *rte.Roster, follow func([]Route)) ([][]Path, error)
}

// A Path is one link to a rank.
type Path struct {
	Transport btl.Transport
	Link      btl.Link
}

// A Route says which of the paths to a rank to send on, by their index.
type Route struct {
	// First are the paths that take turns with the first frames of messages.
	First []int
	// Bulk are the paths that share the rest of a large message, heaviest first.
	Bulk []Share
	// Err says why there is no path. Only a rank's route to itself can lack one.
	Err error
}

// A Share is a path's part in a large message.
type Share struct {
	Path int
	// Weight is a fraction. Those of one route add up to 1.
	Weight float64
	// Least is the size below which a remainder is not worth splitting further.
	Least int
}

// Stripe splits length bytes over the bulk paths, and calls part for each piece in turn.
// It does not block, and is safe for concurrent use.
func (r Route) Stripe(length int, part func(path, size int)) {
	var sizes [MaxStripes]int
	left := length
	for i, share := range r.Bulk {
		sizes[i] = min(int(share.Weight*float64(length)), left)
		if left <= share.Least {
			sizes[i] = left
		}
		left -= sizes[i]
	}
	sizes[0] += left
	for i, share := range r.Bulk {
		if sizes[i] > 0 {
			part(share.Path, sizes[i])
		}
	}
}

// MaxStripes is the most paths in a route's Bulk.
const MaxStripes = 16
