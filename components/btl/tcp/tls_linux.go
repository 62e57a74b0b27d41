package tcp

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"time"

	"github.com/mca/mca/config"
)

// encrypts applies a value of btl_tcp_encrypt to the links between this rank and another.
func (t *transport) encrypts(setting config.AutoBool, rank int) bool {
	return setting == config.True || setting == config.Auto && !t.job.Local(rank)
}

// startTLS follows a handshake that has succeeded. It returns nil if the link to rank is to stay plain.
// Only this rank's own setting decides that, so nothing on the network can turn encryption off.
func (t *transport) startTLS(conn net.Conn, h *handshake, rank int, side func(net.Conn, *tls.Config) *tls.Conn) (*tlsStream, error) {
	if !t.encrypts(encrypt.Get(t.settings), rank) {
		return nil, nil
	}
	settings, err := tlsConfig(h.keySeed())
	if err != nil {
		return nil, err
	}
	s := &tlsStream{records: recordBuffer{Conn: conn}}
	s.conn = side(&s.records, settings)
	if err := s.conn.Handshake(); err != nil {
		return nil, fmt.Errorf("starting TLS: %w", err)
	}
	// The handshake's last read may have taken the peer's first frames too.
	s.records.detached, s.holdsInput = true, true
	return s, nil
}

// tlsConfig serves both ends of one connection. They derive the same certificate from the seed, and
// each trusts that one alone. It is valid at all times, so the hosts' clocks need not agree.
func tlsConfig(seed []byte) (*tls.Config, error) {
	const name = "rank.invalid"
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: certificate}},
		ServerName:   name, RootCAs: trusted,
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted,
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}, nil
}

// tlsBatch is how much is encrypted for one write to the socket, and read from it at once. It saves
// system calls over single records of 16 KiB, and lets the peer decrypt while this end encrypts.
const tlsBatch = 64 << 10

// A tlsStream encrypts and decrypts a link's bytes. It never blocks.
type tlsStream struct {
	conn    *tls.Conn
	records recordBuffer
	// received is the memory that the socket is read into.
	received []byte
	// holdsInput says that read may yield more without the socket, which epoll cannot know.
	holdsInput bool
}

// encrypt appends the records for plain to a buffer.
func (s *tlsStream) encrypt(to, plain []byte) ([]byte, error) {
	s.records.out = to
	_, err := s.conn.Write(plain)
	to, s.records.out = s.records.out, nil
	return to, err
}

// read is [socket.read] for the decrypted bytes. It leaves the socket alone while it holds input.
func (s *tlsStream) read(from socket, first, second []byte) (int, error) {
	if !s.holdsInput {
		if s.received == nil {
			s.received = make([]byte, tlsBatch)
		}
		n, err := from.read(s.received, nil)
		if n == 0 {
			return 0, err
		}
		s.records.in, s.holdsInput = s.received[:n], true
	}
	n, err := s.decrypt(first)
	if err == nil {
		var more int
		more, err = s.decrypt(second)
		n += more
	}
	switch {
	case errors.Is(err, needsInputError{}):
		s.holdsInput = false
	case err != nil && n == 0:
		return 0, fmt.Errorf("its encrypted data was changed on the way: %w", err)
	}
	// TLS repeats a failure at the next read, when the sound bytes before it have been delivered.
	return n, nil
}

// decrypt fills a buffer, or says why it could not.
func (s *tlsStream) decrypt(to []byte) (filled int, err error) {
	for filled < len(to) && err == nil {
		var n int
		n, err = s.conn.Read(to[filled:])
		filled += n
	}
	return filled, err
}

// A recordBuffer is the connection as crypto/tls sees it: the real one during the handshake, and two
// buffers once it is detached. A write that failed for lack of room would end a tls.Conn for good.
type recordBuffer struct {
	net.Conn
	detached bool
	in, out  []byte
}

func (b *recordBuffer) Read(to []byte) (int, error) {
	if !b.detached {
		return b.Conn.Read(to)
	}
	if len(b.in) == 0 {
		return 0, needsInputError{}
	}
	n := copy(to, b.in)
	b.in = b.in[n:]
	return n, nil
}

func (b *recordBuffer) Write(record []byte) (int, error) {
	if !b.detached {
		return b.Conn.Write(record)
	}
	b.out = append(b.out, record...)
	return len(record), nil
}

// needsInputError looks like a deadline that has passed, after which a tls.Conn can go on reading.
type needsInputError struct{}

func (needsInputError) Error() string   { return "no whole record has arrived" }
func (needsInputError) Timeout() bool   { return true }
func (needsInputError) Temporary() bool { return true }
