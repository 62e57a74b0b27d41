package collective

import (
	"context"
	"reflect"
)

// An Encoded is this rank's Go value in a collective. The other ranks do not know its length.
type Encoded struct {
	// Type must be the same on all ranks.
	Type reflect.Type
	Data []byte
	// Err says why there is no Data. The call then fails on every rank.
	Err error
}

func (e Encoded) call(name string, root int) Call {
	return Call{Name: name, Root: root, Size: len(e.Data), Element: e.Type, Invalid: e.Err, unequal: true, encoded: true}
}

// BroadcastValue returns the root's data.
func (g *Group) BroadcastValue(ctx context.Context, root int, mine Encoded) ([]byte, error) {
	length, scratch := scratchOf[int64](1)
	defer scratch.Release()
	length[0] = int64(len(mine.Data))
	c, data := mine.call("BroadcastValue", root), mine.Data
	err := g.moveThen(ctx, &c, new(g.broadcastOf(root, scratch.Bytes)), func() error {
		if g.Rank() != root {
			data = make([]byte, length[0])
		}
		return g.moveMore(ctx, new(g.broadcastOf(root, data)))
	})
	return data, err
}

// GatherValues returns the data of each rank to the root, and nil to the others.
func (g *Group) GatherValues(ctx context.Context, root int, mine Encoded) (all [][]byte, err error) {
	lengths, scratch := scratchOf[int64](g.Size())
	defer scratch.Release()
	lengths[g.Rank()] = int64(len(mine.Data))
	c, t := mine.call("GatherValues", root), Transfer{Kind: KindGather, Root: root, Size: lengthSize}
	t.Send = t.Share(scratch.Bytes, g.Rank())
	if g.Rank() == root {
		t.Recv = scratch.Bytes
	}
	err = g.moveThen(ctx, &c, &t, func() error {
		if g.Rank() == root {
			for _, length := range lengths {
				all = append(all, make([]byte, length))
			}
			copy(all[root], mine.Data)
		}
		return g.swapPairs(ctx, new(g.gatherPairs(root, mine.Data, all)))
	})
	return all, err
}
