package collective

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/mca/mca/components/internal/raw"
)

// An Op is the operation of a reduction.
type Op[T any] struct {
	// Combine merges next into acc, which is as long. It must be associative and commutative.
	Combine func(acc, next []T)
	// Name must be the same on all ranks.
	Name string
	// Elementwise says that Combine may be given a part of the values at a time.
	Elementwise bool
}

// Reduce combines the values of all ranks into the root's result.
func Reduce[T any](ctx context.Context, g *Group, root int, values, result []T, op Op[T]) error {
	return g.Run(ctx, reductionCall("Reduce", root, values, result, op, g.Rank() == root), func() error {
		t := g.tree(root)
		switch {
		case t.isRoot():
		case t.branchSize() == 1:
			return t.sendAhead(ctx, -t.span, raw.Bytes(values))
		default:
			result = make([]T, len(values))
		}
		copy(result, values)
		return treeReduce(ctx, t, result, op)
	})
}

// minRingBlock is the size of a rank's block, in bytes, from which the ring's even load is worth its
// many steps.
const minRingBlock = 16 << 10

// AllReduce is [Reduce] with the same result, bit for bit, on every rank.
func AllReduce[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c := reductionCall("AllReduce", 0, values, result, op, true)
	return g.Run(ctx, c, func() error {
		copy(result, values)
		if g.Size() > 1 && c.Size/g.Size() >= minRingBlock && op.Elementwise {
			return ringAllReduce(ctx, g, result, op)
		}
		t := g.tree(0)
		if err := treeReduce(ctx, t, result, op); err != nil {
			return err
		}
		return t.broadcast(ctx, raw.Bytes(result))
	})
}

func reductionCall[T any](name string, root int, values, result []T, op Op[T], getsResult bool) Call {
	c := Call{Name: name, Root: root, Size: len(raw.Bytes(values)), Element: reflect.TypeFor[T](), Operation: op.Name}
	switch {
	case op.Combine == nil:
		c.Invalid = errors.New("the operation is nil")
	case getsResult && len(result) != len(values):
		c.Invalid = fmt.Errorf("%d values need a result of that length, not %d", len(values), len(result))
	}
	return c
}

// treeReduce combines the branch's values into acc, which begins as this rank's, and sends them up.
func treeReduce[T any](ctx context.Context, t tree, acc []T, op Op[T]) error {
	var next []T
	for _, child := range t.children() {
		if next == nil {
			next = make([]T, len(acc))
		}
		if err := t.recvAhead(ctx, child, raw.Bytes(next)); err != nil {
			return err
		}
		op.Combine(acc, next)
	}
	if t.isRoot() {
		return nil
	}
	return t.sendAhead(ctx, -t.span, raw.Bytes(acc))
}

// ringAllReduce passes each block once round the ring, so that one rank has its result, and then gathers the blocks.
func ringAllReduce[T any](ctx context.Context, g *Group, acc []T, op Op[T]) error {
	blockLen := (len(acc) + g.Size() - 1) / g.Size()
	block := func(rank int) []T { return acc[min(rank*blockLen, len(acc)):min((rank+1)*blockLen, len(acc))] }
	next := make([]T, blockLen)
	for step := 1; step < g.Size(); step++ {
		out, in := block(g.ahead(-step)), block(g.ahead(-step-1))
		if err := g.shift(ctx, 1, raw.Bytes(out), raw.Bytes(next[:len(in)])); err != nil {
			return err
		}
		op.Combine(in, next[:len(in)])
	}
	return g.ringAllGather(ctx, func(rank int) []byte { return raw.Bytes(block(rank)) })
}
