package tcp

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// The handshake has four messages. Each ends in a proof: an HMAC, under the two ranks' secret, of
// the step's name, the greeting and the acceptor's nonce once there is one.
//
//	hello      dialer    greeting: magic, both ranks, the link's number, a nonce
//	challenge  acceptor  a nonce
//	response   dialer
//	welcome    acceptor  says that the link is accepted
//
// A hello could be a replay, so its proof only earns the connection a place away from the junk.
// On a link that is encrypted, TLS's own handshake follows.
const (
	magic        = "mca-tcp1"
	nonceSize    = 16
	greetingSize = len(magic) + 3*4 + nonceSize
)

// A linkID names a connection within a job. number is the path's number times mostLinks,
// plus the link's among those of the path.
type linkID struct{ dialer, acceptor, number uint32 }

func (id linkID) extra() bool { return id.number%mostLinks != 0 }

var errNotAPeer = errors.New("the other end does not know the job's secret")

type handshake struct {
	conn               io.ReadWriter
	secret, transcript []byte
}

func nonce() []byte {
	fresh := make([]byte, nonceSize)
	rand.Read(fresh)
	return fresh
}

func (h *handshake) proof(step string) []byte {
	mac := hmac.New(sha256.New, h.secret)
	mac.Write([]byte(step))
	mac.Write(h.transcript)
	return mac.Sum(nil)
}

// keySeed is a proof that is never sent: 32 secret bytes for this connection alone.
func (h *handshake) keySeed() []byte { return h.proof("key") }

func (h *handshake) send(step string, data []byte) error {
	h.transcript = append(h.transcript, data...)
	_, err := h.conn.Write(slices.Concat(data, h.proof(step)))
	return err
}

func (h *handshake) receive(step string, dataSize int) error {
	message := make([]byte, dataSize+sha256.Size)
	if _, err := io.ReadFull(h.conn, message); err != nil {
		return err
	}
	h.transcript = append(h.transcript, message[:dataSize]...)
	if !hmac.Equal(message[dataSize:], h.proof(step)) {
		return errNotAPeer
	}
	return nil
}

// dialHandshake is the dialer's whole side.
func dialHandshake(conn io.ReadWriter, id linkID, secret []byte) (*handshake, error) {
	greeting := []byte(magic)
	for _, field := range []uint32{id.dialer, id.acceptor, id.number} {
		greeting = binary.LittleEndian.AppendUint32(greeting, field)
	}
	h := &handshake{conn: conn, secret: secret}
	if err := h.send("hello", append(greeting, nonce()...)); err != nil {
		return nil, err
	}
	if err := h.receive("challenge", nonceSize); err != nil {
		return nil, err
	}
	if err := h.send("response", nil); err != nil {
		return nil, err
	}
	return h, h.receive("welcome", 0)
}

// receiveHello begins the side of the acceptor, whose rank is given.
func receiveHello(conn io.ReadWriter, rank int, secretOf func(rank int) ([]byte, error)) (*handshake, linkID, error) {
	greeting := make([]byte, greetingSize)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return nil, linkID{}, err
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(greeting[len(magic)+4*i:]) }
	id := linkID{dialer: field(0), acceptor: field(1), number: field(2)}
	if string(greeting[:len(magic)]) != magic || id.acceptor != uint32(rank) || id.dialer == id.acceptor {
		return nil, id, errNotAPeer
	}
	secret, err := secretOf(int(id.dialer))
	if err != nil {
		return nil, id, err
	}
	h := &handshake{conn: conn, secret: secret, transcript: greeting}
	return h, id, h.receive("hello", 0)
}

// finishAccepting is the rest of the acceptor's side.
func (h *handshake) finishAccepting() error {
	if err := h.send("challenge", nonce()); err != nil {
		return err
	}
	if err := h.receive("response", 0); err != nil {
		return err
	}
	return h.send("welcome", nil)
}
