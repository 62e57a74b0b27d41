package collective

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mca/mca/components/rte/agree"
)

// Split makes a group of the ranks that give the same color, ordered by key. A negative color gives nil.
func (g *Group) Split(ctx context.Context, color, key int) (sub *Group, err error) {
	type choice struct{ Color, Key int }
	err = g.Run(ctx, Call{Name: "Split"}, func() error {
		g.splits++
		choices, err := agree.Gather(ctx, g, choice{color, key}, nil)
		if err != nil || color < 0 {
			return err
		}
		var ranks []int
		for rank, c := range choices {
			if c.Color == color {
				ranks = append(ranks, rank)
			}
		}
		slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(choices[a].Key, choices[b].Key) })
		sub = newGroup(g.Subgroup(g.splits, color, ranks), g.job, nil)
		return nil
	})
	return sub, err
}

// Copy makes a new group of the same ranks in the same order, if all give the same description of its layout.
func (g *Group) Copy(ctx context.Context, c Call, layout string) (copied *Group, err error) {
	err = g.Run(ctx, c, func() error {
		layouts, err := agree.Gather(ctx, g, layout, nil)
		err = cmp.Or(err, agree.Same(layouts, func(first string, rank int, other string) error {
			return fmt.Errorf("%w: rank 0 gave %s, and rank %d %s", ErrMismatch, first, rank, other)
		}))
		if err != nil {
			return err
		}
		ranks := make([]int, g.Size())
		for rank := range ranks {
			ranks[rank] = rank
		}
		g.splits++
		copied = newGroup(g.Subgroup(g.splits, 0, ranks), g.job, nil)
		return nil
	})
	return copied, err
}

// Part returns the group of some of g's ranks, this one among them, for a module's own use. Parts that
// have a rank in common need different numbers. It does not block.
func (g *Group) Part(number int, ranks []int) *Group {
	const noSplit = 0 // those of Split count from 1
	return newGroup(g.Subgroup(noSplit, number, ranks), g.job, g)
}

// callersGroup returns the group whose collective the program called.
func (g *Group) callersGroup() *Group {
	if g.whole == nil {
		return g
	}
	return g.whole.callersGroup()
}

// callersRank returns a rank's number in the group whose collective the program called.
func (g *Group) callersRank(rank int) int {
	if g.whole == nil {
		return rank
	}
	return g.whole.callersRank(g.whole.FromJobRank(g.jobRank(rank)))
}

// jobRank returns a rank's number in the whole job.
func (g *Group) jobRank(rank int) int { return g.Envelope(rank, Tag).Rank }
