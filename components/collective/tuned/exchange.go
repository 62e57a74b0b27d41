package tuned

import (
	"context"

	"github.com/mca/mca/components/collective"
)

// bruckAllGather collects the shares from this rank's onwards, twice as many in each round, and then rotates them into place.
func (m *module) bruckAllGather(ctx context.Context, t *collective.Transfer) error {
	scratch := collective.NewScratch(len(t.Recv))
	defer scratch.Release()
	known := scratch.Bytes
	copy(known, t.Send)
	for distance := 1; distance < m.Size(); distance *= 2 {
		size := min(distance, m.Size()-distance) * t.Size
		if err := m.shift(ctx, -distance, known[:size], known[distance*t.Size:][:size]); err != nil {
			return err
		}
	}
	wrapped := copy(t.Recv[m.Rank()*t.Size:], known)
	copy(t.Recv, known[wrapped:])
	return nil
}

func (m *module) pairwiseAllToAll(ctx context.Context, t *collective.Transfer) error {
	for step := 1; step < m.Size(); step++ {
		to, from := m.partners(step)
		if err := m.Swap(ctx, to, t.Share(t.Send, to), from, t.Share(t.Recv, from)); err != nil {
			return err
		}
	}
	return nil
}

// partners returns whom to send to and receive from in a step, from 1, of meeting every other rank.
// If the size allows, they are one rank, so that a step holds up only the two.
func (m *module) partners(step int) (to, from int) {
	if m.isPowerOfTwo() {
		return m.Rank() ^ step, m.Rank() ^ step
	}
	return m.ahead(step), m.ahead(-step)
}

// bruckAllToAll sends the part for the rank i places ahead one hop for each bit of i. On its way, that
// part is held where the one from i places behind belongs, which is what it becomes.
func (m *module) bruckAllToAll(ctx context.Context, t *collective.Transfer) error {
	held := func(i int) []byte { return t.Share(t.Recv, m.ahead(-i)) }
	for i := 1; i < m.Size(); i++ {
		copy(held(i), t.Share(t.Send, m.ahead(i)))
	}
	scratch := collective.NewScratch(len(t.Send))
	defer scratch.Release()
	for bit := 1; bit < m.Size(); bit *= 2 {
		out := scratch.Bytes[:0] // at most half of the parts
		for i := bit; i < m.Size(); i = (i + 1) | bit {
			out = append(out, held(i)...)
		}
		in := scratch.Bytes[len(out) : 2*len(out)]
		if err := m.shift(ctx, bit, out, in); err != nil {
			return err
		}
		for i := bit; i < m.Size(); i = (i + 1) | bit {
			in = in[copy(held(i), in):]
		}
	}
	return nil
}
