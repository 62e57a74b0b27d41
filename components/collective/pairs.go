package collective

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mca/mca/components/internal/raw"
	"github.com/mca/mca/components/rte/agree"
)

// pairs is what this rank sends straight to each other rank, and where it receives from each.
type pairs struct{ out, in buffers }

// buffers has one for each rank, or else for only one rank. The rest are empty.
type buffers struct {
	each     [][]byte
	only     []byte
	onlyRank int
}

func (b *buffers) of(rank int) []byte {
	switch {
	case b.each != nil:
		return b.each[rank]
	case rank == b.onlyRank:
		return b.only
	}
	return nil
}

// movePairs is a call in which only the two ranks of each pair know its length. With the comparison, the ranks add
// up a hash of each length that they send, less one of each that they expect. Lengths that all agree give 0.
func (g *Group) movePairs(ctx context.Context, c *Call, p pairs) error {
	sum, scratch := scratchOf[uint64](1)
	defer scratch.Release()
	if c.Invalid == nil {
		sum[0] = g.hashLengths(&p)
	}
	c.unequal = true
	t := reductionTransfer(KindAllReduce, 0, sum, sum, Op[uint64]{Combine: addHashes})
	return g.moveThen(ctx, c, &t, func() error {
		if sum[0] != 0 {
			return g.findWrongLength(ctx, &p)
		}
		return g.swapPairs(ctx, &p)
	})
}

func addHashes(acc, next []uint64) { acc[0] += next[0] }

func (g *Group) hashLengths(p *pairs) (sum uint64) {
	hash := func(from, to int, buf []byte) uint64 {
		// With one round for the length, the errors of two pairs could cancel out.
		return mix(mix(mix(uint64(from)<<32, uint64(to)), uint64(len(buf))), 0)
	}
	for peer := range g.Size() {
		if peer != g.Rank() {
			sum += hash(g.Rank(), peer, p.out.of(peer)) - hash(peer, g.Rank(), p.in.of(peer))
		}
	}
	return sum
}

// findWrongLength returns the same error on every rank, once they all know that there is one.
func (g *Group) findWrongLength(ctx context.Context, p *pairs) error {
	lengths, scratch := scratchOf[int64](2 * g.Size())
	defer scratch.Release()
	sent, offered := lengths[:g.Size()], lengths[g.Size():]
	for peer := range sent {
		sent[peer] = int64(len(p.out.of(peer)))
	}
	if err := g.moveMore(ctx, &Transfer{Kind: KindAllToAll, Size: lengthSize, Send: raw.Bytes(sent), Recv: raw.Bytes(offered)}); err != nil {
		return err
	}
	var wrong string
	for peer, length := range offered {
		if room := len(p.in.of(peer)); peer != g.Rank() && int64(room) != length {
			wrong = fmt.Sprintf("rank %d sends %d bytes to rank %d, which expects %d", peer, length, g.Rank(), room)
			break
		}
	}
	all, err := agree.Gather(ctx, g, wrong, nil)
	if err != nil {
		return err
	}
	return agree.Known(fmt.Errorf("%w: %s", ErrMismatch, cmp.Or(all...)))
}

// lengthSize is the number of bytes in a length, which travels as an int64.
const lengthSize = 8

// swapPairs sends no empty message, so ranks that have nothing for each other need no link.
func (g *Group) swapPairs(ctx context.Context, p *pairs) error {
	for distance := 1; distance < g.Size(); distance++ {
		to, from := g.ahead(distance), g.ahead(-distance)
		var err error
		switch data, buf := p.out.of(to), p.in.of(from); {
		case len(data) > 0 && len(buf) > 0:
			err = g.Swap(ctx, to, data, from, buf)
		case len(data) > 0:
			err = g.SendTo(ctx, to, data)
		case len(buf) > 0:
			err = g.RecvFrom(ctx, from, buf)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
