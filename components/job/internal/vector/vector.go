// Package vector does the built-in operations of reductions with the processor's vector instructions.
// They give the same results as Go's operators, which the caller uses for whatever is left.
package vector

import (
	"reflect"
	"unsafe"
)

// An Operation combines two numbers.
type Operation int

// The operations.
const (
	Sum Operation = iota
	Product
	Min
	Max
	operations
)

// A kernel combines size bytes of next into acc. The size is a positive multiple of word.
type kernel func(acc, next unsafe.Pointer, size int)

// word is the least number of bytes that a kernel can take. So no float is left to Go's operators, which may pick
// the other of two NaNs, and would make a result's bits depend on where an algorithm cuts the values.
const word = 4

// Combine merges as much of the start of next into acc as this processor has instructions for, and returns the rest of both.
func Combine[T any](op Operation, acc, next []T) (restOfAcc, restOfNext []T) {
	next = next[:len(acc)]
	elementSize := int(unsafe.Sizeof(acc[0]))
	size := len(acc) * elementSize &^ (word - 1)
	if size == 0 || !supported {
		return acc, next
	}
	kind := reflect.TypeFor[T]().Kind()
	if op == Product && kind == reflect.Complex128 && fusesProducts() {
		return acc, next
	}
	kernels[kind][op](unsafe.Pointer(&acc[0]), unsafe.Pointer(&next[0]), size)
	return acc[size/elementSize:], next[size/elementSize:]
}

// probe is a variable so that the compiler cannot work its square out.
var probe = complex(1+0x1p-30, 1+0x1p-30)

// fusesProducts reports whether this build rounds a multiplication and an addition as one, as that
// for GOAMD64=v3 may. A kernel's complex products would then differ from Go's in the last bit.
func fusesProducts() bool {
	x, y := real(probe), imag(probe)
	return x*x+-float64(y*y) != 0
}
