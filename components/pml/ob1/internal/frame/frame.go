// Package frame defines the frames of ob1, and their headers.
//
// A header is four little-endian words. The low byte of the first is the kind, and above it lies the
// sequence number of a kind that has one. The others hold the fields of that kind's struct.
package frame

import (
	"encoding/binary"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/membership"
)

// Version changes whenever the frames do.
const Version = 5

// A Kind says what a frame is. 0 is the router's.
type Kind uint8

// The kinds up to Release, and Active, are sequenced: they take effect in the order of sending, whichever paths they
// came by. A message is known by the sequence number of its first frame.
const (
	// With a [Start], these begin a message.
	Eager    Kind = iota + 1 // the payload is the whole message
	Announce                 // the payload is its start, and the receiver asks for the rest
	Offer                    // the payload is its address in the sender

	// With a [Notice].
	Retract // the sender takes the message back, unless it has matched or been probed
	Bye     // the sender will begin no more messages, and match none
	Release // the answer to Bye: all that was sent has been taken
	Done    // to the sender: the offered message is all there
	Refuse  // to the sender: the message will never match
	Keep    // to the sender: the retracted message was probed, and will be asked for in fragments

	// With a [Part].
	Accept  // to the sender: send it as fragments
	Data    // to the receiver: it is the payload
	Put     // to the sender: write it to the address, or else send it as fragments
	PutDone // to the receiver: it is written

	Lost       // with a [Loss]; the payload, if any, says how
	Credit     // with a [Grant]
	Membership // with a [Member]

	Active // with an [ActiveHeader]
	Reply  // with a [ReplyHeader]
)

// KindOf returns a header's kind.
func KindOf(h *btl.Header) Kind { return Kind(h[0]) }

// Sequenced reports whether frames of the kind have a sequence number.
func (k Kind) Sequenced() bool { return k <= Release || k == Active }

// SeqOf returns a header's sequence number.
func SeqOf(h *btl.Header) uint64 { return word(h, 0) >> 8 }

// SetSeq replaces it.
func SetSeq(h *btl.Header, seq uint64) { setWord(h, 0, uint64(h[0])|seq<<8) }

// Cost returns the credit that a frame takes.
func Cost(k Kind, payload int) flow.Credit {
	switch k {
	case Eager:
		return flow.Credit{Bytes: payload + flow.MessageOverhead}
	case Announce:
		return flow.Credit{Bytes: payload, Announcements: 1}
	case Offer:
		return flow.Credit{Announcements: 1}
	}
	return flow.Credit{}
}

func word(h *btl.Header, i int) uint64        { return binary.LittleEndian.Uint64(h[8*i:]) }
func setWord(h *btl.Header, i int, to uint64) { binary.LittleEndian.PutUint64(h[8*i:], to) }

func header(k Kind, fields ...uint64) (h btl.Header) {
	h[0] = byte(k)
	for i, field := range fields {
		setWord(&h, 1+i, field)
	}
	return h
}

// A Start is the header of a message's first frame. It is the only one on a small message's way, and
// so is encoded and decoded in place.
type Start struct {
	Kind Kind
	// SenderWaits says that the sender of an offer has nothing to do but help with the copy.
	SenderWaits bool
	// PutsOnly says that it must do the whole copy, as its buffer is not locked in RAM yet.
	PutsOnly           bool
	Tag                int32
	Seq, Context, Size uint64
}

// The flags of a Start lie above its tag.
const (
	senderWaitsBit = 1 << (32 + iota)
	putsOnlyBit
)

// AddressSize is the length of an offer's payload.
const AddressSize = 8

// Encode writes s to h.
func (s *Start) Encode(h *btl.Header) {
	tag := uint64(uint32(s.Tag))
	if s.SenderWaits {
		tag |= senderWaitsBit
	}
	if s.PutsOnly {
		tag |= putsOnlyBit
	}
	setWord(h, 0, uint64(s.Kind)|s.Seq<<8)
	setWord(h, 1, s.Context)
	setWord(h, 2, tag)
	setWord(h, 3, s.Size)
}

// Decode reads s from h.
func (s *Start) Decode(h *btl.Header) {
	s.Kind, s.Seq, s.Context, s.Size = KindOf(h), SeqOf(h), word(h, 1), word(h, 3)
	tag := word(h, 2)
	s.Tag, s.SenderWaits, s.PutsOnly = int32(tag), tag&senderWaitsBit != 0, tag&putsOnlyBit != 0
}

// A Notice is a header that names one message, or nothing.
type Notice struct {
	Kind    Kind
	Subject uint64
}

// Header encodes n.
func (n Notice) Header() btl.Header { return header(n.Kind, n.Subject) }

// NoticeOf decodes a header.
func NoticeOf(h *btl.Header) Notice { return Notice{KindOf(h), word(h, 1)} }

// A Loss is a header that says that a rank was lost.
type Loss struct {
	// Blamed is the rank whose leaving made it give up, or else Rank again.
	Rank, Blamed uint64
}

// Header encodes l.
func (l Loss) Header() btl.Header { return header(Lost, l.Rank, l.Blamed) }

// LossOf decodes a header.
func LossOf(h *btl.Header) Loss { return Loss{word(h, 1), word(h, 2)} }

// A Part is a header about a range of a message.
type Part struct {
	Kind                           Kind
	Message, Offset, Size, Address uint64
}

// NewPart returns a part without an address.
func NewPart(k Kind, message uint64, offset, size int) Part {
	return Part{Kind: k, Message: message, Offset: uint64(offset), Size: uint64(size)}
}

// Header encodes p. The message's number takes the place of a sequence number.
func (p Part) Header() btl.Header {
	h := header(p.Kind, p.Offset, p.Size, p.Address)
	SetSeq(&h, p.Message)
	return h
}

// PartOf decodes a header.
func PartOf(h *btl.Header) Part { return Part{KindOf(h), SeqOf(h), word(h, 1), word(h, 2), word(h, 3)} }

// Within returns the range of data that p names, if it lies within data.
func (p Part) Within(data []byte) (part []byte, ok bool) {
	if p.Offset > uint64(len(data)) || p.Size > uint64(len(data))-p.Offset {
		return nil, false
	}
	return data[p.Offset:][:p.Size], true
}

// A Grant is a header that gives credit back.
type Grant flow.Credit

// Header encodes g.
func (g Grant) Header() btl.Header { return header(Credit, uint64(g.Bytes), uint64(g.Announcements)) }

// GrantOf decodes a header.
func GrantOf(h *btl.Header) Grant { return Grant{int(word(h, 1)), int(word(h, 2))} }

// A Member is a header that holds a message of package membership.
type Member membership.Message

// Header encodes m.
func (m Member) Header() btl.Header { return header(Membership, uint64(m.Kind), m.Block, m.Ranks) }

// MemberOf decodes a header.
func MemberOf(h *btl.Header) Member {
	return Member{membership.Kind(word(h, 1)), word(h, 2), word(h, 3)}
}
