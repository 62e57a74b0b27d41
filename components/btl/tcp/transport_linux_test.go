package tcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error %v does not say %q", err, word)
		}
	}
}

func TestAPairTakesTheSmallerLinkCount(t *testing.T) {
	counts := []int{3, 2, 4}
	ranks := start(t, settings{"btl_tcp_links": "3"}, settings{"btl_tcp_links": "2"}, settings{"btl_tcp_links": "4"})
	for i, r := range ranks {
		other := (i + 1) % len(ranks)
		out, in := connect(r, ranks[other])
		if len(out) != min(counts[i], counts[other]) {
			t.Fatalf("%d links from %d to %d", len(out), i, other)
		}
		for n := range out {
			f := btltest.NewFrame(100*i+n, 8)
			out[n].Send(&f.Header, f.Payload)
			btltest.Until(func() bool { return in[n].Frames != nil }, ranks[other])
			wantFrames(t, in[n], []frame{f})
		}
	}
}

func TestTraits(t *testing.T) {
	ranks := start(t, settings{"btl_tcp_links": "2"}, settings{
		"btl_tcp_links": "2", "btl_tcp_exclusivity": "7", "btl_tcp_latency": "5", "btl_tcp_bandwidth": "900",
		"btl_tcp_eager_limit": "1k", "btl_tcp_max_send_size": "1g",
	})
	if ranks[0].Exclusivity() != 100 || ranks[1].Exclusivity() != 7 {
		t.Errorf("the exclusivities are %d and %d", ranks[0].Exclusivity(), ranks[1].Exclusivity())
	}
	out, in := connect(ranks[0], ranks[1])
	for e, want := range map[*end]btl.Traits{
		out[0]: {Latency: 100, Bandwidth: 100, EagerLimit: 65536, MaxSendSize: 1 << 20},
		out[1]: {Latency: 200, Bandwidth: 50, EagerLimit: 65536, MaxSendSize: 1 << 20},
		in[0]:  {Latency: 5, Bandwidth: 900, EagerLimit: 1024, MaxSendSize: largestPayload},
		in[1]:  {Latency: 10, Bandwidth: 450, EagerLimit: 1024, MaxSendSize: largestPayload},
	} {
		if e.Traits() != want {
			t.Errorf("got %+v, want %+v", e.Traits(), want)
		}
	}
}

func TestSocketOptions(t *testing.T) {
	check := func(values settings, level, option, least, most int) {
		t.Helper()
		ranks := start(t, values, values)
		out, in := connect(ranks[0], ranks[1])
		for _, e := range append(out, in...) {
			if got, err := unix.GetsockoptInt(linkOf(e).socket.fd, level, option); err != nil || got < least || got > most {
				t.Errorf("%v: option %d is %d (%v), want %d to %d", values, option, got, err, least, most)
			}
		}
	}
	check(nil, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1, 1)
	check(settings{"btl_tcp_use_nagle": "1"}, unix.IPPROTO_TCP, unix.TCP_NODELAY, 0, 0)
	check(nil, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1, 1)
	// The kernel doubles a size, after lowering it to the system's limit.
	check(nil, unix.SOL_SOCKET, unix.SO_SNDBUF, localSendBuffer/2, 2*localSendBuffer)
	check(settings{"btl_tcp_sndbuf": "20000"}, unix.SOL_SOCKET, unix.SO_SNDBUF, 40000, 40000)
	check(settings{"btl_tcp_rcvbuf": "30000"}, unix.SOL_SOCKET, unix.SO_RCVBUF, 60000, 60000)
}

func TestOneHostListensOnLoopback(t *testing.T) {
	for _, listener := range transportOf(start(t, nil, nil)[0]).listeners {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("listening on %v", listener.Addr())
		}
	}
}

func TestLoneRankOpensNothing(t *testing.T) {
	before := descriptors(t)
	lone := start(t, nil)[0]
	lone.Sleep(func() { t.Error("woken") })
	if err := lone.Reaches(0, lone.Address); err == nil || lone.Poll() || descriptors(t) > before {
		t.Errorf("%d descriptors more; reaching itself: %v", descriptors(t)-before, err)
	}
}

func silentListener(t *testing.T) int {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}

func TestPortRange(t *testing.T) {
	taken := silentListener(t)
	ports := func(n string) settings {
		return settings{"btl_tcp_port_min_v4": strconv.Itoa(taken), "btl_tcp_port_range_v4": n}
	}
	narrow, job, _ := unstarted(t, ports("1"))
	_, err := narrow.Listen(t.Context(), job)
	wantError(t, err, "btl_tcp_port_min_v4", "btl_tcp_port_range_v4")
	if port := transportOf(start(t, ports("50"), nil)[0]).listeners[0].Addr().(*net.TCPAddr).Port; port <= taken || port >= taken+50 {
		t.Errorf("port %d, with %d the lowest and taken", port, taken)
	}
}

func TestInterfaceListsAreReported(t *testing.T) {
	both := config.Values(settings{"btl_tcp_if_include": "lo", "btl_tcp_if_exclude": "eth0"})
	_, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{both}}, Component)
	wantError(t, err, "only one of btl_tcp_if_include and btl_tcp_if_exclude")

	partly, job, logged := unstarted(t, settings{"btl_tcp_if_include": "lo,nosuch0"})
	_, err = partly.Listen(t.Context(), job)
	must(t, err)
	wantError(t, errors.New(logged.String()), "btl_tcp_if_include", "nosuch0")
	none, job, _ := unstarted(t, settings{"btl_tcp_if_include": "nosuch0"})
	_, err = none.Listen(t.Context(), job)
	wantError(t, err, "btl_tcp_if_include", "nosuch0", "lo 127.0.0.1/8")
	excluding, job, _ := unstarted(t, settings{"btl_tcp_if_exclude": "0.0.0.0/0"})
	_, err = excluding.chooseEndpoints(false)
	wantError(t, err, "btl_tcp_if_exclude")
	_, err = excluding.Listen(t.Context(), job)
	if at := excluding.address.Endpoints; err != nil || len(at) != 1 || !at[0].ip().IsLoopback() {
		t.Errorf("a job on one host listens on %v (%v)", at, err)
	}
	wantError(t, excluding.Reaches(1, []byte("{}")), "no path", "btl_tcp_if_include")
}

func loopbackAddress(port int) []byte {
	at := endpoint{Name: "lo", Network: netip.MustParsePrefix("127.0.0.1/8"), Port: uint16(port)}
	published, _ := json.Marshal(address{Endpoints: []endpoint{at}, Links: 1})
	return published
}

func TestConnectTimeout(t *testing.T) {
	ranks := start(t, settings{"btl_tcp_connect_timeout": "20ms"}, nil)
	_, err := ranks[0].Dial(t.Context(), 1, loopbackAddress(silentListener(t)))
	wantError(t, err, "btl_tcp_connect_timeout", "btl_tcp_if_include")
}

func call(t *testing.T, r *rank) net.Conn {
	conn, err := net.Dial("tcp4", transportOf(r).listeners[0].Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(timeout)))
	return conn
}

func wantHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if n, err := io.Copy(io.Discard, conn); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("%d bytes of answer, then %v", n, err)
	}
}

func TestSilentConnectionIsDropped(t *testing.T) {
	wantHangUp(t, call(t, start(t, nil, settings{"btl_tcp_connect_timeout": "20ms"})[1]))
}

func TestStrangersCostTheJobNothing(t *testing.T) {
	ranks := start(t, nil, nil)
	var silent []net.Conn
	for range 2 * mostBeforeHello {
		silent = append(silent, call(t, ranks[1]))
	}
	for _, displaced := range silent[:mostBeforeHello] {
		wantHangUp(t, displaced)
	}
	junk := call(t, ranks[1])
	fmt.Fprintf(junk, "GET /%0200d HTTP/1.1\r\n\r\n", 0)
	wantHangUp(t, junk)
	for _, dialer := range []uint32{0, 1, 2, 1<<32 - 1} {
		if _, err := dialHandshake(call(t, ranks[1]), linkID{dialer: dialer, acceptor: 1}, []byte("wrong")); err == nil {
			t.Errorf("welcomed as rank %d without the secret", dialer)
		}
	}
	connect(ranks[0], ranks[1])
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, _, err := ranks[1].Accept(ctx); err == nil {
		t.Error("a stranger became a link")
	}
}

func TestDialerTriesAgainAfterAHangUp(t *testing.T) {
	ranks := start(t, nil, nil)
	door, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer door.Close()
	ranks[1].Address = movedTo(t, ranks[1].Address, door)
	acceptor := transportOf(ranks[1])
	acceptor.workers.Go(func() {
		if conn, err := door.Accept(); err == nil {
			conn.Close()
		}
		acceptor.serve(door, acceptor.address.Endpoints[0])
	})
	connect(ranks[0], ranks[1])
}

func TestOnlyAnIgnoredQuestionMeansAVanishedHost(t *testing.T) {
	for name, c := range map[string]struct {
		info unix.TCPInfo
		want bool
	}{
		"idle":                     {unix.TCPInfo{Last_ack_recv: 9e6, Last_data_sent: 9e6}, false},
		"shut window, probe sent":  {unix.TCPInfo{Last_ack_recv: 120e3, Last_data_sent: 9e6, Probes: 1}, false},
		"resent and answered":      {unix.TCPInfo{Last_ack_recv: 100e3, Last_data_sent: 100e3, Retransmits: 9}, false},
		"resent this moment":       {unix.TCPInfo{Last_ack_recv: 100e3, Last_data_sent: 5, Retransmits: 9}, false},
		"short outage":             {unix.TCPInfo{Last_ack_recv: 10e3, Last_data_sent: 3e3, Retransmits: 5}, false},
		"data ignored":             {unix.TCPInfo{Last_ack_recv: 31e3, Last_data_sent: 5e3, Retransmits: 7}, true},
		"window probes unanswered": {unix.TCPInfo{Last_ack_recv: 31e3, Last_data_sent: 40e3, Probes: 4}, true},
	} {
		if unanswered(&c.info) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
