package tcp

import (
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

func TestMeshTakesTheSmallerLinkCount(t *testing.T) {
	counts := []int{3, 2, 4}
	ranks := start(t, settings{"btl_tcp_links": "3"}, settings{"btl_tcp_links": "2"}, settings{"btl_tcp_links": "4"})
	for i, r := range ranks {
		for other, ends := range r.to {
			if len(ends) != min(counts[i], counts[other]) {
				t.Fatalf("%d links from %d to %d", len(ends), i, other)
			}
			for n, out := range ends {
				f, in := numbered(100*i+n, 8), ranks[other].to[i][n]
				out.Send(f.header, f.payload)
				until(t, func() bool { return in.got != nil }, ranks[other])
				wantFrames(t, in.got, []frame{f})
			}
		}
	}
}

func TestTraits(t *testing.T) {
	ranks := start(t, settings{"btl_tcp_links": "2"}, settings{
		"btl_tcp_links": "2", "btl_tcp_exclusivity": "7", "btl_tcp_latency": "5", "btl_tcp_bandwidth": "900",
		"btl_tcp_eager_limit": "1k", "btl_tcp_max_send_size": "1g",
	})
	for e, want := range map[*end]btl.Traits{
		ranks[0].to[1][0]: {Exclusivity: 100, Latency: 100, Bandwidth: 100, EagerLimit: 65536, MaxSendSize: 1 << 20},
		ranks[0].to[1][1]: {Exclusivity: 100, Latency: 200, Bandwidth: 50, EagerLimit: 65536, MaxSendSize: 1 << 20},
		ranks[1].to[0][0]: {Exclusivity: 7, Latency: 5, Bandwidth: 900, EagerLimit: 1024, MaxSendSize: largestPayload},
		ranks[1].to[0][1]: {Exclusivity: 7, Latency: 10, Bandwidth: 450, EagerLimit: 1024, MaxSendSize: largestPayload},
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
		for _, e := range []*end{ranks[0].to[1][0], ranks[1].to[0][0]} {
			if got, err := unix.GetsockoptInt(e.socket.fd, level, option); err != nil || got < least || got > most {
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
	for _, listener := range start(t, nil, nil)[0].listeners {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("listening on %v", listener.Addr())
		}
	}
}

func TestLoneRankOpensNothing(t *testing.T) {
	ranks := openRanks(t, nil)
	before := descriptors(t)
	dial(t, ranks, listen(t, ranks))
	ranks[0].Sleep(func() { t.Error("woken") })
	if _, err := ranks[0].Links(0); err == nil || ranks[0].Poll() || descriptors(t) != before {
		t.Errorf("%d descriptors more; links to itself: %v", descriptors(t)-before, err)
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
	ranks := openRanks(t, ports("1"), ports("50"))
	_, err := ranks[0].Listen(t.Context(), ranks[0].roster)
	wantError(t, err, "btl_tcp_port_min_v4", "btl_tcp_port_range_v4")
	listen(t, ranks[1:])
	if port := ranks[1].listeners[0].Addr().(*net.TCPAddr).Port; port <= taken || port >= taken+50 {
		t.Errorf("port %d, with %d the lowest and taken", port, taken)
	}
}

func TestInterfaceListsAreReported(t *testing.T) {
	both := config.Values(settings{"btl_tcp_if_include": "lo", "btl_tcp_if_exclude": "eth0"})
	_, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{both}}, Component)
	wantError(t, err, "only one of btl_tcp_if_include and btl_tcp_if_exclude")

	ranks := openRanks(t, settings{"btl_tcp_if_include": "lo,nosuch0"}, settings{"btl_tcp_if_include": "nosuch0"}, settings{"btl_tcp_if_exclude": "0.0.0.0/0"})
	listen(t, ranks[:1])
	wantError(t, errors.New(ranks[0].logged.String()), "btl_tcp_if_include", "nosuch0")
	_, err = ranks[1].Listen(t.Context(), ranks[1].roster)
	wantError(t, err, "btl_tcp_if_include", "nosuch0", "lo 127.0.0.1/8")
	_, err = ranks[2].chooseEndpoints(false)
	wantError(t, err, "btl_tcp_if_exclude")
	listen(t, ranks[2:])
	if at := ranks[2].address.Endpoints; len(at) != 1 || !at[0].ip().IsLoopback() {
		t.Errorf("a job on one host listens on %v", at)
	}
}

func TestConnectTimeout(t *testing.T) {
	ranks := openRanks(t, settings{"btl_tcp_connect_timeout": "20ms"}, nil)
	addresses := listen(t, ranks)
	mute := endpoint{Name: "lo", Network: netip.MustParsePrefix("127.0.0.1/8"), Port: uint16(silentListener(t))}
	addresses[1], _ = json.Marshal(address{Endpoints: []endpoint{mute}, Links: 1})
	dial(t, ranks, addresses)
	for i, r := range ranks {
		_, err := r.Links(1 - i)
		wantError(t, err, "btl_tcp_connect_timeout", "btl_tcp_if_include")
	}
	wantHangUp(t, call(t, ranks[0]))
}

func call(t *testing.T, r *rank) net.Conn {
	conn, err := net.Dial("tcp4", r.listeners[0].Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func wantHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if n, err := io.Copy(io.Discard, conn); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("%d bytes of answer, then %v", n, err)
	}
}

func TestSilentConnectionIsDropped(t *testing.T) {
	ranks := openRanks(t, nil, settings{"btl_tcp_connect_timeout": "20ms"})
	listen(t, ranks)
	wantHangUp(t, call(t, ranks[1]))
}

func TestStrangersCostTheJobNothing(t *testing.T) {
	ranks := openRanks(t, nil, nil)
	addresses := listen(t, ranks)
	var silent []net.Conn
	for range 2 * strangerSeats {
		silent = append(silent, call(t, ranks[1]))
	}
	for _, displaced := range silent[:strangerSeats] {
		wantHangUp(t, displaced)
	}
	junk := call(t, ranks[1])
	fmt.Fprintf(junk, "GET /%0200d HTTP/1.1\r\n\r\n", 0)
	wantHangUp(t, junk)
	id := linkID{dialer: 0, acceptor: 1}
	if introduce(call(t, ranks[1]), id, []byte("wrong")) == nil {
		t.Error("welcomed without the secret")
	}

	dial(t, ranks, addresses)
	secret, err := ranks[0].roster.Secret(1)
	must(t, err)
	if introduce(call(t, ranks[1]), id, secret) == nil {
		t.Error("welcomed a duplicate")
	}
	attach(t, ranks)
	wantHangUp(t, call(t, ranks[1]))
	ranks[0].to[1][0].Send(btl.Header{}, nil)
	until(t, func() bool { return ranks[1].to[0][0].got != nil }, ranks[1])
	if links := ranks[1].to[0]; len(links) != 1 {
		t.Errorf("%d links", len(links))
	}
}

func TestDialerTriesAgainAfterAHangUp(t *testing.T) {
	ranks := openRanks(t, nil, nil)
	addresses := listen(t, ranks)
	door, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer door.Close()
	at := ranks[1].address.Endpoints[0]
	at.Port = uint16(door.Addr().(*net.TCPAddr).Port)
	addresses[1], _ = json.Marshal(address{Endpoints: []endpoint{at}, Links: 1})
	ranks[1].workers.Go(func() {
		if conn, err := door.Accept(); err == nil {
			conn.Close()
		}
		ranks[1].serve(door, at)
	})
	dial(t, ranks, addresses)
	attach(t, ranks)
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
