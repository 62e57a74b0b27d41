package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// GatherV puts the share of rank i into the root's all[i].
func (g *Group) GatherV(ctx context.Context, root int, share []byte, all [][]byte) error {
	c := Call{Name: "GatherV", Root: root, Size: len(share)}
	if g.Rank() == root {
		c.Invalid = g.gatherIntoEach(share, all)
	}
	return g.movePairs(ctx, &c, g.gatherPairs(root, share, all))
}

func (g *Group) gatherPairs(root int, share []byte, all [][]byte) pairs {
	if g.Rank() == root {
		return pairs{in: buffers{each: all}}
	}
	return pairs{out: buffers{only: share, onlyRank: root}}
}

// ScatterV puts the root's all[i] into the share of rank i.
func (g *Group) ScatterV(ctx context.Context, root int, all [][]byte, share []byte) error {
	c := Call{Name: "ScatterV", Root: root, Size: len(share)}
	p := pairs{in: buffers{only: share, onlyRank: root}}
	if g.Rank() == root {
		c.Invalid, p = g.checkEach(all, share), pairs{out: buffers{each: all}}
	}
	err := g.movePairs(ctx, &c, p)
	if err == nil && g.Rank() == root {
		copy(share, all[root])
	}
	return err
}

// AllToAllV sends parts[i] to rank i, and receives bufs[i] from it.
func (g *Group) AllToAllV(ctx context.Context, parts, bufs [][]byte) error {
	c := Call{Name: "AllToAllV"}
	for _, part := range parts {
		c.Size += len(part)
	}
	if len(parts) != g.Size() {
		c.Invalid = fmt.Errorf("%d ranks need as many parts, not %d", g.Size(), len(parts))
	} else {
		c.Invalid = cmp.Or(g.checkEach(bufs, parts[g.Rank()]), checkApart(bufs, parts))
	}
	err := g.movePairs(ctx, &c, pairs{out: buffers{each: parts}, in: buffers{each: bufs}})
	if err == nil {
		copy(bufs[g.Rank()], parts[g.Rank()])
	}
	return err
}

// mostPadded is the most bytes that an AllGatherV passes through the module, with every share padded to the longest.
// Above it, the padding and the extra copy cost more than the steps of a ring.
const mostPadded = 256 << 10

// AllGatherV puts the share of rank i into all[i], on every rank.
func (g *Group) AllGatherV(ctx context.Context, share []byte, all [][]byte) error {
	c := Call{Name: "AllGatherV", Size: len(share), Invalid: g.gatherIntoEach(share, all), unequal: true}
	longest := 0
	for _, buf := range all {
		c.lengths = mix(c.lengths, uint64(len(buf)))
		longest = max(longest, len(buf))
	}
	if c.Invalid != nil || longest*g.Size() > mostPadded {
		return g.Run(ctx, c, func() error { return g.RingAllGather(ctx, func(rank int) []byte { return all[rank] }) })
	}
	padded := NewScratch(longest * g.Size())
	defer padded.Release()
	t := g.allGatherIn(padded.Bytes)
	clear(t.Send[copy(t.Send, all[g.Rank()]):])
	if err := g.move(ctx, &c, &t); err != nil {
		return err
	}
	for rank, buf := range all {
		copy(buf, t.Share(t.Recv, rank))
	}
	return nil
}

// allGatherIn returns the transfer that fills whole with equal shares. The caller fills Send, this rank's.
func (g *Group) allGatherIn(whole []byte) Transfer {
	t := Transfer{Kind: KindAllGather, Size: len(whole) / g.Size(), Recv: whole}
	t.Send = t.Share(whole, g.Rank())
	return t
}

// gatherIntoEach moves this rank's share to its buffer, since it may lie where another's will arrive.
func (g *Group) gatherIntoEach(share []byte, all [][]byte) error {
	err := cmp.Or(g.checkEach(all, share), checkApart(all, nil))
	if err == nil {
		copy(all[g.Rank()], share)
	}
	return err
}

// checkEach fails unless there is a buffer for each rank, and this rank's is as long as its share.
func (g *Group) checkEach(all [][]byte, share []byte) error {
	switch {
	case len(all) != g.Size():
		return fmt.Errorf("%d ranks need as many buffers, not %d", g.Size(), len(all))
	case len(all[g.Rank()]) != len(share):
		return fmt.Errorf("rank %d has a share of %d bytes, but its own buffer has %d", g.Rank(), len(share), len(all[g.Rank()]))
	}
	return nil
}

var errBuffersOverlap = errors.New("a buffer to receive into overlaps another buffer of the call")

// checkApart fails if a buffer that is written overlaps any other.
func checkApart(written, read [][]byte) error {
	type span struct {
		start, end uintptr
		written    bool
	}
	spans, scratch := scratchOf[span](len(written) + len(read))
	defer scratch.Release()
	spans = spans[:0]
	for i, list := range [...][][]byte{written, read} {
		for _, buf := range list {
			if len(buf) > 0 {
				start := uintptr(unsafe.Pointer(&buf[0]))
				spans = append(spans, span{start, start + uintptr(len(buf)), i == 0})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var writtenEnd, anyEnd uintptr
	for _, s := range spans {
		if s.start < writtenEnd || s.written && s.start < anyEnd {
			return errBuffersOverlap
		}
		anyEnd = max(anyEnd, s.end)
		if s.written {
			writtenEnd = s.end
		}
	}
	return nil
}
