package collective

import (
	"context"
	"errors"
	"slices"

	"github.com/mca/mca/components/pml"
)

// Doubling is the [Module] that does every transfer by recursive doubling. In each round a rank swaps all
// that it knows with the rank across one level of the [Tree]. The second rank of a leaf sits the rounds
// out: it tells the first before them, and hears from it afterwards.
//
// Who sends to whom is the same for every call, so each message carries the comparison in front of its
// data, and ranks that disagree still stay in step. Every rank gets all the data, which suits small calls.
type Doubling struct {
	Group *Group

	// known is this rank's next message, and incoming has room for another's.
	known, incoming []byte
	// comparison stands in for that of a caller who has none.
	comparison, theirs Comparison
	// skipped counts the calls that this rank skipped, and whose messages it has yet to receive.
	skipped int
}

// A round is one step of a rank.
type round struct {
	peer        int
	sends, gets bool
	// last says that the peer's message has the whole result.
	last bool
}

func (d *Doubling) rounds(yield func(round) bool) {
	rank, tree := d.Group.Rank(), TreeOf(d.Group.Size())
	leaf, partner := tree.Leaf(rank)
	if partner >= 0 && partner < rank {
		_ = yield(round{peer: partner, sends: true}) && yield(round{peer: partner, gets: true, last: true})
		return
	}
	if partner >= 0 && !yield(round{peer: partner, gets: true}) {
		return
	}
	for distance := 1; distance < tree.Leaves; distance *= 2 {
		if !yield(round{peer: tree.Rank(leaf ^ distance), sends: true, gets: true}) {
			return
		}
	}
	if partner >= 0 {
		yield(round{peer: partner, sends: true})
	}
}

// Gathered returns how many bytes of a transfer each rank holds after the last round.
func (d *Doubling) Gathered(t *Transfer) int {
	ranks := d.Group.Size()
	switch t.Kind {
	case KindGather, KindScatter, KindAllGather:
		return ranks * t.Size
	case KindAllToAll:
		return ranks * ranks * t.Size
	}
	return t.Size
}

// mostKept is the size of the largest buffers that are kept for the next call.
const mostKept = 4 << 20

// Run does what [Module] says.
func (d *Doubling) Run(ctx context.Context, t *Transfer, c *Comparison) error {
	if c == nil {
		d.comparison = Comparison{}
		c = &d.comparison
	}
	room := ComparisonSize + d.Gathered(t)
	d.known = append(slices.Grow(d.known[:0], room)[:ComparisonSize], t.Send...)
	d.incoming = slices.Grow(d.incoming[:0], room)
	if err := d.DropSkipped(ctx); err != nil {
		return err
	}
	for r := range d.rounds {
		if !c.Agreed() {
			d.known = d.known[:ComparisonSize]
		}
		copy(d.known, c.Bytes())
		if err := d.communicate(ctx, r, room); err != nil {
			return err
		}
		if r.gets {
			d.learn(r, t, c)
		}
	}
	if c.Agreed() {
		d.deliver(t, d.known[ComparisonSize:])
	}
	if room > mostKept {
		d.known, d.incoming = nil, nil
	}
	return nil
}

func (d *Doubling) communicate(ctx context.Context, r round, room int) error {
	g, peer := d.Group, d.Group.Envelope(r.peer, Tag)
	var status pml.Status
	var sendErr, recvErr error
	switch {
	case !r.gets:
		return g.SendTo(ctx, r.peer, d.known)
	case r.sends:
		status, sendErr, recvErr = g.SendRecv(ctx, peer, d.known, peer, d.incoming[:room])
	default:
		status, recvErr = g.Messenger.Recv(ctx, peer, d.incoming[:room])
	}
	d.incoming = d.incoming[:min(status.Size, room)]
	// A message that is too long is from another call, as the comparison in front of it will show.
	if sendErr != nil || errors.Is(recvErr, pml.ErrTruncated) {
		return sendErr
	}
	return recvErr
}

// learn joins the incoming message to what this rank knows, with the lower ranks' data first.
func (d *Doubling) learn(r round, t *Transfer, c *Comparison) {
	copy(d.theirs.Bytes(), d.incoming)
	c.Merge(&d.theirs)
	if !c.Agreed() {
		return
	}
	if r.peer < d.Group.Rank() {
		d.known, d.incoming = d.incoming, d.known
	}
	switch higher := d.incoming[ComparisonSize:]; {
	case r.last:
	case t.Kind == KindReduce || t.Kind == KindAllReduce:
		t.Reduction.Combine(d.known[ComparisonSize:], higher)
	default:
		d.known = append(d.known, higher...)
	}
}

// deliver takes this rank's result out of what all ranks gave.
func (d *Doubling) deliver(t *Transfer, all []byte) {
	rank, ranks := d.Group.Rank(), d.Group.Size()
	switch t.Kind {
	case KindScatter:
		copy(t.Recv, t.Share(all, rank))
	case KindAllToAll:
		for from := range ranks {
			copy(t.Share(t.Recv, from), t.Share(all, from*ranks+rank))
		}
	default:
		copy(t.Recv, all)
	}
}

// Skip sends this rank's part of every round without waiting for the others'.
func (d *Doubling) Skip(ctx context.Context) error {
	g := d.Group
	message := Skipped(g, g.Rank()).Bytes()
	for r := range d.rounds {
		if !r.sends {
			continue
		}
		if _, err := g.Messenger.StartSend(ctx, g.Envelope(r.peer, Tag), message, pml.Standard); err != nil {
			return err
		}
	}
	d.skipped++
	return nil
}

// DropSkipped receives what the others sent in the calls that this rank skipped. Run begins with it,
// and any other receive in the group must come after it.
func (d *Doubling) DropSkipped(ctx context.Context) error {
	for ; d.skipped > 0; d.skipped-- {
		for r := range d.rounds {
			if !r.gets {
				continue
			}
			if err := d.Group.RecvFrom(ctx, r.peer, nil); err != nil && !errors.Is(err, pml.ErrTruncated) {
				return err
			}
		}
	}
	return nil
}
