package address

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"

	"github.com/mca/mca/components/rte/internal/exchange"
)

// protocol is agreed in the TLS handshake, so that nothing is sent to some other server.
const protocol = "mca-address/1"

// A network is an exchange.Network over TCP and TLS 1.3.
//
// The certificate proves nothing. Instead each end sends a proof: a keyed hash, under the secret, of a
// value that is unique to the TLS session. Someone in the middle has two sessions, so passing a proof on
// is of no use. The client goes first, so a stranger who connects gets nothing to test guesses against.
type network struct {
	coordinator string
	secret      []byte
	// certificate is set by Listen.
	certificate tls.Certificate
}

// Listen does not look a name up: it may not resolve yet, or resolve to loopback on its own host.
func (n *network) Listen(ctx context.Context) (_ net.Listener, err error) {
	n.certificate, err = newCertificate()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(n.coordinator) // the parameter's check has passed it
	if _, notIP := netip.ParseAddr(host); notIP != nil && !strings.EqualFold(host, "localhost") {
		host = ""
	}
	var settings net.ListenConfig
	listener, err := settings.Listen(ctx, "tcp", net.JoinHostPort(host, port))
	// An address that this host does not have may be forwarded to it, as to a container.
	if errors.Is(err, syscall.EADDRNOTAVAIL) && !net.ParseIP(host).IsLoopback() {
		listener, err = settings.Listen(ctx, "tcp", ":"+port)
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("either two processes came as rank 0, or another program has the port of %s: %w", coordinator.Name(), err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", coordinator.Name(), err)
	}
	return listener, nil
}

func newCertificate() (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	var blank x509.Certificate
	signed, err := x509.CreateCertificate(rand.Reader, &blank, &blank, public, private)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}, err
}

func (n *network) Dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", n.coordinator)
}

func (n *network) Server(conn net.Conn) (io.ReadWriter, error) {
	stream := tls.Server(conn, &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{protocol},
		Certificates: []tls.Certificate{n.certificate}, SessionTicketsDisabled: true,
	})
	ofClient, ofServer, err := n.handshake(stream)
	if err != nil {
		return nil, err
	}
	valid, err := receiveProof(stream, ofClient)
	if err != nil {
		return nil, err
	}
	if !valid {
		// A proof of zeros tells the client why it is turned away.
		_, _ = stream.Write(make([]byte, len(ofServer)))
		return nil, exchange.Refusal{Err: fmt.Errorf("it has another %s", secret.Name())}
	}
	_, err = stream.Write(ofServer)
	return stream, err
}

func (n *network) Client(conn net.Conn) (io.ReadWriter, error) {
	stream := tls.Client(conn, &tls.Config{MinVersion: tls.VersionTLS13, NextProtos: []string{protocol}, InsecureSkipVerify: true})
	ofClient, ofServer, err := n.handshake(stream)
	if err != nil {
		return nil, fmt.Errorf("what listens at %s is no rank 0: %w", n.coordinator, err)
	}
	if _, err := stream.Write(ofClient); err != nil {
		return nil, err
	}
	valid, err := receiveProof(stream, ofServer)
	if err != nil {
		return nil, err
	}
	if !valid {
		return nil, exchange.Refusal{Err: fmt.Errorf("wrong secret: the rank 0 at %s has another %s", n.coordinator, secret.Name())}
	}
	return stream, nil
}

// handshake starts TLS, and returns the proof that each end must send.
func (n *network) handshake(stream *tls.Conn) (ofClient, ofServer []byte, err error) {
	if err := stream.Handshake(); err != nil {
		return nil, nil, err
	}
	state := stream.ConnectionState()
	if state.NegotiatedProtocol != protocol {
		return nil, nil, errors.New("it does not speak " + protocol)
	}
	binding, err := state.ExportKeyingMaterial("EXPORTER-"+protocol, nil, sha256.Size)
	if err != nil {
		return nil, nil, err
	}
	prove := func(role string) []byte {
		mac := hmac.New(sha256.New, n.secret)
		mac.Write(append([]byte(role), binding...))
		return mac.Sum(nil)
	}
	return prove("client"), prove("server"), nil
}

func receiveProof(stream io.Reader, want []byte) (valid bool, err error) {
	got := make([]byte, len(want))
	_, err = io.ReadFull(stream, got)
	return hmac.Equal(got, want), err
}
