package tcp

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/mca/mca/components/btl/btltest"
)

func encode(frames ...frame) (stream []byte) {
	for _, f := range frames {
		var prefix [prefixSize]byte
		putPrefix(prefix[:], &f.Header, len(f.Payload))
		stream = append(append(stream, prefix[:]...), f.Payload...)
	}
	return stream
}

// FuzzDecoder checks that, however a stream is cut, its whole frames come out and nothing else.
// Each byte of large puts a frame before the stream, so that short inputs reach the placing.
func FuzzDecoder(f *testing.F) {
	f.Add([]byte{}, encode(btltest.NewFrame(0, 0), btltest.NewFrame(1, 5)), uint16(0))
	f.Add([]byte{200, 255, 1, 90}, encode(btltest.NewFrame(0, 9))[:45], uint16(999))
	f.Add([]byte{0, 100}, bytes.Repeat([]byte{0xff}, 50), uint16(65535))
	f.Fuzz(func(t *testing.T, large, tail []byte, cut uint16) {
		var stream []byte
		for n, size := range large[:min(len(large), 6)] {
			stream = append(stream, encode(btltest.NewFrame(n, 101*int(size)))...)
		}
		stream = append(stream, tail...)
		e := &end{}
		d := decoder{receiver: e}
		var err error
		for rest := stream; err == nil && (len(rest) > 0 || d.ready()); _, err = d.step() {
			if !d.ready() {
				first, second := d.space()
				piece := rest[:min(len(rest), int(cut)+1)]
				n := copy(first, piece)
				if len(first) == 0 {
					t.Fatal("no space to read into")
				}
				n += copy(second, piece[n:])
				d.fill(n)
				rest = rest[n:]
			}
		}
		rest, ok := bytes.CutPrefix(stream, encode(e.Frames...))
		if !ok {
			t.Fatal("delivered what was not sent")
		}
		var size uint64
		if len(rest) >= prefixSize {
			size = binary.LittleEndian.Uint64(rest)
			if size <= uint64(len(rest)-prefixSize) {
				t.Fatal("kept a whole frame back")
			}
		}
		if (err != nil) != (size > largestPayload) {
			t.Fatalf("a frame of %d bytes gave %v", size, err)
		}
	})
}

type duplex struct {
	io.Reader
	io.Writer
}

var testSecret, testID = []byte("secret"), linkID{dialer: 0, acceptor: 1, number: 7}

func acceptHandshake(conn io.ReadWriter, rank int, secret []byte) (linkID, error) {
	h, id, err := receiveHello(conn, rank, func(int) ([]byte, error) { return secret, nil })
	if err == nil {
		err = h.finishAccepting()
	}
	return id, err
}

// recordHandshake returns what each side of a good handshake said.
func recordHandshake(t testing.TB) (dialer, acceptor []byte) {
	here, there := net.Pipe()
	var dialed, accepted bytes.Buffer
	result := make(chan error)
	go func() {
		_, err := dialHandshake(duplex{here, io.MultiWriter(&dialed, here)}, testID, testSecret)
		result <- err
	}()
	id, err := acceptHandshake(duplex{there, io.MultiWriter(&accepted, there)}, 1, testSecret)
	must(t, err)
	must(t, <-result)
	if id != testID {
		t.Fatalf("accepted %v", id)
	}
	return dialed.Bytes(), accepted.Bytes()
}

// FuzzHandshake checks that no fixed text convinces either side, not even a recording.
func FuzzHandshake(f *testing.F) {
	dialer, acceptor := recordHandshake(f)
	f.Add(dialer)
	f.Add(acceptor)
	f.Fuzz(func(t *testing.T, said []byte) {
		if _, err := acceptHandshake(duplex{bytes.NewReader(said), io.Discard}, 1, testSecret); err == nil {
			t.Error("the acceptor believed it")
		}
		if _, err := dialHandshake(duplex{bytes.NewReader(said), io.Discard}, testID, testSecret); err == nil {
			t.Error("the dialer believed it")
		}
	})
}

func TestHelloIsBoundToEveryByteAndTheSecret(t *testing.T) {
	dialer, acceptor := recordHandshake(t)
	if bytes.Contains(dialer, testSecret) || bytes.Contains(acceptor, testSecret) {
		t.Error("the secret is on the wire")
	}
	answered := func(said []byte, rank int, secret []byte) bool {
		var answer bytes.Buffer
		_, _ = acceptHandshake(duplex{bytes.NewReader(said), &answer}, rank, secret)
		return answer.Len() > 0
	}
	if !answered(dialer, 1, testSecret) || answered(dialer, 2, testSecret) || answered(dialer, 1, []byte("other")) {
		t.Error("only the right rank with the right secret should answer")
	}
	for i := range greetingSize {
		changed := bytes.Clone(dialer)
		changed[i] ^= 1
		if answered(changed, 1, testSecret) {
			t.Errorf("byte %d is not covered", i)
		}
	}
}
