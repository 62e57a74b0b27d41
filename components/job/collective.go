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

// Split is a collective that makes a group of the ranks that give the same color, ordered by key and
// then by their rank in g. A rank that gives a negative color gets nil. A group needs no freeing.
func (g *Group) Split(ctx context.Context, color, key int) (*Group, error) {
	sub, err := g.group.Split(ctx, color, key)
	if sub == nil {
		return nil, err
	}
	return &Group{sub}, nil
}
