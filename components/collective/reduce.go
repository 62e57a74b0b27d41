package collective

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/mca/mca/components/internal/raw"
	"github.com/mca/mca/components/rte/agree"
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
	c := reductionCall("Reduce", root, values, result, op, g.Rank() == root)
	if g.Rank() != root {
		result = nil
	}
	t := reductionTransfer(KindReduce, root, values, result, op)
	return g.move(ctx, &c, &t)
}

// AllReduce is [Reduce] with the same result, bit for bit, on every rank.
func AllReduce[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c := reductionCall("AllReduce", 0, values, result, op, true)
	t := reductionTransfer(KindAllReduce, 0, values, result, op)
	return g.move(ctx, &c, &t)
}

// ReduceScatter gives each rank in turn as many values of an [AllReduce] as its result holds.
func ReduceScatter[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c := reductionCall("ReduceScatter", 0, values, result, op, false)
	counts, scratch := scratchOf[int64](g.Size())
	defer scratch.Release()
	counts[g.Rank()] = int64(len(result))
	gatherCounts := g.allGatherIn(scratch.Bytes)
	return g.moveThen(ctx, &c, &gatherCounts, func() error {
		if total := sumOf(counts); total != len(values) {
			return agree.Known(fmt.Errorf("%w: the ranks' results have the lengths %v, which add up to %d and not to the %d values",
				ErrMismatch, counts, total, len(values)))
		}
		whole := NewScratch(c.Size)
		defer whole.Release()
		t := reductionTransfer(KindAllReduce, 0, values, nil, op)
		t.Recv = whole.Bytes
		if err := g.moveMore(ctx, &t); err != nil {
			return err
		}
		before := values[:sumOf(counts[:g.Rank()])]
		copy(raw.Bytes(result), whole.Bytes[len(raw.Bytes(before)):])
		return nil
	})
}

func sumOf(counts []int64) (sum int) {
	for _, count := range counts {
		sum += int(count)
	}
	return sum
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

func reductionTransfer[T any](kind Kind, root int, values, result []T, op Op[T]) Transfer {
	t := Transfer{Kind: kind, Root: root, Send: raw.Bytes(values), Recv: raw.Bytes(result)}
	t.Size = len(t.Send)
	t.Reduction = Reduction{Combiner: combiner[T](op.Combine), Grain: max(t.Size, 1), Elementwise: op.Elementwise}
	if op.Elementwise {
		t.Reduction.Grain = max(int(unsafe.Sizeof(values[0])), 1)
	}
	if len(t.Send) == len(t.Recv) && raw.Overlap(t.Send, t.Recv) && !Same(t.Send, t.Recv) {
		copy(t.Recv, t.Send)
		t.Send = t.Recv
	}
	return t
}

// A Reduction is an [Op] for bytes.
type Reduction struct {
	Combiner
	// Elementwise says that the values may be combined a part at a time.
	Elementwise bool
	// Grain is the number of bytes that such a part must be a multiple of.
	Grain int
}

// A Combiner merges next into acc, which is as long. Both must be aligned as the elements are.
type Combiner interface{ Combine(acc, next []byte) }

// A combiner becomes a Combiner without an allocation, which a closure would need.
type combiner[T any] func(acc, next []T)

func (combine combiner[T]) Combine(acc, next []byte) {
	if len(acc) > 0 {
		combine(valuesIn[T](acc), valuesIn[T](next))
	}
}

func valuesIn[T any](memory []byte) []T {
	if len(memory) == 0 {
		return nil // a *T may not point at less memory than a T takes
	}
	first := (*T)(unsafe.Pointer(unsafe.SliceData(memory)))
	return unsafe.Slice(first, len(memory)/int(unsafe.Sizeof(*first)))
}

// Same reports whether two buffers of one length are the same memory.
func Same(a, b []byte) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }

// Block cuts size bytes of values into count blocks that are nearly equal, and returns the bounds of one.
func (r *Reduction) Block(size, index, count int) (from, to int) {
	grains := size / r.Grain
	return grains * index / count * r.Grain, grains * (index + 1) / count * r.Grain
}
