package tcp

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

const timeout = 20 * time.Second

type (
	settings = map[string]string
	rank     = btltest.Rank
	end      = btltest.End
	frame    = btltest.Frame
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, each ...settings) []*rank { return btltest.Ranks(t, each, Component) }

func transportOf(r *rank) *transport { return r.Transport.(*transport) }
func linkOf(e *end) *link            { return e.Link.(*link) }

// connect returns the ends of the links from one rank to another, in the same order at both.
func connect(from, to *rank) (out, in []*end) {
	out, in = from.Connect(to)
	for n, e := range out {
		e.Send(&btl.Header{1: byte(n)}, nil)
	}
	btltest.Until(func() bool { return !slices.ContainsFunc(in, func(e *end) bool { return e.Frames == nil }) }, to)
	slices.SortFunc(in, func(a, b *end) int { return int(a.Frames[0].Header[1]) - int(b.Frames[0].Header[1]) })
	for _, e := range in {
		e.Frames = nil
	}
	return out, in
}

// unstarted opens a transport that has yet to listen, and returns the roster of a job of two for it.
func unstarted(t *testing.T, values settings) (opened *transport, job *rte.Roster, logged *bytes.Buffer) {
	logged = new(bytes.Buffer)
	log := zerolog.New(zerolog.SyncWriter(logged))
	rt, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{config.Values(values)}, Logger: &log}, Component)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close(context.Background())) })
	must(t, btl.Framework.Use(rt, func(all []btl.Transport) error { opened = all[0].(*transport); return nil }))
	return opened, start(t, nil, nil)[0].Roster, logged
}

// clog sends until a frame stays in flight.
func clog(t testing.TB, e *end) (sent []frame) {
	for e.InFlight() == 0 {
		f := btltest.NewFrame(len(sent), 100_000)
		if !e.Send(&f.Header, f.Payload) {
			t.Fatal("refused with nothing in flight")
		}
		sent = append(sent, f)
	}
	return sent
}

// movedTo returns a published address with the port of another listener.
func movedTo(t *testing.T, published []byte, listener net.Listener) []byte {
	var moved address
	must(t, json.Unmarshal(published, &moved))
	moved.Endpoints[0].Port = uint16(listener.Addr().(*net.TCPAddr).Port)
	published, err := json.Marshal(moved)
	must(t, err)
	return published
}

// connectedPair returns the two ends of a connection over loopback.
func connectedPair(t testing.TB) (dialed, accepted net.Conn) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dialed, err = net.Dial("tcp4", listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { dialed.Close() })
	accepted, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { accepted.Close() })
	return dialed, accepted
}
