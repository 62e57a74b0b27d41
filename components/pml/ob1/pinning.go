package ob1

import (
	"os"
	"slices"

	"github.com/mca/mca/components/rcache"
)

// pins are holds on the cache's entries, which keep a buffer locked in RAM while it is copied.
// Memory that cannot be locked is copied all the same.
type pins []rcache.Registration

func (p pins) release() {
	for _, held := range p {
		held.Release()
	}
}

func (r *resources) pinsByChunk() bool { return r.pin && r.cache != nil && r.pinByChunk }

// pinWhole locks a buffer for a whole transfer, if the settings ask for that.
func (r *resources) pinWhole(buf []byte) pins {
	if r.pin && r.cache != nil && !r.pinByChunk {
		if whole, err := r.cache.Register(buf); err == nil {
			return pins{whole}
		}
	}
	return nil
}

// pinChunks locks the chunks of buf that a range touches, if the settings ask for that.
func (r *resources) pinChunks(buf []byte, offset, size, chunkSize int) (held pins) {
	if !r.pinsByChunk() {
		return nil
	}
	for end := offset + size; offset < end; {
		var chunk []byte
		chunk, offset = chunkAround(buf, offset, wholePages(chunkSize))
		if registration, err := r.cache.Register(chunk); err == nil {
			held = append(held, registration)
		}
	}
	return held
}

// pinOffer locks a message that is about to be offered, and reports whether the receiver may read it.
// It may not if several chunks are still to be locked: that is then done as each is written, so that
// the copy starts at once, and the two ranks lock and copy side by side.
func (r *resources) pinOffer(data []byte, chunkSize int) (held pins, readable bool) {
	switch {
	case !r.pinsByChunk():
		return r.pinWhole(data), true
	case len(data) <= chunkSize:
		return r.pinChunks(data, 0, len(data), chunkSize), true
	}
	for offset := 0; offset < len(data); {
		var chunk []byte
		chunk, offset = chunkAround(data, offset, wholePages(chunkSize))
		found, _ := r.cache.Find(chunk) // a closed cache has none
		held = append(held, found...)
		if !slices.ContainsFunc(found, func(entry rcache.Registration) bool { return entry.Covers(chunk) }) {
			held.release()
			return nil, false
		}
	}
	return held, true
}

// chunkAround returns the chunk of buf that holds an offset, and its end. Chunks meet at aligned
// addresses, so that they are the same however the copies are cut.
func chunkAround(buf []byte, offset, chunkSize int) (chunk []byte, end int) {
	start := offset - int((addressOf(buf)+uint64(offset))%uint64(chunkSize))
	end = min(start+chunkSize, len(buf))
	return buf[max(start, 0):end], end
}

// wholePages rounds a size up. Two entries that shared a page would displace each other.
func wholePages(size int) int {
	page := os.Getpagesize()
	return (size + page - 1) / page * page
}
