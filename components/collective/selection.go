package collective

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/config"
)

// A proposal is how one rank's settings would have the collectives run.
type proposal struct {
	Check bool
	// Offers is by falling priority.
	Offers []Offer
}

func (p proposal) index(component string) int {
	return slices.IndexFunc(p.Offers, func(o Offer) bool { return o.Name == component && !o.Withdrawn })
}

// A selection is the module that a group's ranks have agreed on, and what this rank has seen of edits since.
type selection struct {
	module Module
	check  bool
	// proposed is what this rank proposed then.
	proposed proposal
	// seen is the latest snapshot, and edited says that it would give another proposal.
	seen   *config.Snapshot
	edited bool
	// due says that all ranks know of an edit, and will select again in their next call.
	due bool
}

type candidate struct {
	provider Provider
	offer    Offer
}

func (g *Group) propose() (p proposal, providers []Provider, err error) {
	err = Framework.Use(g.job.runtime, func(active []Provider) error {
		p.Check, providers = check.Get(g.job.runtime.Snapshot()), slices.Clone(active)
		for _, provider := range active {
			p.Offers = append(p.Offers, provider.Offer())
		}
		return nil
	})
	return p, providers, err
}

// hasEdit reports whether this rank's settings for collectives differ from those of the last selection.
func (g *Group) hasEdit() bool {
	s := &g.selection
	if now := g.job.runtime.Snapshot(); now != s.seen {
		p, _, err := g.propose()
		s.seen, s.edited = now, err == nil && !reflect.DeepEqual(p, s.proposed)
	}
	return s.edited
}

var errNoComponent = errors.New("no collective component that all ranks have selected suits the group; add tuned to the setting collective")

// selectModule is called on all ranks together. Rank 0's priorities and settings count, for the components that all have.
func (g *Group) selectModule(ctx context.Context) error {
	seen := g.job.runtime.Snapshot()
	mine, providers, err := g.propose()
	all, err := agree.Gather(ctx, g, mine, err)
	if err != nil {
		return err
	}
	setup := Setup{Group: g, Check: all[0].Check}
	for _, offer := range all[0].Offers {
		if !slices.ContainsFunc(all, func(p proposal) bool { return p.index(offer.Name) < 0 }) {
			setup.all = append(setup.all, candidate{providers[mine.index(offer.Name)], offer})
		}
	}
	module, err := setup.OpenFor(ctx, g)
	switch {
	case err != nil:
		return err
	case module != nil:
		g.selection = selection{module: module, check: setup.Check}
	case g.selection.module == nil:
		return &agree.Failure{Rank: 0, Err: errNoComponent}
	}
	// Halfway through an edit the ranks may share no component. They then keep the module that they have.
	g.selection.proposed, g.selection.seen, g.selection.edited, g.selection.due = mine, seen, false, false
	return nil
}

// OpenFor opens the best module for a group, such as a part of s.Group. It returns nil if no component suits it.
func (s Setup) OpenFor(ctx context.Context, g *Group) (Module, error) {
	if g.Size() == 1 {
		return alone{}, nil
	}
	s.Group, s.rest = g, s.all
	return s.OpenNext(ctx)
}

// alone is the module of a group with one rank.
type alone struct{}

func (alone) Skip(context.Context) error { return nil }

func (alone) Run(_ context.Context, t *Transfer, _ *Comparison) error {
	copy(t.Recv, t.Send)
	return nil
}

// OpenNext opens the module that the group would get without this component, or returns nil if there is none.
func (s Setup) OpenNext(ctx context.Context) (Module, error) {
	for len(s.rest) > 0 {
		next := s.rest[0]
		s.Settings, s.rest = next.offer.Settings, s.rest[1:]
		module, err := next.provider.Open(ctx, s)
		if err != nil || module != nil {
			return module, err
		}
	}
	return nil, nil
}
