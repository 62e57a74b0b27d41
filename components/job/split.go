package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// jobContext is that of the group of all ranks. The other low numbers are free for components.
const jobContext = 0

// Split is a collective that makes a group of the ranks that give the same color, ordered by key and
// then by their rank in g. A rank that gives a negative color gets nil. A group needs no freeing.
func (g *Group) Split(ctx context.Context, color, key int) (*Group, error) {
	const fields = 2
	all := make([]int64, fields*g.Size())
	all[fields*g.rank], all[fields*g.rank+1] = int64(color), int64(key)
	var nth uint64
	err := g.collective(ctx, call{kind: splitCall}, nil, func() error {
		g.collectives.splits++
		nth = g.collectives.splits
		return g.ringAllGather(ctx, func(rank int) []byte { return Bytes(all[fields*rank:][:fields]) })
	})
	if err != nil || color < 0 {
		return nil, err
	}
	var members []int
	for rank, member := range g.members {
		if all[fields*rank] == int64(color) {
			members = append(members, member)
		}
	}
	keyOf := func(member int) int64 { return all[fields*g.ranks[member]+1] }
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(keyOf(a), keyOf(b)) })
	return newGroup(g.messenger, childContext(g.context, nth, color), members, g.members[g.rank]), nil
}

// childContext needs no agreement between ranks, and is the same in every run of a program.
// Its top bits are 01, which keeps it from the low numbers and from pml.AnyContext.
func childContext(parent, nth uint64, color int) uint64 {
	var origin []byte
	for _, field := range []uint64{parent, nth, uint64(color)} {
		origin = binary.LittleEndian.AppendUint64(origin, field)
	}
	sum := sha256.Sum256(origin)
	return binary.LittleEndian.Uint64(sum[:])>>2 | 1<<62
}
