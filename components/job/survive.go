package job

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/group"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Shrink returns a group of g's ranks that are neither lost nor have left, in the same order. It needs
// rte_base_survive, and blocks until all those ranks have called it. They all get the same group, even if
// more ranks are lost meanwhile. Such a rank may be in the new group, which can be shrunk in turn.
//
// If ctx ends during the call, g cannot be shrunk again, and the others wait until this rank leaves.
func (g *Group) Shrink(ctx context.Context) (*Group, error) {
	shrunk, err := g.group.Shrink(ctx)
	if err != nil {
		return nil, err
	}
	return &Group{shrunk}, nil
}

// Lost returns the ranks of the group that this one knows to be lost, in order. Other ranks may learn of a loss
// sooner or later. It is empty without rte_base_survive, and waits for no other rank.
func (g *Group) Lost() []int { return g.group.Lost() }

// UntilLoss returns a context that also ends when a rank of the group is lost, or at once if one has been. Its
// [context.Cause] is then the *[PeerError]. Under rte_base_survive, it keeps a rank from waiting for a healthy one
// that has stopped its work to call [Group.Shrink]. The caller must call cancel. It does not block.
func (g *Group) UntilLoss(ctx context.Context) (_ context.Context, cancel context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	stop := g.group.Losses.Listen(func(lost *PeerError) {
		if g.group.Has(lost.Rank) {
			end(lost)
		}
	})
	return ctx, func() {
		stop()
		end(nil)
	}
}

// prepareToSurvive returns nil without rte_base_survive. It comes before the ranks connect, so that the
// launcher has heard from every rank by the time that any can be lost.
func prepareToSurvive(rt *framework.Runtime, launcher *control.Conn) (*group.Losses, error) {
	if !rte.Survive.Get(rt.Snapshot()) {
		return nil, nil
	}
	messenger, err := fixedModule(rt, pml.Framework)
	survivor, ok := messenger.(pml.Survivor)
	if !ok {
		return nil, cmp.Or(err, fmt.Errorf("%s is set, but pml/%s cannot go on after a rank is lost", rte.Survive.Name(), selectedComponent(rt, pml.Framework.Name())))
	}
	losses := group.Survive(survivor)
	losses.Listen(func(lost *PeerError) { launcher.Send(control.Message{Kind: control.Outlived, Peer: lost.Rank}) })
	launcher.Send(control.Message{Kind: control.Surviving})
	return losses, nil
}
