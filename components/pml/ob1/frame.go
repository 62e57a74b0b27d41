package ob1

import (
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
)

// A kind says what a frame is. It is the low byte of the header's word A, above which lies a
// sequence number: the frame's own if its kind is sequenced, and else that of the message it is about.
type kind uint8

const (
	// Sequenced kinds take effect in the order of sending, whichever lanes they came by.
	// The first three begin a message, with its context in B, its tag in C and its size in D.

	kindEager    kind = iota + 1 // the payload is the whole message
	kindAnnounce                 // the payload is its start, and the receiver asks for the rest
	kindOffer                    // the payload is its address in the sender
	kindRetract                  // the sender takes back message B, unless it has matched or been probed
	kindBye                      // the sender will begin no more messages, and match none
	kindRelease                  // the answer to kindBye: all that was sent has been taken

	// The others concern D bytes at offset B of a message, unless they say otherwise.

	kindAccept  // to the sender: send them as fragments
	kindData    // to the receiver: the payload is a fragment
	kindPut     // to the sender: write them to address C, or else send them as fragments
	kindPutDone // to the receiver: they are written
	kindDone    // to the sender: an offered message is all there
	kindRefuse  // to the sender: the message will never match
	kindCredit  // the sender may have B more bytes and D more announcements waiting
	kindAbort   // rank B was lost
	kindKeep    // to the sender: the message that it takes back was probed, and will be asked for in fragments
)

func (k kind) sequenced() bool { return k >= kindEager && k <= kindRelease }

// senderWaits is set in word C of an offer whose sender has nothing to do but help with the copy.
const senderWaits = 1 << 32

const addressSize = 8

func kindOf(h btl.Header) kind  { return kind(h.A) }
func seqOf(h btl.Header) uint64 { return h.A >> 8 }

func stamp(k kind, seq uint64) uint64 { return uint64(k) | seq<<8 }

func firstHeader(k kind, seq uint64, env pml.Envelope, size int) btl.Header {
	return btl.Header{A: stamp(k, seq), B: env.Context, C: uint64(uint32(env.Tag)), D: uint64(size)}
}

func rangeHeader(k kind, seq uint64, offset, size int) btl.Header {
	return btl.Header{A: stamp(k, seq), B: uint64(offset), D: uint64(size)}
}

// rangeOf returns the part of data that a header names, if it lies within data.
func rangeOf(h btl.Header, data []byte) (part []byte, ok bool) {
	if h.B > uint64(len(data)) || h.D > uint64(len(data))-h.B {
		return nil, false
	}
	return data[h.B:][:h.D], true
}

// A credit is room at a receiver for messages that have not matched.
type credit struct{ bytes, announcements int }

const (
	// messageOverhead is charged for each eager message besides its data, so that empty ones count.
	messageOverhead = 256
	// announcementLimit bounds the messages from one peer that wait with their data at the sender.
	announcementLimit = 1 << 16
)

func costOf(k kind, payload int) credit {
	switch k {
	case kindEager:
		return credit{payload + messageOverhead, 0}
	case kindAnnounce:
		return credit{payload, 1}
	case kindOffer:
		return credit{0, 1}
	default:
		return credit{}
	}
}

func (c *credit) add(other credit) {
	c.bytes += other.bytes
	c.announcements += other.announcements
}

func (c *credit) subtract(other credit) {
	c.bytes -= other.bytes
	c.announcements -= other.announcements
}
