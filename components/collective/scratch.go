package collective

import (
	"sync"
	"unsafe"
)

// Scratch is memory for the length of one call. The garbage collector frees what no call has needed for a while.
type Scratch struct{ Bytes []byte }

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// NewScratch returns size bytes of any content, aligned for any type. Call Release when they are not needed.
func NewScratch(size int) *Scratch {
	s := scratches.Get().(*Scratch)
	if cap(s.Bytes) < size {
		const leastAligned = 16 // Go packs smaller objects together
		s.Bytes = make([]byte, max(size, leastAligned))
	}
	s.Bytes = s.Bytes[:size]
	return s
}

// scratchOf is NewScratch for values of a type without pointers.
func scratchOf[T any](count int) ([]T, *Scratch) {
	var value T
	s := NewScratch(count * int(unsafe.Sizeof(value)))
	return valuesIn[T](s.Bytes), s
}

// Release gives the memory back.
func (s *Scratch) Release() { scratches.Put(s) }
