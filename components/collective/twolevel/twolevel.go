// Package twolevel is the collective component for a group that spans hosts and has several ranks on one of
// them. The ranks of each host first meet among themselves. Only the lowest of each, its leader, then
// talks to other hosts, and at last it tells its own host the outcome. Other components do each of the three phases.
package twolevel

import (
	"context"
	"slices"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/collective/tuned"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/framework"
)

// Component is collective/twolevel.
var Component = collective.Framework.Component("twolevel", 50, open).Version("1.0.0").CheckpointReady()

type provider struct{}

func open(context.Context, *framework.Host) (collective.Provider, error) { return provider{}, nil }

func (provider) Offer() collective.Offer { return collective.Offer{Name: "twolevel"} }

// The numbers of a group's two kinds of part.
const (
	hostPart = iota
	leadersPart
)

func (provider) Open(ctx context.Context, s collective.Setup) (collective.Module, error) {
	g, local := s.Group, s.LocalRanks()
	if len(local) == g.Size() {
		return nil, nil
	}
	leaderOf, err := agree.Gather(ctx, g, local[0], nil)
	if err != nil {
		return nil, err
	}
	leaders := slices.Compact(slices.Sorted(slices.Values(leaderOf)))
	if len(leaders) == g.Size() {
		return nil, nil
	}
	m := newModule(g, leaders, leaderOf)
	// The last phase is also how the other ranks learn of edits, so no phase may leave its comparison out.
	s.Check = true
	m.withinHost, err = openPart(ctx, s, g.Part(hostPart, local))
	if err == nil && g.Rank() == local[0] {
		m.acrossHosts, err = openPart(ctx, s, g.Part(leadersPart, leaders))
	}
	if err != nil {
		return nil, err
	}
	flat, err := s.OpenNext(ctx)
	m.flat = tuned.OrDefault(flat, g)
	return m, err
}

func openPart(ctx context.Context, s collective.Setup, part *collective.Group) (collective.Module, error) {
	m, err := s.OpenFor(ctx, part)
	return tuned.OrDefault(m, part), err
}
