package onesided

import (
	"math"
	"sync/atomic"
	"unsafe"
)

// An Operation is an atomic access to one element. It holds values as their bits.
type Operation struct {
	Kind OperationKind
	// Size is that of the element in bytes, 4 or 8.
	Size uint8
	// Expected is only for OpCompareAndSwap.
	Operand, Expected uint64
}

// An OperationKind says what an [Operation] does.
type OperationKind uint8

// The kinds, each named after its call.
const (
	OpLoad OperationKind = iota
	OpSwap
	OpCompareAndSwap
	OpAdd
	OpAddFloat
)

// Valid reports whether op can be applied at that offset.
func (op Operation) Valid(offset int) bool {
	return op.Kind <= OpAddFloat && (op.Size == 4 || op.Size == 8) && offset%int(op.Size) == 0
}

// Apply does a valid op at an offset of a heap, and returns the element's old value. It uses the
// processor's atomic instructions, as do the ranks that map that heap, so all accesses agree.
func (op Operation) Apply(heap []byte, offset int) (old uint64) {
	element := unsafe.Pointer(&heap[offset:][:op.Size][0])
	if op.Size == 4 {
		return uint64(op.apply32((*uint32)(element)))
	}
	return op.apply64((*uint64)(element))
}

func (op Operation) apply32(element *uint32) uint32 {
	operand := uint32(op.Operand)
	switch op.Kind {
	case OpSwap:
		return atomic.SwapUint32(element, operand)
	case OpAdd:
		return atomic.AddUint32(element, operand) - operand
	}
	for {
		old, value := atomic.LoadUint32(element), operand
		if op.Kind == OpLoad || op.Kind == OpCompareAndSwap && old != uint32(op.Expected) {
			return old
		}
		if op.Kind == OpAddFloat {
			value = math.Float32bits(math.Float32frombits(old) + math.Float32frombits(operand))
		}
		if atomic.CompareAndSwapUint32(element, old, value) {
			return old
		}
	}
}

func (op Operation) apply64(element *uint64) uint64 {
	switch op.Kind {
	case OpSwap:
		return atomic.SwapUint64(element, op.Operand)
	case OpAdd:
		return atomic.AddUint64(element, op.Operand) - op.Operand
	}
	for {
		old, value := atomic.LoadUint64(element), op.Operand
		if op.Kind == OpLoad || op.Kind == OpCompareAndSwap && old != op.Expected {
			return old
		}
		if op.Kind == OpAddFloat {
			value = math.Float64bits(math.Float64frombits(old) + math.Float64frombits(op.Operand))
		}
		if atomic.CompareAndSwapUint64(element, old, value) {
			return old
		}
	}
}

func operation[T Word](kind OperationKind, operand T) Operation {
	return Operation{Kind: kind, Size: uint8(unsafe.Sizeof(operand)), Operand: bitsOf(operand)}
}

func bitsOf[T Word](value T) uint64 {
	if unsafe.Sizeof(value) == 4 {
		return uint64(*(*uint32)(unsafe.Pointer(&value)))
	}
	return *(*uint64)(unsafe.Pointer(&value))
}

func fromBits[T Word](bits uint64) (value T) {
	if unsafe.Sizeof(value) == 4 {
		*(*uint32)(unsafe.Pointer(&value)) = uint32(bits)
	} else {
		*(*uint64)(unsafe.Pointer(&value)) = bits
	}
	return value
}
