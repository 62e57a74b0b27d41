package job

import (
	"context"
	"fmt"
)

// AllGather is a collective that puts every rank's share into all, in the order of the ranks, on
// every rank. Shares are equally long, and all is exactly as long as they are together.
// The share may be a part of all.
func (g *Group) AllGather(ctx context.Context, share, all []byte) error {
	return g.collective(ctx, call{kind: allGatherCall, size: len(share)}, g.checkWhole(all, share), func() error {
		block := func(rank int) []byte { return all[rank*len(share):][:len(share)] }
		copy(block(g.rank), share)
		return g.ringAllGather(ctx, block)
	})
}

// ringAllGather passes blocks round the ring until each rank, which begins with its own, has them all.
func (g *Group) ringAllGather(ctx context.Context, block func(rank int) []byte) error {
	for step := range g.Size() - 1 {
		if err := g.shift(ctx, 1, block(g.ahead(-step)), block(g.ahead(-step-1))); err != nil {
			return err
		}
	}
	return nil
}

// AllToAll is a collective that cuts data into one equal part for each rank, and sends each its
// part. What rank i sent becomes part i of buf, which is as long as data and must not overlap it.
func (g *Group) AllToAll(ctx context.Context, data, buf []byte) error {
	size := len(data) / g.Size()
	var wrong error
	switch {
	case len(data)%g.Size() != 0:
		wrong = fmt.Errorf("%d bytes do not make %d equal parts", len(data), g.Size())
	case overlap(data, buf):
		wrong = errOverlap
	default:
		wrong = g.checkWhole(buf, data[:size])
	}
	return g.collective(ctx, call{kind: allToAllCall, size: len(data)}, wrong, func() error {
		part := func(whole []byte, distance int) []byte { return whole[g.ahead(distance)*size:][:size] }
		copy(part(buf, 0), part(data, 0))
		for distance := 1; distance < g.Size(); distance++ {
			if err := g.shift(ctx, distance, part(data, distance), part(buf, -distance)); err != nil {
				return err
			}
		}
		return nil
	})
}
