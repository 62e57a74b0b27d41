package job

import (
	"context"
	"errors"
	"fmt"
	"reflect"
)

// Reduce is a collective that combines the values of all ranks, element by element, into the root's
// result. All these slices are equally long, and result may be values itself. On other ranks result
// is not used.
func Reduce[T Number](ctx context.Context, g *Group, root int, values, result []T, op Op[T]) error {
	c, wrong := reduction(reduceCall, root, values, result, op, g.rank == root)
	return g.collective(ctx, c, wrong, func() error {
		t := g.tree(root)
		switch {
		case t.isRoot():
		case t.branchSize() == 1:
			return t.sendAhead(ctx, -t.span, Bytes(values))
		default:
			result = make([]T, len(values))
		}
		copy(result, values)
		return treeReduce(ctx, t, result, op)
	})
}

// ringBlock is the size of a rank's block, in bytes, from which the ring's even load is worth its
// many steps.
const ringBlock = 16 << 10

// AllReduce is [Reduce] with a result on every rank. The results are the same bit for bit, and do
// not depend on timing or on the transports.
func AllReduce[T Number](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c, wrong := reduction(allReduceCall, 0, values, result, op, true)
	return g.collective(ctx, c, wrong, func() error {
		copy(result, values)
		if g.Size() > 1 && c.size/g.Size() >= ringBlock {
			return ringAllReduce(ctx, g, result, op)
		}
		t := g.tree(0)
		if err := treeReduce(ctx, t, result, op); err != nil {
			return err
		}
		return t.broadcast(ctx, Bytes(result))
	})
}

func reduction[T Number](kind callKind, root int, values, result []T, op Op[T], getsResult bool) (c call, wrong error) {
	c = call{kind: kind, root: root, size: len(Bytes(values)), element: int(reflect.TypeFor[T]().Kind())}
	switch {
	case op == nil:
		wrong = errors.New("the operation is nil")
	case getsResult && len(result) != len(values):
		wrong = fmt.Errorf("%d values need a result of that length, not %d", len(values), len(result))
	}
	return c, wrong
}

// treeReduce combines the branch's values into acc, which begins as this rank's, and sends them up.
func treeReduce[T Number](ctx context.Context, t tree, acc []T, op Op[T]) error {
	var next []T
	for _, child := range t.children() {
		if next == nil {
			next = make([]T, len(acc))
		}
		if err := t.recvAhead(ctx, child, Bytes(next)); err != nil {
			return err
		}
		op(acc, next)
	}
	if t.isRoot() {
		return nil
	}
	return t.sendAhead(ctx, -t.span, Bytes(acc))
}

// ringAllReduce takes each block once round the ring, to end complete on one rank, which shares it out.
func ringAllReduce[T Number](ctx context.Context, g *Group, acc []T, op Op[T]) error {
	blockLen := (len(acc) + g.Size() - 1) / g.Size()
	block := func(rank int) []T { return acc[min(rank*blockLen, len(acc)):min((rank+1)*blockLen, len(acc))] }
	next := make([]T, blockLen)
	for step := 1; step < g.Size(); step++ {
		out, in := block(g.ahead(-step)), block(g.ahead(-step-1))
		if err := g.shift(ctx, 1, Bytes(out), Bytes(next[:len(in)])); err != nil {
			return err
		}
		op(in, next[:len(in)])
	}
	return g.ringAllGather(ctx, func(rank int) []byte { return Bytes(block(rank)) })
}
