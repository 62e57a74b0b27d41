package tuned

import (
	"context"

	"github.com/mca/mca/components/collective"
)

type module struct {
	*collective.Group
	settings
	check    bool
	doubling collective.Doubling
	// blocks is the ring's list of what each rank sent.
	blocks [][]byte
}

func newModule(g *collective.Group, check bool) *module {
	return &module{
		Group: g, check: check, doubling: collective.Doubling{Group: g},
		settings: settings{SmallSize: int(defaultSmallSize), BlockSize: int(defaultBlockSize)},
	}
}

func (m *module) Skip(ctx context.Context) error { return m.doubling.Skip(ctx) }

func (m *module) Run(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	if t.Kind == collective.KindBarrier && c == nil {
		return nil
	}
	algorithm := m.pick(t, m.check && c != nil)
	switch {
	case algorithm == recursiveDoubling:
		return m.doubling.Run(ctx, t, c)
	case c == nil:
	case !m.check:
		c.Edits = 0
		if err := m.doubling.DropSkipped(ctx); err != nil {
			return err
		}
	default:
		if err := m.doubling.Run(ctx, &collective.Transfer{}, c); err != nil || !c.Agreed() {
			return err
		}
	}
	return m.transfer(ctx, t, algorithm)
}

// bruckPart is the largest part of an AllToAll for which fewer messages make up for passing it on several times.
const bruckPart = 256

// pick gives the same answer on all ranks that agree on the call.
func (m *module) pick(t *collective.Transfer, compares bool) string {
	if t.Kind == collective.KindBarrier {
		return recursiveDoubling
	}
	if forced := m.Forced[t.Kind]; forced != "" {
		return forced
	}
	small := m.largestMessage(t) <= m.SmallSize
	switch t.Kind {
	case collective.KindAllGather:
		return m.pickAllGather(t, small)
	case collective.KindAllToAll:
		return m.pickAllToAll(t, small && compares)
	case collective.KindAllReduce:
		return m.pickAllReduce(t, small)
	}
	switch {
	case small && compares: // its rounds are also the root's answer
		return recursiveDoubling
	case t.Kind == collective.KindBroadcast && m.Size() > 4 && t.Size/m.Size() >= m.BlockSize:
		return scatterAllGather
	}
	return binomial
}

// largestMessage returns the size of the data in the last round of recursive doubling.
func (m *module) largestMessage(t *collective.Transfer) int {
	size := m.doubling.Gathered(t)
	fromAll := t.Kind == collective.KindGather || t.Kind == collective.KindAllGather || t.Kind == collective.KindAllToAll
	if fromAll && m.isPowerOfTwo() {
		return size / 2
	}
	return size
}

func (m *module) pickAllGather(t *collective.Transfer, small bool) string {
	switch {
	case small:
		return recursiveDoubling
	case t.Size >= m.BlockSize:
		return ring
	}
	return bruck
}

func (m *module) pickAllToAll(t *collective.Transfer, small bool) string {
	switch {
	case small:
		return recursiveDoubling
	case t.Size <= bruckPart && m.Size() > 4:
		return bruck
	}
	return pairwise
}

func (m *module) pickAllReduce(t *collective.Transfer, small bool) string {
	switch {
	case small:
		return recursiveDoubling
	case !t.Reduction.Elementwise:
		return binomial
	case !m.isPowerOfTwo() && t.Size/m.Size() >= m.BlockSize:
		return ring
	}
	return reduceScatterAllGather
}

func (m *module) transfer(ctx context.Context, t *collective.Transfer, algorithm string) error {
	switch {
	case t.Kind == collective.KindBroadcast && algorithm == binomial:
		return m.tree(t.Root).broadcast(ctx, bufferOf(t))
	case t.Kind == collective.KindBroadcast:
		return m.tree(t.Root).scatterAllGather(ctx, bufferOf(t))
	case t.Kind == collective.KindGather:
		return m.tree(t.Root).gather(ctx, t)
	case t.Kind == collective.KindScatter:
		return m.tree(t.Root).scatter(ctx, t)
	case t.Kind == collective.KindAllGather && algorithm == bruck:
		return m.bruckAllGather(ctx, t)
	case t.Kind == collective.KindAllGather:
		return m.RingAllGather(ctx, func(rank int) []byte {
			if rank == m.Rank() {
				return t.Send
			}
			return t.Share(t.Recv, rank)
		})
	case t.Kind == collective.KindAllToAll && algorithm == bruck:
		return m.bruckAllToAll(ctx, t)
	case t.Kind == collective.KindAllToAll:
		return m.pairwiseAllToAll(ctx, t)
	case t.Kind == collective.KindReduce:
		return m.binomialReduce(ctx, t)
	case algorithm == binomial || !t.Reduction.Elementwise:
		return m.binomialAllReduce(ctx, t)
	case algorithm == ring:
		return m.ringAllReduce(ctx, t)
	}
	return m.halvingAllReduce(ctx, t)
}

// bufferOf returns the one buffer of a broadcast.
func bufferOf(t *collective.Transfer) []byte {
	if t.Send != nil {
		return t.Send
	}
	return t.Recv
}

func (m *module) isPowerOfTwo() bool { return m.Size()&(m.Size()-1) == 0 }

// ahead returns the rank at a distance from this one, wrapping round after the last. The distance is at least -size.
func (m *module) ahead(distance int) int { return (m.Rank() + distance + m.Size()) % m.Size() }

// shift sends to the rank at a distance ahead, and receives from the one as far behind.
func (m *module) shift(ctx context.Context, distance int, data, buf []byte) error {
	return m.Swap(ctx, m.ahead(distance), data, m.ahead(-distance), buf)
}
