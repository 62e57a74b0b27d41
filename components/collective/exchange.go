package collective

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mca/mca/components/internal/raw"
)

// Exchange gives mine to every rank and returns what each gave, by rank. It lets the body of a
// [Group.Run] use package agree, and must not be called elsewhere.
func (g *Group) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	// This is Bruck's algorithm. known[i] is from the rank i places ahead, and doubles in each round.
	known := [][]byte{mine}
	for distance := 1; distance < g.Size(); distance *= 2 {
		data, _ := json.Marshal(known[:min(distance, g.Size()-distance)]) // bytes always encode
		lengths := []int64{int64(len(data)), 0}
		if err := g.shift(ctx, -distance, raw.Bytes(lengths[:1]), raw.Bytes(lengths[1:])); err != nil {
			return nil, err
		}
		buf := make([]byte, lengths[1])
		if err := g.shift(ctx, -distance, data, buf); err != nil {
			return nil, err
		}
		var received [][]byte
		if err := json.Unmarshal(buf, &received); err != nil {
			return nil, err
		}
		known = append(known, received...)
	}
	rank0 := g.Size() - g.Rank()
	return slices.Concat(known[rank0:], known[:rank0]), nil
}
