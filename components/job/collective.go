package job

import (
	"context"

	"github.com/mca/mca/components/collective"
)

// ErrMismatch means that the ranks of a collective disagreed on the call, or that one of them gave wrong
// arguments or skipped it. The call's result buffers are then undefined, and the group stays usable. Every
// rank gets it, except that a rank whose context had ended before the call gets the context's error.
var ErrMismatch = collective.ErrMismatch

// Barrier is a collective that blocks until every rank of the group has called it.
func (g *Group) Barrier(ctx context.Context) error { return g.group.Barrier(ctx) }

// Broadcast is a collective that copies the root's buf into every other rank's, which is as long.
func (g *Group) Broadcast(ctx context.Context, root int, buf []byte) error {
	return g.group.Broadcast(ctx, root, buf)
}

// Gather is a collective that puts every rank's share into the root's all, in the order of the ranks.
// Shares are equally long, and all is exactly as long as they are together. The root's share may be
// a part of it. On other ranks all is not used.
func (g *Group) Gather(ctx context.Context, root int, share, all []byte) error {
	return g.group.Gather(ctx, root, share, all)
}

// Scatter is a collective that undoes [Group.Gather]: part i of the root's all goes into the share of rank i.
func (g *Group) Scatter(ctx context.Context, root int, all, share []byte) error {
	return g.group.Scatter(ctx, root, all, share)
}

// AllGather is [Group.Gather] with the result on every rank. The share may be a part of all.
func (g *Group) AllGather(ctx context.Context, share, all []byte) error {
	return g.group.AllGather(ctx, share, all)
}

// AllToAll is a collective that cuts data into one equal part for each rank, and sends each its
// part. What rank i sent becomes part i of buf, which is as long as data and must not overlap it.
func (g *Group) AllToAll(ctx context.Context, data, buf []byte) error {
	return g.group.AllToAll(ctx, data, buf)
}

// GatherV is [Group.Gather] for shares of any lengths. The root's all has a buffer for each rank, exactly as
// long as that rank's share, or the call is [ErrMismatch]. These buffers must not overlap each other.
func (g *Group) GatherV(ctx context.Context, root int, share []byte, all [][]byte) error {
	return g.group.GatherV(ctx, root, share, all)
}

// ScatterV is a collective that undoes [Group.GatherV]: the root's all[i] goes into the share of rank i, which is as long.
func (g *Group) ScatterV(ctx context.Context, root int, all [][]byte, share []byte) error {
	return g.group.ScatterV(ctx, root, all, share)
}

// AllGatherV is [Group.GatherV] with the result on every rank. The share may be one of the buffers.
func (g *Group) AllGatherV(ctx context.Context, share []byte, all [][]byte) error {
	return g.group.AllGatherV(ctx, share, all)
}

// AllToAllV is a collective that sends parts[i] to rank i, and receives bufs[i] from it. A buffer is exactly as
// long as the part that it gets, or the call is [ErrMismatch]. It must not overlap a part or another buffer.
func (g *Group) AllToAllV(ctx context.Context, parts, bufs [][]byte) error {
	return g.group.AllToAllV(ctx, parts, bufs)
}

// Reduce is a collective that combines the values of all ranks into the root's result. All these
// slices are equally long, and result may be values itself. On other ranks result is not used.
// T is any type without pointers, such as a number or a struct of numbers.
func Reduce[T any](ctx context.Context, g *Group, root int, values, result []T, op Op[T]) error {
	return collective.Reduce(ctx, g.group, root, values, result, op.describe())
}

// AllReduce is [Reduce] with a result on every rank. The results are the same bit for bit, and do
// not depend on timing or on the transports.
func AllReduce[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	return collective.AllReduce(ctx, g.group, values, result, op.describe())
}

// Scan is a collective that combines the values of ranks 0 to i into the result of rank i. It gives the
// same bits as a loop over the ranks in order. The arguments are as for [AllReduce].
func Scan[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	return collective.Scan(ctx, g.group, values, result, op.describe())
}

// ExclusiveScan is [Scan] without the rank's own values. Rank 0's result is set to zeros, whatever the operation.
func ExclusiveScan[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	return collective.ExclusiveScan(ctx, g.group, values, result, op.describe())
}

// ReduceScatter is a collective that gives each rank one block of what [AllReduce] would, in the order of the
// ranks. The ranks' results may differ in length, and together are as long as values, which they may overlap.
func ReduceScatter[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	return collective.ReduceScatter(ctx, g.group, values, result, op.describe())
}

// Split is a collective that makes a group of the ranks that give the same color, ordered by key and
// then by their rank in g. A rank that gives a negative color gets nil. A group needs no freeing.
func (g *Group) Split(ctx context.Context, color, key int) (*Group, error) {
	sub, err := g.group.Split(ctx, color, key)
	if sub == nil {
		return nil, err
	}
	return &Group{sub}, nil
}
