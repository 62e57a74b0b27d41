package sm

import (
	"context"
	"runtime"
	"slices"

	"github.com/mca/mca/components/collective"
)

// A module passes the data of a transfer through the slots, a piece at a time. The first step carries the comparison.
type module struct {
	*slots
	settings
	// next moves what does not suit the slots.
	next  collective.Module
	order collective.Tree
	// values and scratch are for combining.
	values  [][]byte
	scratch []byte
}

func (m *module) Skip(context.Context) error {
	m.skip()
	runtime.KeepAlive(m.slots)
	return nil
}

func (m *module) Run(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	err := m.run(ctx, t, c)
	runtime.KeepAlive(m.slots) // whose cleanup unmaps the memory
	return err
}

func (m *module) run(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	if err := m.begin(ctx); err != nil {
		return err
	}
	if t.Size == 0 {
		return m.advance(ctx, c)
	}
	piece := m.pieceSize(t)
	if piece == 0 || t.Size > m.largestShare(t) {
		if err := m.advance(ctx, c); err != nil || !c.Agreed() {
			return err
		}
		return m.next.Run(ctx, t, nil)
	}
	split := m.splitsReduction(t)
	for from := 0; from < t.Size; from += piece {
		to := min(from+piece, t.Size)
		m.write(t, from, to, split)
		if err := m.advance(ctx, c); err != nil || !c.Agreed() {
			return err
		}
		c = nil
		if !split {
			m.read(t, from, to)
		} else if err := m.finishSplit(ctx, t, from, to); err != nil {
			return err
		}
	}
	return nil
}

func (m *module) largestShare(t *collective.Transfer) int {
	if len(m.ranks) == 2 && (t.Kind == collective.KindAllGather || t.Kind == collective.KindAllToAll) {
		return min(m.MaxSize, m.MaxSwapSize)
	}
	return m.MaxSize
}

// pieceSize returns how much of a share goes in one step, or 0 if the slots are too small.
func (m *module) pieceSize(t *collective.Transfer) int {
	switch t.Kind {
	case collective.KindScatter, collective.KindAllToAll:
		return m.capacity / len(m.ranks)
	case collective.KindReduce, collective.KindAllReduce:
		return m.capacity - m.capacity%t.Reduction.Grain
	}
	return m.capacity
}

// leastSaving is how many bytes a rank must be spared from combining to make up for a second step.
const leastSaving = 8 << 10

// splitsReduction reports whether each rank combines one block of the values, rather than all of them.
func (m *module) splitsReduction(t *collective.Transfer) bool {
	return t.Reduction.Elementwise && t.Size*(len(m.ranks)-1) >= leastSaving
}

// write fills the outbox with the bytes from one offset to another of each share that this rank gives.
func (m *module) write(t *collective.Transfer, from, to int, split bool) {
	out, me := m.outbox(), m.group.Rank()
	switch {
	case t.Send == nil || t.Kind == collective.KindGather && me == t.Root:
	case t.Kind == collective.KindScatter || t.Kind == collective.KindAllToAll:
		for rank := range m.ranks {
			if rank != me {
				copy(out[rank*(to-from):], t.Share(t.Send, rank)[from:to])
			}
		}
	case split: // nobody else reads this rank's own block
		start, end := t.Reduction.Block(to-from, me, len(m.ranks))
		copy(out, t.Send[from:from+start])
		copy(out[end:], t.Send[from+end:to])
	default:
		copy(out, t.Send[from:to])
	}
}

// read takes this rank's result for those bytes from the inboxes.
func (m *module) read(t *collective.Transfer, from, to int) {
	if t.Recv == nil {
		return
	}
	me := m.group.Rank()
	offset := 0
	if t.Kind == collective.KindScatter || t.Kind == collective.KindAllToAll {
		offset = me * (to - from)
	}
	switch t.Kind {
	case collective.KindBroadcast, collective.KindScatter:
		copy(t.Recv[from:to], m.inbox(t.Root)[offset:])
	case collective.KindReduce, collective.KindAllReduce:
		m.listValues(0, to-from)
		m.combine(t, t.Recv[from:to])
	default:
		for rank := range m.ranks {
			if rank != me {
				copy(t.Share(t.Recv, rank)[from:to], m.inbox(rank)[offset:])
			}
		}
	}
}

// finishSplit combines this rank's block of a piece into the outbox, and collects all blocks in a second step.
func (m *module) finishSplit(ctx context.Context, t *collective.Transfer, from, to int) error {
	start, end := t.Reduction.Block(to-from, m.group.Rank(), len(m.ranks))
	m.listValues(start, end)
	m.values[m.group.Rank()] = t.Send[from+start : from+end]
	m.combine(t, m.outbox()[start:end])
	clear(m.values)
	if err := m.advance(ctx, nil); err != nil || t.Recv == nil {
		return err
	}
	for rank := range m.ranks {
		start, end := t.Reduction.Block(to-from, rank, len(m.ranks))
		copy(t.Recv[from+start:], m.inbox(rank)[start:end])
	}
	return nil
}

func (m *module) listValues(start, end int) {
	m.values = m.values[:0]
	for rank := range m.ranks {
		m.values = append(m.values, m.inbox(rank)[start:end])
	}
}

func (m *module) combine(t *collective.Transfer, result []byte) {
	size := m.order.Levels() * len(result)
	m.scratch = slices.Grow(m.scratch[:0], max(size, line))
	m.order.Combine(&t.Reduction, result, m.values, m.scratch[:size])
}
