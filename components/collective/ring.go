package collective

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/internal/raw"
)

// AllGather puts every rank's share into all, on every rank.
func (g *Group) AllGather(ctx context.Context, share, all []byte) error {
	return g.Run(ctx, Call{Name: "AllGather", Size: len(share), Invalid: g.checkWhole(all, share)}, func() error {
		block := func(rank int) []byte { return all[rank*len(share):][:len(share)] }
		copy(block(g.Rank()), share)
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

// AllToAll sends part i of data to rank i, and receives part i of buf from it.
func (g *Group) AllToAll(ctx context.Context, data, buf []byte) error {
	size := len(data) / g.Size()
	c := Call{Name: "AllToAll", Size: len(data)}
	switch {
	case len(data)%g.Size() != 0:
		c.Invalid = fmt.Errorf("%d bytes do not make %d equal parts", len(data), g.Size())
	case raw.Overlap(data, buf):
		c.Invalid = raw.ErrOverlap
	default:
		c.Invalid = g.checkWhole(buf, data[:size])
	}
	return g.Run(ctx, c, func() error {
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
