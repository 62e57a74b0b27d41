package tcp

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
)

var encrypted = settings{"btl_tcp_encrypt": "true"}

// A relay stands between two ranks, and sees what the dialer sends.
type relay struct {
	mu   sync.Mutex
	seen []byte
	// flip is the offset in that stream of a byte to change, or 0.
	flip int
}

// Write is called before the same bytes are passed on.
func (r *relay) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := r.flip - len(r.seen); r.flip > 0 && at >= 0 && at < len(data) {
		data[at] ^= 1 //nolint:staticcheck // the changed byte is to be passed on
	}
	r.seen = append(r.seen, data...)
	return len(data), nil
}

// flipAfter changes the byte that comes after n more.
func (r *relay) flipAfter(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flip = len(r.seen) + n
}

func (r *relay) saw(text []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return bytes.Contains(r.seen, text)
}

// relayed joins two new ranks by one link, through a relay.
func relayed(t *testing.T, values settings) (r *relay, ranks []*rank, out, in *end) {
	var copying sync.WaitGroup
	t.Cleanup(copying.Wait)
	r, ranks = new(relay), start(t, values, values)
	door, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer door.Close()
	acceptor := call(t, ranks[1])
	copying.Go(func() {
		dialer, err := door.Accept()
		if err != nil {
			return
		}
		copying.Go(func() {
			defer dialer.Close()
			_, _ = io.Copy(dialer, acceptor)
		})
		defer acceptor.Close()
		_, _ = io.Copy(io.MultiWriter(r, acceptor), dialer)
	})
	ranks[1].Address = movedTo(t, ranks[1].Address, door)
	dialed, accepted := connect(ranks[0], ranks[1])
	return r, ranks, dialed[0], accepted[0]
}

func TestARelaySeesFramesOnlyOnAPlainLink(t *testing.T) {
	for value, readable := range map[string]bool{"true": false, "false": true, "auto": true} {
		r, ranks, out, in := relayed(t, settings{"btl_tcp_encrypt": value})
		sent := []frame{btltest.NewFrame(0, 16), btltest.NewFrame(1, 5000), btltest.NewFrame(3, 300_000)}
		for _, f := range sent {
			btltest.Until(func() bool { return out.Send(&f.Header, f.Payload) }, ranks...)
		}
		btltest.Until(func() bool { return len(in.Frames) == len(sent) }, ranks...)
		wantFrames(t, in, sent)
		for _, f := range sent {
			for _, part := range [][]byte{f.Header[:], f.Payload[:16], f.Payload[len(f.Payload)-16:]} {
				if r.saw(part) != readable {
					t.Errorf("btl_tcp_encrypt = %s, a frame of %d bytes: readable = %v", value, len(f.Payload), !readable)
				}
			}
		}
	}
}

func TestAChangedByteEndsTheLink(t *testing.T) {
	// A record has 5 bytes of header, and 17 after its data.
	const soundRecord, prefixRecord = 5 + prefixSize + 8 + 17, 5 + prefixSize + 17
	for place, offset := range map[string]int{
		"record's type": 0, "record's version": 2, "record's length": 4, "frame's size": 5, "frame's header": 20,
		"tag": prefixRecord - 1, "payload": prefixRecord + 100, "last record": 100_000,
	} {
		t.Run(place, func(t *testing.T) {
			r, ranks, out, in := relayed(t, encrypted)
			r.flipAfter(soundRecord + offset)
			sound, changed := btltest.NewFrame(0, 8), btltest.NewFrame(1, 100_000)
			out.Send(&sound.Header, sound.Payload)
			out.Send(&changed.Header, changed.Payload)
			btltest.Until(func() bool { return in.Downs != nil && out.Downs != nil }, ranks...)
			wantFrames(t, in, []frame{sound})
			wantError(t, in.Downs[0], "changed on the way")
		})
	}
}

func TestRanksMustAgreeOnEncryption(t *testing.T) {
	ranks := start(t, encrypted, settings{"btl_tcp_encrypt": "false"}, nil)
	wantError(t, ranks[0].Reaches(1, ranks[1].Address), "btl_tcp_encrypt is true here and false there")
	_, err := ranks[1].Dial(t.Context(), 0, ranks[0].Address)
	wantError(t, err, "btl_tcp_encrypt is false here and true there")
	// Within a host, auto and false mean the same.
	connect(ranks[1], ranks[2])
}

func TestTLSNeedsTheSameSeedAtBothEnds(t *testing.T) {
	configOf := func(seed byte) *tls.Config {
		c, err := tlsConfig(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
		must(t, err)
		return c
	}
	// An end with another key trusts the right one, so that only its peer can object.
	otherKey := configOf(1)
	otherKey.Certificates = configOf(2).Certificates
	for name, c := range map[string]struct {
		client, server *tls.Config
		accepted       bool
	}{
		"same":           {configOf(1), configOf(1), true},
		"another client": {otherKey, configOf(1), false},
		"another server": {configOf(1), otherKey, false},
	} {
		here, there := connectedPair(t)
		var dialing sync.WaitGroup
		dialing.Go(func() { _ = tls.Client(here, c.client).Handshake() }) // the server hears of a failure
		if err := tls.Server(there, c.server).Handshake(); (err == nil) != c.accepted {
			t.Errorf("%s: %v", name, err)
		}
		dialing.Wait()
	}
}

func TestABusyEncryptedLinkStarvesNoOther(t *testing.T) {
	ranks := start(t, encrypted, encrypted, encrypted)
	toBusy, busy := connect(ranks[1], ranks[0])
	toQuiet, quiet := connect(ranks[2], ranks[0])
	f := btltest.NewFrame(1, 20_000)
	for toBusy[0].Send(&f.Header, f.Payload) {
	}
	btltest.Until(func() bool { return busy[0].Frames != nil }, ranks[0])
	toQuiet[0].Send(&btl.Header{}, nil)
	btltest.Until(func() bool {
		toBusy[0].Send(&f.Header, f.Payload)
		return quiet[0].Frames != nil
	}, ranks[0], ranks[1])
	busy[0].Close() // or its peer would wait to deliver the rest
}

func TestAnIdleEncryptedLinkAllocatesNothing(t *testing.T) {
	ranks := start(t, encrypted, encrypted)
	connect(ranks[0], ranks[1])
	if allocations := testing.AllocsPerRun(20, func() { ranks[1].Poll() }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
