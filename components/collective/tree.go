package collective

import (
	"context"
	"math/bits"
	"slices"
)

// A tree is this rank's view of the binomial tree under a root. A rank's place is its distance ahead
// of the root. Its branch is itself and its descendants, whose places follow its own without a gap.
type tree struct {
	*Group
	root, place int
	// span is the distance back to the parent, and the most places that the branch can have.
	span int
}

func (g *Group) tree(root int) tree {
	t := tree{Group: g, root: root, place: g.ahead(-root)}
	t.span = t.place & -t.place
	if t.isRoot() {
		t.span = 1 << bits.Len(uint(g.Size()-1))
	}
	return t
}

func (t tree) isRoot() bool { return t.place == 0 }

func (t tree) branchSize() int { return min(t.span, t.Size()-t.place) }

// children returns the distance ahead of each, which is also its span. The smallest branch is first.
func (t tree) children() []int {
	var distances []int
	for distance := 1; distance < t.branchSize(); distance *= 2 {
		distances = append(distances, distance)
	}
	return distances
}

// Broadcast copies the root's buf into every other rank's.
func (g *Group) Broadcast(ctx context.Context, root int, buf []byte) error {
	return g.Run(ctx, Call{Name: "Broadcast", Root: root, Size: len(buf)}, func() error {
		return g.tree(root).broadcast(ctx, buf)
	})
}

func (t tree) broadcast(ctx context.Context, buf []byte) error {
	if !t.isRoot() {
		if err := t.recvAhead(ctx, -t.span, buf); err != nil {
			return err
		}
	}
	for _, child := range slices.Backward(t.children()) {
		if err := t.sendAhead(ctx, child, buf); err != nil {
			return err
		}
	}
	return nil
}

// Gather puts every rank's share into the root's all.
func (g *Group) Gather(ctx context.Context, root int, share, all []byte) error {
	return g.Run(ctx, Call{Name: "Gather", Root: root, Size: len(share), Invalid: g.checkRoot(root, all, share)}, func() error {
		b := g.tree(root).branch(share, all)
		copy(b.shares(b.place, b.place+1), share)
		for _, child := range b.children() {
			if err := b.transferWithChild(ctx, g.recvAhead, child); err != nil {
				return err
			}
		}
		return b.transferWithParent(ctx, g.sendAhead)
	})
}

// Scatter puts part i of the root's all into the share of rank i.
func (g *Group) Scatter(ctx context.Context, root int, all, share []byte) error {
	return g.Run(ctx, Call{Name: "Scatter", Root: root, Size: len(share), Invalid: g.checkRoot(root, all, share)}, func() error {
		b := g.tree(root).branch(share, all)
		if err := b.transferWithParent(ctx, g.recvAhead); err != nil {
			return err
		}
		for _, child := range slices.Backward(b.children()) {
			if err := b.transferWithChild(ctx, g.sendAhead, child); err != nil {
				return err
			}
		}
		copy(share, b.shares(b.place, b.place+1))
		return nil
	})
}

func (g *Group) checkRoot(root int, all, share []byte) error {
	if g.Rank() != root {
		return nil
	}
	return g.checkWhole(all, share)
}

// A branch holds the shares that pass through this rank: by rank at the root, and elsewhere by place.
type branch struct {
	tree
	held      []byte
	shareSize int
}

func (t tree) branch(share, all []byte) branch {
	b := branch{tree: t, held: share, shareSize: len(share)}
	if t.isRoot() {
		b.held = all
	} else if t.branchSize() > 1 {
		b.held = make([]byte, t.branchSize()*len(share))
	}
	return b
}

// shares returns those of a run of places whose ranks do not wrap round.
func (b branch) shares(from, to int) []byte {
	first := from - b.place
	if b.isRoot() {
		first = (from + b.root) % b.Size()
	}
	return b.held[first*b.shareSize:][:(to-from)*b.shareSize]
}

// A transfer is sendAhead or recvAhead.
type transfer func(ctx context.Context, distance int, data []byte) error

func (b branch) transferWithChild(ctx context.Context, move transfer, child int) error {
	return b.transferShares(ctx, move, child, b.place+child, min(b.place+2*child, b.Size()))
}

func (b branch) transferWithParent(ctx context.Context, move transfer) error {
	if b.isRoot() {
		return nil
	}
	return b.transferShares(ctx, move, -b.span, b.place, b.place+b.branchSize())
}

// transferShares moves the shares of a run of places. It cuts the run at rank 0, so that the root needs no copy.
func (b branch) transferShares(ctx context.Context, move transfer, distance, from, to int) error {
	if cut := b.Size() - b.root; from < cut && cut < to {
		if err := move(ctx, distance, b.shares(from, cut)); err != nil {
			return err
		}
		from = cut
	}
	return move(ctx, distance, b.shares(from, to))
}
