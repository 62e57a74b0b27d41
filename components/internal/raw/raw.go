// Package raw gives access to the memory of slices, so that they can be sent without a copy.
package raw

import (
	"errors"
	"unsafe"
)

// Bytes returns the memory of values. Only a type without pointers may be sent or received this way.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

// ErrOverlap is the error of a call whose two buffers must not [Overlap].
var ErrOverlap = errors.New("the buffers to send from and to receive into overlap")

// Overlap reports whether a and b share any memory.
func Overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(unsafe.Pointer(&a[0])) <= uintptr(unsafe.Pointer(&b[len(b)-1])) &&
		uintptr(unsafe.Pointer(&b[0])) <= uintptr(unsafe.Pointer(&a[len(a)-1]))
}

// Copy is copy, for data that is about to be used. From 1 MiB on, Go's writes past the caches, which takes up to
// twice as long and leaves the reader to fetch the data again. That pays only for more than the caches hold.
func Copy(to, from []byte) {
	const piece, cacheSize = 512 << 10, 8 << 20
	size := min(len(to), len(from))
	if size <= piece || size > cacheSize || Overlap(to[:size], from[:size]) {
		copy(to, from)
		return
	}
	for start := 0; start < size; start += piece {
		copy(to[start:], from[start:min(start+piece, size)])
	}
}
