package tuned

import (
	"context"
	"math/bits"

	"github.com/mca/mca/components/collective"
)

// A tree is this rank's view of the binomial tree under a root. A rank's place is its distance ahead
// of the root. Its branch is itself and its descendants, whose places follow its own without a gap.
type tree struct {
	*module
	root, place int
	// span is the distance back to the parent, and the most places that the branch can have.
	span int
}

func (m *module) tree(root int) tree {
	t := tree{module: m, root: root, place: m.ahead(-root)}
	t.span = t.place & -t.place
	if t.isRoot() {
		t.span = 1 << bits.Len(uint(m.Size()-1))
	}
	return t
}

func (t tree) isRoot() bool { return t.place == 0 }

func (t tree) branchSize() int { return min(t.span, t.Size()-t.place) }

// A move passes the data of the places from one up to another between this rank and a peer.
type move func(peer, from, to int) error

// down receives the branch's data from the parent, and sends each child its own, the largest branch first.
func (t tree) down(recv, send move) error {
	if !t.isRoot() {
		if err := recv(t.ahead(-t.span), t.place, t.place+t.branchSize()); err != nil {
			return err
		}
	}
	for child := t.span / 2; child > 0; child /= 2 {
		if child >= t.branchSize() {
			continue
		}
		if err := send(t.ahead(child), t.place+child, min(t.place+2*child, t.Size())); err != nil {
			return err
		}
	}
	return nil
}

// up is the reverse of down.
func (t tree) up(recv, send move) error {
	for child := 1; child < t.branchSize(); child *= 2 {
		if err := recv(t.ahead(child), t.place+child, min(t.place+2*child, t.Size())); err != nil {
			return err
		}
	}
	if t.isRoot() {
		return nil
	}
	return send(t.ahead(-t.span), t.place, t.place+t.branchSize())
}

func (t tree) broadcast(ctx context.Context, buf []byte) error {
	return t.down(
		func(peer, _, _ int) error { return t.RecvFrom(ctx, peer, buf) },
		func(peer, _, _ int) error { return t.SendTo(ctx, peer, buf) })
}

// scatterAllGather is a broadcast in which no rank sends much more than the buffer's length.
func (t tree) scatterAllGather(ctx context.Context, buf []byte) error {
	blocks := func(from, to int) []byte { return buf[len(buf)*from/t.Size() : len(buf)*to/t.Size()] }
	err := t.down(
		func(peer, from, to int) error { return t.RecvFrom(ctx, peer, blocks(from, to)) },
		func(peer, from, to int) error { return t.SendTo(ctx, peer, blocks(from, to)) })
	if err != nil {
		return err
	}
	// The blocks go round the ring as far as the root, whose buffer is only to be read.
	for step := range t.Size() - 1 {
		out, in := (t.place-step+t.Size())%t.Size(), (t.place-step-1+t.Size())%t.Size()
		switch t.place {
		case 0:
			err = t.SendTo(ctx, t.ahead(1), blocks(out, out+1))
		case t.Size() - 1:
			err = t.RecvFrom(ctx, t.ahead(-1), blocks(in, in+1))
		default:
			err = t.shift(ctx, 1, blocks(out, out+1), blocks(in, in+1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t tree) gather(ctx context.Context, transfer *collective.Transfer) error {
	b := t.branch(transfer.Send, transfer.Recv, transfer.Size)
	defer b.release()
	if b.scratch != nil {
		copy(b.held, transfer.Send)
	}
	return t.up(
		func(peer, from, to int) error { return b.move(ctx, t.RecvFrom, peer, from, to) },
		func(peer, from, to int) error { return b.move(ctx, t.SendTo, peer, from, to) })
}

func (t tree) scatter(ctx context.Context, transfer *collective.Transfer) error {
	b := t.branch(transfer.Recv, transfer.Send, transfer.Size)
	defer b.release()
	err := t.down(
		func(peer, from, to int) error { return b.move(ctx, t.RecvFrom, peer, from, to) },
		func(peer, from, to int) error { return b.move(ctx, t.SendTo, peer, from, to) })
	if err == nil && b.scratch != nil {
		copy(transfer.Recv, b.held)
	}
	return err
}

// A branch holds the shares that pass through this rank: by rank at the root, and elsewhere by place.
type branch struct {
	tree
	held      []byte
	scratch   *collective.Scratch // nil if held is the caller's
	shareSize int
}

func (t tree) branch(share, all []byte, shareSize int) branch {
	b := branch{tree: t, held: share, shareSize: shareSize}
	if t.isRoot() {
		b.held = all
	} else if t.branchSize() > 1 {
		b.scratch = collective.NewScratch(t.branchSize() * shareSize)
		b.held = b.scratch.Bytes
	}
	return b
}

func (b branch) release() {
	if b.scratch != nil {
		b.scratch.Release()
	}
}

// shares returns those of a run of places whose ranks do not wrap round.
func (b branch) shares(from, to int) []byte {
	first := from - b.place
	if b.isRoot() {
		first = (from + b.root) % b.Size()
	}
	return b.held[first*b.shareSize:][:(to-from)*b.shareSize]
}

// move sends or receives the shares of a run of places. It cuts the run at rank 0, so that the root needs no copy.
func (b branch) move(ctx context.Context, sendOrRecv func(context.Context, int, []byte) error, peer, from, to int) error {
	if cut := b.Size() - b.root; from < cut && cut < to {
		if err := sendOrRecv(ctx, peer, b.shares(from, cut)); err != nil {
			return err
		}
		from = cut
	}
	return sendOrRecv(ctx, peer, b.shares(from, to))
}
