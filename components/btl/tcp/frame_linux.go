package tcp

import (
	"encoding/binary"
	"fmt"

	"github.com/mca/mca/components/btl"
)

const (
	// A frame starts with its payload's size, as a little-endian word, and its header.
	prefixSize     = 8 + btl.HeaderSize
	largestPayload = 4 << 20
	// lookahead is how much is read before it is known where it belongs. It takes a burst of small
	// frames in one call, and is little to copy if a large one comes instead.
	lookahead = 16 << 10
	// smallestPlaced is the size from which a frame is worth a read of its own.
	smallestPlaced = 8 << 10
)

func putPrefix(to []byte, h *btl.Header, size int) {
	binary.LittleEndian.PutUint64(to, uint64(size))
	*headerOf(to) = *h
}

func headerOf(prefix []byte) *btl.Header { return (*btl.Header)(prefix[8:]) }

// A decoder cuts a stream into frames. Its user reads into space, reports that to fill, and calls step.
type decoder struct {
	receiver btl.Receiver
	// staging[start:end] has been read and not delivered.
	staging    []byte
	start, end int

	// place is the receiver's own memory for the frame under way, of which filled bytes have come.
	place  []byte
	filled int
	header btl.Header
	// discarding says that the receiver has taken that memory back, so that place is the decoder's own.
	discarding bool
	// asked says that the receiver had no place for the frame under way.
	asked bool
	// streaming says that the last frame had a place, so that the next is likely to have one.
	streaming bool
}

func (d *decoder) size() uint64 { return binary.LittleEndian.Uint64(d.staging[d.start:]) }

// ready reports whether step would deliver or fail without another read.
func (d *decoder) ready() bool {
	staged := d.end - d.start - prefixSize
	return staged >= 0 && (d.size() <= uint64(staged) || d.size() > largestPayload)
}

// space returns where the next bytes go. It is called after a step, unless the decoder is ready.
func (d *decoder) space() (first, second []byte) {
	if d.place != nil {
		if d.receiver.Place(&d.header, len(d.place)) == nil && !d.discarding {
			d.place, d.discarding = make([]byte, len(d.place)), true
		}
		return d.place[d.filled:], d.staging[:prefixSize]
	}
	staged, want := d.end-d.start, lookahead
	if staged >= prefixSize {
		want = max(want, prefixSize+int(d.size())+prefixSize)
	} else if d.streaming {
		want = prefixSize
	}
	if rest := d.staging[d.start:d.end]; want > len(d.staging) {
		d.staging = make([]byte, max(want, lookahead, min(2*len(d.staging), largestPayload)))
		copy(d.staging, rest)
	} else if d.start > 0 {
		copy(d.staging, rest)
	}
	d.start, d.end = 0, staged
	return d.staging[staged:want], nil
}

func (d *decoder) fill(n int) {
	placed := min(n, len(d.place)-d.filled)
	d.filled += placed
	d.end += n - placed
}

// step delivers one frame at most, and then prepares for the next if that has only begun to arrive.
func (d *decoder) step() (delivered bool, err error) {
	switch {
	case d.place != nil:
		if d.filled < len(d.place) {
			return false, nil
		}
		payload := d.place
		d.place, d.filled, d.streaming, delivered = nil, 0, true, true
		d.receiver.Deliver(&d.header, payload)
	case d.ready():
		if d.size() > largestPayload {
			return false, fmt.Errorf("it sent a frame of %d bytes, and the limit is %d", d.size(), largestPayload)
		}
		frame := d.staging[d.start:][:prefixSize+d.size()]
		d.start += len(frame)
		d.asked, d.streaming, delivered = false, false, true
		d.receiver.Deliver(headerOf(frame), frame[prefixSize:len(frame):len(frame)])
	}
	if d.end-d.start >= prefixSize && !d.asked && !d.ready() && d.size() >= smallestPlaced {
		d.seekPlace()
	}
	return delivered, nil
}

func (d *decoder) seekPlace() {
	header, size := headerOf(d.staging[d.start:]), int(d.size())
	place := d.receiver.Place(header, size)
	d.asked = len(place) != size
	if !d.asked {
		d.header, d.place, d.discarding = *header, place, false
		d.filled = copy(place, d.staging[d.start+prefixSize:d.end])
		d.start, d.end = 0, 0
	}
}
