package collective

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"weak"

	"github.com/mca/mca/components/collective/internal/survivors"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/group"
	"github.com/mca/mca/components/rte"
)

// The colors of Split are never negative, so these give contexts of their own.
const (
	agreementColor = -1
	survivorsColor = -2
)

// Shrink makes a group of the ranks that are neither lost nor have left. Unlike a collective, it works after a loss.
func (g *Group) Shrink(ctx context.Context) (*Group, error) {
	if g.Profile != nil {
		defer g.Profile.Record("Shrink", 0, time.Now())
	}
	shrunk, err := g.shrink(ctx)
	if err != nil {
		return nil, fmt.Errorf("Shrink: %w", err)
	}
	return shrunk, nil
}

func (g *Group) shrink(ctx context.Context) (*Group, error) {
	switch {
	case g.Losses == nil:
		return nil, fmt.Errorf("the job does not survive a lost rank; set %s to true", rte.Survive.Name())
	case g.job.inCheckpoint.Load():
		return nil, errInCheckpoint
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !g.running.TryLock():
		return nil, errBusy
	}
	defer g.running.Unlock()
	if g.shrinkInterrupted != nil {
		return nil, fmt.Errorf("an earlier call on the group was interrupted: %w", g.shrinkInterrupted)
	}
	g.shrinks++
	everyone := make([]int, g.Size())
	for rank := range everyone {
		everyone[rank] = rank
	}
	// No loss fails the messages of this subgroup as a whole, since it depends on no group.
	ranks, err := g.agreeOnSurvivors(ctx, g.Subgroup(g.shrinks, agreementColor, everyone))
	if err != nil {
		g.shrinkInterrupted = err
		return nil, err
	}
	if !slices.Contains(ranks, g.Rank()) {
		return nil, &pml.PeerError{Rank: g.jobRank(g.Rank()), Err: errors.New("the other ranks have gone on without it")}
	}
	return newGroup(g.Subgroup(g.shrinks, survivorsColor, ranks), g.job, nil), nil
}

// agreeOnSurvivors has the waits in a subgroup show as those of Shrink in g.
func (g *Group) agreeOnSurvivors(ctx context.Context, subgroup *group.Group) ([]int, error) {
	g.name.set("Shrink")
	key := subgroup.Envelope(0, Tag).Context
	g.job.groups.Store(key, weak.Make(g))
	defer g.job.groups.Delete(key)
	ranks, err := survivors.Agree(ctx, agreementNetwork{subgroup}, g.Lost())
	g.job.nameInError(err)
	return ranks, err
}

type agreementNetwork struct{ *group.Group }

func (n agreementNetwork) Send(ctx context.Context, to int, data []byte) error {
	envelope := n.Envelope(to, Tag)
	return goneIfNamed(n.Messenger.Send(ctx, envelope, data, pml.Standard), envelope.Rank)
}

func (n agreementNetwork) Recv(ctx context.Context, from int, buf []byte) error {
	envelope := n.Envelope(from, Tag)
	_, err := n.Messenger.Recv(ctx, envelope, buf)
	return goneIfNamed(err, envelope.Rank)
}

// goneIfNamed tells the end of the other rank from that of this one.
func goneIfNamed(err error, jobRank int) error {
	if peer, ok := errors.AsType[*pml.PeerError](err); ok && peer.Rank == jobRank {
		return survivors.ErrGone
	}
	return err
}
