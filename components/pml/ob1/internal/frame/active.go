package frame

import "github.com/mca/mca/components/btl"

// An ActiveHeader begins an active message, or a piece of one. Both ranks number these frames from 1.
type ActiveHeader struct {
	// Handler is 0 in a frame that only asks for a reply.
	Handler            uint8
	WantsReply         bool
	Offset, ReplyLimit uint64
}

const wantsReplyBit = 1 << 8

// Header encodes a.
func (a ActiveHeader) Header() btl.Header {
	handler := uint64(a.Handler)
	if a.WantsReply {
		handler |= wantsReplyBit
	}
	return header(Active, handler, a.Offset, a.ReplyLimit)
}

// ActiveOf decodes a header.
func ActiveOf(h *btl.Header) ActiveHeader {
	return ActiveHeader{uint8(word(h, 1)), word(h, 1)&wantsReplyBit != 0, word(h, 2), word(h, 3)}
}

// A ReplyHeader begins a piece of the reply to the active frame with that number. It also says that
// all earlier ones have been handled.
type ReplyHeader struct {
	// Size is that of the whole reply.
	Number, Offset, Size uint64
}

// Header encodes r.
func (r ReplyHeader) Header() btl.Header { return header(Reply, r.Number, r.Offset, r.Size) }

// ReplyOf decodes a header.
func ReplyOf(h *btl.Header) ReplyHeader { return ReplyHeader{word(h, 1), word(h, 2), word(h, 3)} }
