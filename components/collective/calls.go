package collective

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/internal/raw"
)

// Barrier returns once every rank has called it. Comparing the call is all that it needs.
func (g *Group) Barrier(ctx context.Context) error {
	return g.move(ctx, &Call{Name: "Barrier"}, &Transfer{})
}

// Broadcast copies the root's buf into every other rank's.
func (g *Group) Broadcast(ctx context.Context, root int, buf []byte) error {
	t := g.broadcastOf(root, buf)
	return g.move(ctx, &Call{Name: "Broadcast", Root: root, Size: len(buf)}, &t)
}

func (g *Group) broadcastOf(root int, buf []byte) Transfer {
	if g.Rank() == root {
		return Transfer{Kind: KindBroadcast, Root: root, Size: len(buf), Send: buf}
	}
	return Transfer{Kind: KindBroadcast, Root: root, Size: len(buf), Recv: buf}
}

// Gather puts every rank's share into the root's all.
func (g *Group) Gather(ctx context.Context, root int, share, all []byte) error {
	c := Call{Name: "Gather", Root: root, Size: len(share)}
	t := Transfer{Kind: KindGather, Root: root, Size: len(share), Send: share}
	if g.Rank() == root {
		c.Invalid = g.gatherInto(&t, all)
	}
	return g.move(ctx, &c, &t)
}

// AllGather puts every rank's share into all, on every rank.
func (g *Group) AllGather(ctx context.Context, share, all []byte) error {
	t := Transfer{Kind: KindAllGather, Size: len(share), Send: share}
	invalid := g.gatherInto(&t, all)
	return g.move(ctx, &Call{Name: "AllGather", Size: len(share), Invalid: invalid}, &t)
}

// gatherInto copies this rank's share to its place in all.
func (g *Group) gatherInto(t *Transfer, all []byte) error {
	if err := g.checkWhole(all, t.Send); err != nil {
		return err
	}
	place := t.Share(all, g.Rank())
	raw.Copy(place, t.Send)
	// It may lie where another's will arrive. Otherwise the original is quicker to send than the fresh copy.
	if raw.Overlap(t.Send, all) {
		t.Send = place
	}
	t.Recv = all
	return nil
}

// Scatter puts part i of the root's all into the share of rank i.
func (g *Group) Scatter(ctx context.Context, root int, all, share []byte) error {
	c := Call{Name: "Scatter", Root: root, Size: len(share)}
	t := Transfer{Kind: KindScatter, Root: root, Size: len(share), Recv: share}
	if g.Rank() == root {
		c.Invalid, t.Send, t.Recv = g.checkWhole(all, share), all, nil
	}
	err := g.move(ctx, &c, &t)
	if err == nil && g.Rank() == root {
		raw.Copy(share, t.Share(all, root))
	}
	return err
}

// AllToAll sends part i of data to rank i, and receives part i of buf from it.
func (g *Group) AllToAll(ctx context.Context, data, buf []byte) error {
	c := Call{Name: "AllToAll", Size: len(data)}
	t := Transfer{Kind: KindAllToAll, Size: len(data) / g.Size(), Send: data, Recv: buf}
	switch {
	case t.Size*g.Size() != len(data):
		c.Invalid = fmt.Errorf("%d bytes do not make %d equal parts", len(data), g.Size())
	case raw.Overlap(data, buf):
		c.Invalid = raw.ErrOverlap
	default:
		c.Invalid = g.checkWhole(buf, data[:t.Size])
	}
	err := g.move(ctx, &c, &t)
	if err == nil {
		raw.Copy(t.Share(buf, g.Rank()), t.Share(data, g.Rank()))
	}
	return err
}

// checkWhole fails unless whole has room for exactly one share for each rank.
func (g *Group) checkWhole(whole, share []byte) error {
	if len(whole) != g.Size()*len(share) {
		return fmt.Errorf("%d shares of %d bytes need a buffer of %d, not %d", g.Size(), len(share), g.Size()*len(share), len(whole))
	}
	return nil
}
