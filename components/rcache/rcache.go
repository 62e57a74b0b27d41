// Package rcache ("registration cache") is the framework that keeps buffers pinned for reuse.
//
// To register, or pin, a buffer is to lock its pages in RAM, as a device that reads or writes memory
// directly requires. That is slow, so a cache leaves a buffer pinned after use and finds it again by address.
package rcache

import "errors"

// A Cache pins buffers in RAM and keeps them pinned for their next use.
//
// Ranges are widened to whole pages. An entry keeps a buffer of Go's heap alive
// only while it is held or persistent, and serves no buffer that later takes the
// address. Memory from anywhere else must be invalidated before it is unmapped. Every
// method is safe for concurrent use, and may wait while the kernel pins or
// unpins pages. A call that fails changes nothing.
type Cache interface {
	// Register returns a hold on an entry that covers buf. If there is none,
	// it pins buf, and the new entry replaces the cached ones that it overlaps.
	// A buffer too large to cache stays pinned until it is released. One that
	// the system refuses to pin is not an error: see Registration.Pinned.
	Register(buf []byte) (Registration, error)

	// RegisterPersistent is Register for an entry that counts toward no limit
	// and leaves the cache only by Deregister or Invalidate.
	RegisterPersistent(buf []byte) (Registration, error)

	// Find returns a hold on every entry that overlaps buf, in address order,
	// and marks them as just used. It pins nothing.
	Find(buf []byte) ([]Registration, error)

	// Invalidate removes every entry that overlaps buf, persistent ones too.
	// An entry that is held stays pinned until it is released.
	Invalidate(buf []byte)

	// Flush removes every entry but the persistent ones, as Invalidate does.
	Flush()

	// Stats returns the cache's figures at one moment.
	Stats() Stats
}

// A Registration is one user's hold on an entry, which stays pinned, even if it
// is evicted, until the hold ends or the cache closes. Its methods are safe for
// concurrent use and may wait as the cache's do.
type Registration interface {
	// Covers reports whether all of buf lies in the entry's pages.
	Covers(buf []byte) bool

	// Pinned reports whether this hold keeps the pages pinned. It is false if
	// the system refused them, and once the hold has ended.
	Pinned() bool

	// Release ends the hold and leaves the entry in the cache. It does nothing
	// if the hold has ended.
	Release()

	// Deregister is Release that also removes the entry from the cache.
	Deregister()
}

// Stats describes a cache. The counts of events start when it opens.
type Stats struct {
	Entries    int // cached entries, not counting persistent ones
	Bytes      int // their total size
	Persistent int // persistent entries

	Hits      uint64 // registrations that an entry already covered
	Misses    uint64 // all other registrations
	Refusals  uint64 // misses that the system would not pin
	Evictions uint64 // entries removed to meet a limit, the system's included

	_ struct{}
}

var (
	// ErrEmpty means that a buffer has no bytes, and so no pages.
	ErrEmpty = errors.New("rcache: empty buffer")
	// ErrClosed means that the cache has been replaced or its runtime closed.
	ErrClosed = errors.New("rcache: cache is closed")
)
