package sm

import (
	"encoding/binary"
	"errors"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/mca/mca/components/btl"
)

const (
	line = 64
	// cellCount is how many frames a ring holds, whatever their size.
	cellCount = 256
	// inlineSize is the payload that fits beside a header, so that a small frame is one cache line.
	inlineSize = line - 8 - btl.HeaderSize
)

// A cell holds a frame's header. Cells lie apart from the data, so that old data can never look like one.
type cell struct {
	// stamp is written last: the low bits of the frame's number from 1, and below them its size.
	stamp  atomic.Uint64
	header btl.Header
	inline [inlineSize]byte
}

// ringHead is the start of a ring in shared memory. The data follows it.
// Words that different ranks write lie two lines apart, as CPUs fetch lines in pairs.
type ringHead struct {
	// Go checks a pointer for nil by reading its first byte, so no rank may write near that.
	_ [2 * line]byte
	// The reader's progress.
	cellsRead, bytesRead atomic.Uint64
	_                    [2*line - 16]byte
	// Each asks the other end for a wake-up: when it has written a frame, or when it has taken one.
	readerSleeps, writerSleeps atomic.Uint32
	_                          [2*line - 8]byte
	// revoked says that the ring's writer allows no more copies from or to its memory, and copying
	// that it is writing to the reader's memory.
	revoked, copying atomic.Bool
	_                [2*line - 8]byte

	cells [cellCount]cell
}

// A ring is one end's view of the frames from one rank to another. It has one writer and one
// reader. Each keeps its own position, and believes the other's only within the ring's bounds.
type ring struct {
	head *ringHead
	data []byte

	cells, bytes uint64 // this end's position; bytes counts the skipped ones too
	offset       int    // bytes, within data
	// The reader's position as this end last read or wrote it, which spares it a shared line for each frame.
	cellsRead, bytesRead uint64
	fence                atomic.Uint32
}

func ringAt(memory []byte) ring {
	return ring{head: (*ringHead)(unsafe.Pointer(&memory[0])), data: memory[headSize:]}
}

func (r *ring) largestPayload() int { return len(r.data) / 4 }

// place returns where the next payload of a size starts, and how far it moves the position.
// A payload starts on a cache line and never wraps.
func (r *ring) place(size int) (start, end int, advance uint64) {
	size = (size + line - 1) &^ (line - 1)
	if r.offset+size > len(r.data) {
		return 0, size, uint64(len(r.data) - r.offset + size)
	}
	return r.offset, r.offset + size, uint64(size)
}

func (r *ring) write(header *btl.Header, payload []byte) bool {
	if r.cells-r.cellsRead >= cellCount && r.unread() >= cellCount {
		return false
	}
	c := &r.head.cells[r.cells%cellCount]
	if len(payload) > inlineSize {
		start, end, advance := r.place(len(payload))
		if r.bytes+advance-r.bytesRead > uint64(len(r.data)) {
			r.bytesRead = r.head.bytesRead.Load()
			if r.bytes+advance-r.bytesRead > uint64(len(r.data)) {
				return false
			}
		}
		copy(r.data[start:end], payload)
		r.bytes, r.offset = r.bytes+advance, end
	} else {
		copy(c.inline[:], payload)
	}
	// Word by word: a wider load of what was just stored in words would stall.
	words := binary.NativeEndian
	words.PutUint64(c.header[0:], words.Uint64(header[0:]))
	words.PutUint64(c.header[8:], words.Uint64(header[8:]))
	words.PutUint64(c.header[16:], words.Uint64(header[16:]))
	words.PutUint64(c.header[24:], words.Uint64(header[24:]))
	r.cells++
	r.publish(c, r.cells<<32|uint64(len(payload)))
	return true
}

// publish is an atomic store of a cell's stamp. On amd64, whose stores are seen in order, a plain one
// goes out with the rest of the line, where an exchange would have to win the line from the reader again.
func (r *ring) publish(c *cell, stamp uint64) {
	if runtime.GOARCH != "amd64" {
		c.stamp.Store(stamp)
		return
	}
	*(*uint64)(unsafe.Pointer(&c.stamp)) = stamp
	r.fence.Store(0) // keeps later loads behind it
}

// unread returns, to the writer, how many frames the reader has yet to take.
func (r *ring) unread() uint64 {
	if r.cells != r.cellsRead {
		r.cellsRead = r.head.cellsRead.Load()
	}
	return min(r.cells-r.cellsRead, cellCount)
}

// ready reports, to the reader, whether a frame is waiting.
func (r *ring) ready() bool {
	return uint32(r.head.cells[r.cells%cellCount].stamp.Load()>>32) == uint32(r.cells+1)
}

var errOversized = errors.New("it wrote a frame larger than its ring allows")

// read delivers the frame that is ready.
func (r *ring) read(to btl.Receiver) error {
	c := &r.head.cells[r.cells%cellCount]
	switch size := int(uint32(c.stamp.Load())); {
	case size <= inlineSize:
		to.Deliver(&c.header, c.inline[:size])
	case size <= r.largestPayload():
		start, end, advance := r.place(size)
		to.Deliver(&c.header, r.data[start:start+size])
		r.bytes, r.offset = r.bytes+advance, end
	default:
		return errOversized
	}
	r.cells++
	return nil
}

// owesAck reports, to the reader, whether it has taken frames that the writer does not know of.
func (r *ring) owesAck() bool { return r.cells != r.cellsRead }

func (r *ring) acknowledge() {
	if r.bytes != r.bytesRead {
		r.head.bytesRead.Store(r.bytes)
	}
	r.head.cellsRead.Store(r.cells)
	r.cellsRead, r.bytesRead = r.cells, r.bytes
}
