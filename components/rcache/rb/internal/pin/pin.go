// Package pin locks pages in RAM, with the nesting that mlock lacks.
package pin

import (
	"os"
	"unsafe"
)

var pageSize = uintptr(os.Getpagesize())

// A Span is the whole pages from Start up to End. It keeps no memory alive.
type Span struct{ Start, End uintptr }

// Pages returns the pages that a non-empty buffer touches. The result holds only
// as long as buf is reachable, and is not on a goroutine's stack.
func Pages(buf []byte) Span {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(buf)))
	return Span{start &^ (pageSize - 1), (start + uintptr(len(buf)) + pageSize - 1) &^ (pageSize - 1)}
}

// Len returns the size in bytes.
func (s Span) Len() int { return int(s.End - s.Start) }

// Covers reports whether all of other lies in s.
func (s Span) Covers(other Span) bool { return s.Start <= other.Start && other.End <= s.End }

// A Locker pins pages until each Lock of them has had its Unlock. It is safe
// for concurrent use, and may wait for the kernel.
type Locker interface {
	// Lock pins all of s or, if it fails, nothing new.
	Lock(s Span) error
	// Unlock undoes one successful Lock of s.
	Unlock(s Span)
	// CouldFit reports whether unlocking other pages might help after a failed Lock.
	CouldFit(s Span) bool
}
