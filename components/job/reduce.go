package job

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/mca/mca/components/job/internal/element"
)

// Reduce is a collective that combines the values of all ranks into the root's result. All these
// slices are equally long, and result may be values itself. On other ranks result is not used.
// T is any type without pointers, such as a number or a struct of numbers.
func Reduce[T any](ctx context.Context, g *Group, root int, values, result []T, op Op[T]) error {
	c, wrong := reduction(reduceCall, root, values, result, op, g.rank == root)
	return g.collective(ctx, c, wrong, func() error {
		t := g.tree(root)
		switch {
		case t.isRoot():
		case t.branchSize() == 1:
			return t.sendAhead(ctx, -t.span, memoryOf(values))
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
func AllReduce[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c, wrong := reduction(allReduceCall, 0, values, result, op, true)
	return g.collective(ctx, c, wrong, func() error {
		copy(result, values)
		if g.Size() > 1 && c.size/g.Size() >= ringBlock && nameOf(op).elementwise() {
			return ringAllReduce(ctx, g, result, op)
		}
		t := g.tree(0)
		if err := treeReduce(ctx, t, result, op); err != nil {
			return err
		}
		return t.broadcast(ctx, memoryOf(result))
	})
}

func reduction[T any](kind callKind, root int, values, result []T, op Op[T], getsResult bool) (c call, wrong error) {
	t := reflect.TypeFor[T]()
	c = call{kind: kind, root: root, size: len(memoryOf(values)), element: element.Digest(t), operation: nameOf(op).digest()}
	switch {
	case op == nil:
		wrong = errors.New("the operation is nil")
	case getsResult && len(result) != len(values):
		wrong = fmt.Errorf("%d values need a result of that length, not %d", len(values), len(result))
	default:
		wrong = element.Check(t)
	}
	return c, wrong
}

// treeReduce combines the branch's values into acc, which begins as this rank's, and sends them up.
func treeReduce[T any](ctx context.Context, t tree, acc []T, op Op[T]) error {
	var next []T
	for _, child := range t.children() {
		if next == nil {
			next = make([]T, len(acc))
		}
		if err := t.recvAhead(ctx, child, memoryOf(next)); err != nil {
			return err
		}
		op(acc, next)
	}
	if t.isRoot() {
		return nil
	}
	return t.sendAhead(ctx, -t.span, memoryOf(acc))
}

// ringAllReduce takes each block once round the ring, to end complete on one rank, which shares it out.
func ringAllReduce[T any](ctx context.Context, g *Group, acc []T, op Op[T]) error {
	blockLen := (len(acc) + g.Size() - 1) / g.Size()
	block := func(rank int) []T { return acc[min(rank*blockLen, len(acc)):min((rank+1)*blockLen, len(acc))] }
	next := make([]T, blockLen)
	for step := 1; step < g.Size(); step++ {
		out, in := block(g.ahead(-step)), block(g.ahead(-step-1))
		if err := g.shift(ctx, 1, memoryOf(out), memoryOf(next[:len(in)])); err != nil {
			return err
		}
		op(in, next[:len(in)])
	}
	return g.ringAllGather(ctx, func(rank int) []byte { return memoryOf(block(rank)) })
}
