package collective

import (
	"cmp"
	"context"

	"github.com/mca/mca/components/pml"
)

// SendTo sends a message of the running collective.
func (g *Group) SendTo(ctx context.Context, rank int, data []byte) error {
	return g.Messenger.Send(ctx, g.Envelope(rank, Tag), data, pml.Standard)
}

// RecvFrom receives a message of the running collective.
func (g *Group) RecvFrom(ctx context.Context, rank int, buf []byte) error {
	_, err := g.Messenger.Recv(ctx, g.Envelope(rank, Tag), buf)
	return err
}

// Swap does a [Group.SendTo] and a [Group.RecvFrom] at once.
func (g *Group) Swap(ctx context.Context, to int, data []byte, from int, buf []byte) error {
	_, sendErr, recvErr := g.SendRecv(ctx, g.Envelope(to, Tag), data, g.Envelope(from, Tag), buf)
	return cmp.Or(sendErr, recvErr)
}

// RingAllGather passes blocks round the ring until each rank, which begins with its own, has them all.
func (g *Group) RingAllGather(ctx context.Context, block func(rank int) []byte) error {
	for step := range g.Size() - 1 {
		if err := g.shift(ctx, 1, block(g.ahead(-step)), block(g.ahead(-step-1))); err != nil {
			return err
		}
	}
	return nil
}

// ahead returns the rank at a distance from this one, wrapping round after the last. The distance is at least -size.
func (g *Group) ahead(distance int) int { return (g.Rank() + distance + g.Size()) % g.Size() }

// shift sends to the rank at a distance ahead, and receives from the one as far behind.
func (g *Group) shift(ctx context.Context, distance int, data, buf []byte) error {
	return g.Swap(ctx, g.ahead(distance), data, g.ahead(-distance), buf)
}
