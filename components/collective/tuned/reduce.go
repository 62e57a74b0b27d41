package tuned

import (
	"context"

	"github.com/mca/mca/components/collective"
)

// binomialReduce combines the values up the [collective.Tree]. At each level, the side of the root does the work.
func (m *module) binomialReduce(ctx context.Context, t *collective.Transfer) error {
	order := collective.TreeOf(m.Size())
	leaf, partner := order.Leaf(m.Rank())
	rootLeaf, _ := order.Leaf(t.Root)
	speaker := func(leaf int) int {
		if leaf == rootLeaf {
			return t.Root
		}
		return order.Rank(leaf)
	}
	if speaker(leaf) != m.Rank() {
		return m.SendTo(ctx, partner, t.Send)
	}
	if partner < 0 && (leaf^rootLeaf)&1 != 0 {
		return m.SendTo(ctx, speaker(leaf^1), t.Send)
	}
	scratch := collective.NewScratch(2 * t.Size)
	defer scratch.Release()
	acc, next := scratch.Bytes[:t.Size], scratch.Bytes[t.Size:]
	copy(acc, t.Send)
	combineFrom := func(peer int) error {
		if err := m.RecvFrom(ctx, peer, next); err != nil {
			return err
		}
		if peer < m.Rank() {
			acc, next = next, acc
		}
		t.Reduction.Combine(acc, next)
		return nil
	}
	if partner >= 0 {
		if err := combineFrom(partner); err != nil {
			return err
		}
	}
	for distance := 1; distance < order.Leaves; distance *= 2 {
		if (leaf^rootLeaf)&distance != 0 {
			return m.SendTo(ctx, speaker(leaf^distance), acc)
		}
		if err := combineFrom(speaker(leaf ^ distance)); err != nil {
			return err
		}
	}
	copy(t.Recv, acc)
	return nil
}

func (m *module) binomialAllReduce(ctx context.Context, t *collective.Transfer) error {
	if err := m.binomialReduce(ctx, t); err != nil {
		return err
	}
	return m.tree(t.Root).broadcast(ctx, t.Recv)
}

// ringAllReduce sends each rank one block of the values to combine, and passes the results round the ring.
// Combining on the way round would save memory, but would not keep the order of the other algorithms.
func (m *module) ringAllReduce(ctx context.Context, t *collective.Transfer) error {
	block := func(whole []byte, rank int) []byte {
		from, to := t.Reduction.Block(t.Size, rank, m.Size())
		return whole[from:to]
	}
	order, result := collective.TreeOf(m.Size()), block(t.Recv, m.Rank())
	scratch := collective.NewScratch((m.Size() + order.Levels()) * len(result))
	defer scratch.Release()
	m.blocks = m.blocks[:0]
	for rank := range m.Size() {
		m.blocks = append(m.blocks, scratch.Bytes[rank*len(result):][:len(result)])
	}
	defer clear(m.blocks)
	copy(m.blocks[m.Rank()], block(t.Send, m.Rank()))
	for step := 1; step < m.Size(); step++ {
		to, from := m.partners(step)
		if err := m.Swap(ctx, to, block(t.Send, to), from, m.blocks[from]); err != nil {
			return err
		}
	}
	order.Combine(&t.Reduction, result, m.blocks, scratch.Bytes[m.Size()*len(result):])
	return m.RingAllGather(ctx, func(rank int) []byte { return block(t.Recv, rank) })
}

// halvingAllReduce is Rabenseifner's algorithm: a reduce-scatter by recursive halving, then an allgather by recursive doubling.
func (m *module) halvingAllReduce(ctx context.Context, t *collective.Transfer) error {
	order := collective.TreeOf(m.Size())
	leaf, partner := order.Leaf(m.Rank())
	if partner >= 0 && partner < m.Rank() {
		if err := m.SendTo(ctx, partner, t.Send); err != nil {
			return err
		}
		return m.RecvFrom(ctx, partner, t.Recv)
	}
	scratch := collective.NewScratch(t.Size)
	defer scratch.Release()
	h := halving{module: m, reduction: &t.Reduction, order: order, leaf: leaf, scratch: scratch.Bytes}
	if partner < 0 {
		return h.allReduce(ctx, t.Send, t.Recv, 1)
	}
	if err := m.RecvFrom(ctx, partner, h.scratch); err != nil {
		return err
	}
	copy(t.Recv, t.Send)
	t.Reduction.Combine(t.Recv, h.scratch)
	if err := h.allReduce(ctx, t.Recv, t.Recv, 1); err != nil {
		return err
	}
	return m.SendTo(ctx, partner, t.Recv)
}

type halving struct {
	*module
	reduction *collective.Reduction
	order     collective.Tree
	leaf      int
	scratch   []byte
}

// allReduce gives half of the values to the leaf at a distance, finishes the other half with the leaves
// further away, and swaps the finished halves.
func (h *halving) allReduce(ctx context.Context, values, result []byte, distance int) error {
	if distance == h.order.Leaves {
		return nil
	}
	peer := h.order.Rank(h.leaf ^ distance)
	_, middle := h.reduction.Block(len(values), 0, 2)
	kept, given, mine, theirs := values[:middle], values[middle:], result[:middle], result[middle:]
	if peer < h.Rank() {
		kept, given, mine, theirs = given, kept, theirs, mine
	}
	if err := h.combine(ctx, peer, given, kept, mine); err != nil {
		return err
	}
	if err := h.allReduce(ctx, mine, mine, 2*distance); err != nil {
		return err
	}
	return h.Swap(ctx, peer, mine, peer, theirs)
}

// combine swaps given for the peer's values, and combines those with kept into result, the lower rank's first.
func (h *halving) combine(ctx context.Context, peer int, given, kept, result []byte) error {
	incoming := h.scratch[:len(kept)]
	if peer < h.Rank() && !collective.Same(kept, result) {
		incoming = result
	}
	if err := h.Swap(ctx, peer, given, peer, incoming); err != nil {
		return err
	}
	// Go's copy does nothing if both sides are the same memory.
	if peer < h.Rank() {
		h.reduction.Combine(incoming, kept)
		copy(result, incoming)
	} else {
		copy(result, kept)
		h.reduction.Combine(result, incoming)
	}
	return nil
}
