// Package memheap ("memory heap") is the framework that allocates blocks of shared memory outside
// Go's heap. Other processes of the host can map that memory too.
//
// The same calls in the same order always give the same offsets. So if several processes allocate
// alike, each finds another's copy of a block at the offset of its own; such a heap is called
// symmetric. The arrays of package job lie in it. The components, ptmalloc and buddy, differ in
// where they put a block.
package memheap

import "errors"

// A Heap hands out blocks of one shared mapping, which holds a user area and
// after it a private area of 2 MiB.
//
// A block is a slice, known by its first byte. It is not zeroed, and must hold
// no Go pointers. Each block is mapped at addresses of its own, so touching it
// after Free, Realloc or the runtime's close is a fault. Blocks past a third of
// the system's limit on mappings, vm.max_map_count, fault only after the close.
//
// Every method is safe for concurrent use and waits only for other calls on the
// same heap. A call that fails changes nothing.
type Heap interface {
	// Alloc returns a block of size bytes, aligned to 8. A block of 0 bytes
	// has an offset of its own and is freed like any other.
	Alloc(size int) ([]byte, error)

	// Align is Alloc at an offset that is a multiple of alignment, a power of
	// two. Up to the size of a page, the address is such a multiple too.
	Align(alignment, size int) ([]byte, error)

	// Realloc returns a block of size bytes that replaces block and has its
	// contents. If it must move to another offset, it is aligned as by Alloc.
	// A nil block is allocated; otherwise a size of 0 frees the block and
	// returns nil.
	Realloc(block []byte, size int) ([]byte, error)

	// Free gives back a block of the user area. Freeing nil does nothing.
	Free(block []byte) error

	// PrivateAlloc is Alloc in the private area, which is for a library's own
	// needs. It has no effect on the offsets in the user area.
	PrivateAlloc(size int) ([]byte, error)

	// PrivateFree is Free for a block from PrivateAlloc.
	PrivateFree(block []byte) error

	// Offset returns the distance from the start of the mapping to the start
	// of b, and whether b starts in a block at all.
	Offset(b []byte) (offset int, ok bool)

	// Size returns the size of the user area in bytes.
	Size() int

	// Segments returns the segment map, which never changes.
	Segments() SegmentMap

	// IsSymmetric reports whether b lies in a block of the user area.
	IsSymmetric(b []byte) bool

	// Clear zeroes b, a part of a block. Normal pages that are not pinned take no memory afterwards.
	Clear(b []byte) error

	// Share returns a window with room for the heaps of so many other
	// processes. It calls closing, which must not use the heap, just before the
	// heap closes.
	Share(peers int, closing func()) (Window, error)
}

// A Window shows the heaps of a host side by side, so that one offset finds the
// same block in each. Programs use it through package job.
//
// Its slices are valid while the Window is reachable. Once the heap has closed
// they hold private zeros, so that an access that races with the close is no
// fault; they are therefore not for handing on to a program.
// Its methods are safe for concurrent use and wait for no peer.
type Window interface {
	// Own returns this process's heap, at another address than its blocks have.
	Own() []byte

	// Key returns what another process of this host needs to attach this heap.
	Key() string

	// Attach maps the heap with that key, which must be as large as this one.
	// Each call that succeeds takes the room of one peer.
	Attach(key string) ([]byte, error)

	// Translate returns the bytes that correspond to b in peer, a heap from
	// Attach or Own. It reports false unless b is symmetric.
	Translate(peer, b []byte) ([]byte, bool)

	// AttachesAtStart reports whether the settings ask for every peer's key to be
	// fetched and attached at the start, and not on first access.
	AttachesAtStart() bool

	// Guards reports whether a block of this heap will fault once it is freed.
	Guards(block []byte) bool
}

var (
	// ErrNoSpace means that no free range can hold the block.
	ErrNoSpace = errors.New("memheap: out of space")
	// ErrNotAllocated means that a slice does not start a live block of the area.
	ErrNotAllocated = errors.New("memheap: not an allocated block")
	// ErrClosed means that the heap's runtime has been closed.
	ErrClosed = errors.New("memheap: heap is closed")
)

// An Allocator decides where the blocks of one area go. It deals in offsets and
// never sees the memory, so no stray write can damage its records.
//
// The same calls must always give the same results, and a call that reports
// false must change nothing. The heap makes one call at a time, with sizes from
// 1 to Size, alignments that are powers of two from 8 to Size, and, except to
// BlockSize, only the offsets of live blocks.
type Allocator interface {
	// Size returns the size of the area, a multiple of 2 MiB.
	Size() int
	// Alloc places a block at a multiple of alignment.
	Alloc(alignment, size int) (offset int, ok bool)
	// Realloc resizes a block. Its new place may overlap the old one.
	Realloc(offset, size int) (newOffset int, ok bool)
	// Free gives back a block.
	Free(offset int)
	// BlockSize returns the bytes reserved for the block at offset, if one starts there.
	BlockSize(offset int) (size int, ok bool)
}
