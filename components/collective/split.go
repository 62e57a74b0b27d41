package collective

import (
	"cmp"
	"context"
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
		sub = &Group{Group: g.Subgroup(g.splits, color, ranks), inCheckpoint: g.inCheckpoint}
		return nil
	})
	return sub, err
}
