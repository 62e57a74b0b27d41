package job

import (
	"errors"
	"unsafe"
)

// Real is the numbers that have an order.
type Real interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Number is the types whose slices can be sent and reduced.
type Number interface {
	Real | ~complex64 | ~complex128
}

// Bytes returns the memory of values, without a copy, to send from or to receive into.
// Nothing is converted, so the ranks must agree on byte order and on the size of an int.
func Bytes[T Number](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

func sizeOf[T Number]() int { return int(unsafe.Sizeof(T(0))) }

// An Op combines each element of next into the same element of acc, which is as long. It must be
// associative and commutative, and may be given any part of the slices of a reduction.
type Op[T Number] func(acc, next []T)

// Sum is the [Op] that adds.
func Sum[T Number](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] += v
	}
}

// Product is the [Op] that multiplies.
func Product[T Number](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] *= v
	}
}

// Min is the [Op] that keeps the lesser value, or a NaN.
func Min[T Real](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] = min(acc[i], v)
	}
}

// Max is the [Op] that keeps the greater value, or a NaN.
func Max[T Real](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] = max(acc[i], v)
	}
}

var errOverlap = errors.New("the buffers to send from and to receive into overlap")

func overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(unsafe.Pointer(&a[0])) <= uintptr(unsafe.Pointer(&b[len(b)-1])) &&
		uintptr(unsafe.Pointer(&b[0])) <= uintptr(unsafe.Pointer(&a[len(a)-1]))
}
