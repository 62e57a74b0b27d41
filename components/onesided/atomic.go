package onesided

import (
	"cmp"
	"context"
	"sync/atomic"
	"unsafe"
)

// Integer is the integer types of 32 or 64 bits.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// Float is the floating-point types.
type Float interface{ ~float32 | ~float64 }

// Word is the types whose elements can be accessed atomically.
type Word interface{ Integer | Float }

// Add atomically adds delta to an element of a rank's copy, and returns the new value.
func Add[T Integer](a *Array[T], rank, index int, delta T) (T, error) {
	// Add is called in inner loops, so the usual case makes no call.
	if p := a.connected(rank, index); p != nil && p.memory != nil && !p.hasLeft() && !a.heap.puts.pending.Load() {
		element := unsafe.Add(unsafe.Pointer(unsafe.SliceData(p.memory)), a.offset+index*int(unsafe.Sizeof(delta)))
		if unsafe.Sizeof(delta) == 4 {
			return T(atomic.AddUint32((*uint32)(element), uint32(delta))), a.check()
		}
		return T(atomic.AddUint64((*uint64)(element), uint64(delta))), a.check()
	}
	return add(a, rank, index, OpAdd, delta)
}

// AddFloat is [Add] for a floating-point element.
func AddFloat[T Float](a *Array[T], rank, index int, delta T) (T, error) {
	return add(a, rank, index, OpAddFloat, delta)
}

func add[T Word](a *Array[T], rank, index int, kind OperationKind, delta T) (T, error) {
	old, err := a.apply(context.Background(), rank, index, operation(kind, delta))
	if err != nil {
		return 0, err
	}
	return fromBits[T](old) + delta, nil
}

// Load atomically reads an element of a rank's copy.
func Load[T Word](a *Array[T], rank, index int) (T, error) {
	value, err := a.apply(context.Background(), rank, index, operation[T](OpLoad, 0))
	return fromBits[T](value), err
}

// Swap atomically stores value in an element of a rank's copy, and returns the old one.
func Swap[T Word](a *Array[T], rank, index int, value T) (T, error) {
	old, err := a.apply(context.Background(), rank, index, operation(OpSwap, value))
	return fromBits[T](old), err
}

// CompareAndSwap atomically stores value in an element of a rank's copy if that is old, and reports
// whether it did.
func CompareAndSwap[T Integer](a *Array[T], rank, index int, old, value T) (bool, error) {
	found, err := compareAndSwap(a, rank, index, old, value)
	return err == nil && found == old, err
}

// compareAndSwap returns the value that it found.
func compareAndSwap[T Integer](a *Array[T], rank, index int, old, value T) (T, error) {
	op := operation(OpCompareAndSwap, value)
	op.Expected = bitsOf(old)
	found, err := a.apply(context.Background(), rank, index, op)
	return fromBits[T](found), err
}

// apply does op on an element, after this rank's earlier puts, and returns the old value.
func (a *allocation) apply(ctx context.Context, rank, index int, op Operation) (uint64, error) {
	p, err := a.presentPeer(ctx, rank, index, 1)
	if err != nil {
		return 0, err
	}
	// Accesses to one rank keep their order, so an operation that follows all the puts needs no fence.
	puts := &a.heap.puts
	latest, followsAll := puts.allTo(rank)
	if !followsAll {
		if err := a.heap.Complete(ctx); err != nil {
			return 0, err
		}
	}
	old, err := p.apply(ctx, a.offset+index*int(op.Size), op)
	if err == nil && followsAll {
		puts.arrived(latest)
	}
	return old, cmp.Or(a.check(), err)
}
