package job

import (
	"errors"
	"unsafe"
)

// Real is the numbers that have an order.
type Real interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Number is the types whose slices [Bytes] lends, and [Sum] and [Product] combine.
type Number interface {
	Real | ~complex64 | ~complex128
}

// Bytes returns the memory of values, without a copy, to send from or to receive into.
// Nothing is converted, so the ranks must agree on byte order and on the size of an int.
func Bytes[T Number](values []T) []byte { return memoryOf(values) }

// memoryOf is Bytes for any type. Only one without pointers may be sent or received so.
func memoryOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

var errOverlap = errors.New("the buffers to send from and to receive into overlap")

func overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(unsafe.Pointer(&a[0])) <= uintptr(unsafe.Pointer(&b[len(b)-1])) &&
		uintptr(unsafe.Pointer(&b[0])) <= uintptr(unsafe.Pointer(&a[len(a)-1]))
}
