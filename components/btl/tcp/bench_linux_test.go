package tcp

import (
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mca/mca/components/btl"
)

// A player is one side of a ping-pong. Its calls move one message, and block.
type player struct{ send, receive func() }

func linkPlayers(b *testing.B, values settings, size int) [2]player {
	ranks := start(b, values, values)
	out, in := connect(ranks[0], ranks[1])
	var players [2]player
	for i, e := range []*end{out[0], in[0]} {
		s, header := &sink{place: make([]byte, size)}, new(btl.Header)
		linkOf(e).in.receiver = s
		players[i].send = func() {
			e.Send(header, s.place)
			for e.InFlight() > 0 {
				ranks[i].Poll()
			}
		}
		players[i].receive = func() {
			for s.frames == 0 {
				ranks[i].Poll()
			}
			s.frames--
		}
	}
	return players
}

func connPlayers(b *testing.B, withTLS bool, size int) [2]player {
	here, there := connectedPair(b)
	if withTLS {
		config, err := tlsConfig(make([]byte, ed25519.SeedSize))
		must(b, err)
		here, there = tls.Client(here, config), tls.Server(there, config)
	}
	check := func(_ int, err error) {
		if err != nil {
			b.Error(err)
		}
	}
	var players [2]player
	for i, conn := range []net.Conn{here, there} {
		buf := make([]byte, size)
		players[i] = player{func() { check(conn.Write(buf)) }, func() { check(io.ReadFull(conn, buf)) }}
	}
	return players
}

// oneWay returns the microseconds that a message takes.
func oneWay(players [2]player, trips int) float64 {
	var answering sync.WaitGroup
	defer answering.Wait()
	answering.Go(func() {
		for range trips + 1 {
			players[1].receive()
			players[1].send()
		}
	})
	var began time.Time
	for trip := range trips + 1 {
		if trip == 1 { // the first wakes the other side
			began = time.Now()
		}
		players[0].send()
		players[0].receive()
	}
	return time.Since(began).Seconds() * 1e6 / float64(2*trips)
}

// BenchmarkEncryption has four ping-pongs over loopback take turns, and reports their medians.
func BenchmarkEncryption(b *testing.B) {
	for _, size := range []int{8, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			games := map[string][2]player{
				"encrypted": linkPlayers(b, encrypted, size), "plain": linkPlayers(b, nil, size),
				"tls.Conn": connPlayers(b, true, size), "net.Conn": connPlayers(b, false, size),
			}
			times := map[string][]float64{}
			for b.Loop() {
				for name, players := range games {
					times[name] = append(times[name], oneWay(players, min(5000, 64<<20/size)))
				}
			}
			median := func(name string) float64 { return slices.Sorted(slices.Values(times[name]))[len(times[name])/2] }
			for name := range games {
				b.ReportMetric(median(name), "µs-"+name)
			}
			b.ReportMetric(median("encrypted")/median("tls.Conn"), "x-tls.Conn")
			b.ReportMetric(median("encrypted")/median("plain"), "x-plain")
			b.ReportMetric(0, "ns/op")
		})
	}
}
