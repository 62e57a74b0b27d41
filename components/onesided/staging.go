package onesided

import (
	"slices"
	"sync"
)

// pieceSize is the most that an endpoint gets at once. It keeps a staging buffer in the processor's caches.
const pieceSize = 512 << 10

// An endpoint gets a staging buffer in place of the caller's slice. The compiler moves whatever may be given
// to an interface off the stack, so every access of a few elements would allocate, even within one host.
var stagingBuffers = sync.Pool{New: func() any { return new([]byte) }}

func stagingBuffer(size int) *[]byte {
	buf, _ := stagingBuffers.Get().(*[]byte)
	*buf = slices.Grow((*buf)[:0], min(size, pieceSize))
	return buf
}

func putThrough(e Endpoint, offset int, data []byte) error {
	staging := stagingBuffer(len(data))
	defer stagingBuffers.Put(staging)
	for start := 0; start < len(data); start += pieceSize {
		piece := (*staging)[:min(pieceSize, len(data)-start)]
		copy(piece, data[start:])
		if err := e.Put(offset+start, piece); err != nil {
			return err
		}
	}
	return nil
}

func getThrough(e Endpoint, offset int, buf []byte) error {
	staging := stagingBuffer(len(buf))
	defer stagingBuffers.Put(staging)
	for start := 0; start < len(buf); start += pieceSize {
		piece := (*staging)[:min(pieceSize, len(buf)-start)]
		if err := e.Get(offset+start, piece); err != nil {
			return err
		}
		copy(buf[start:], piece)
	}
	return nil
}
