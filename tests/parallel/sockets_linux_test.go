package parallel_test

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

func descriptors(t *testing.T) (fds []int) {
	entries, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		must(t, err)
		fds = append(fds, fd)
	}
	return fds
}

// ownSockets returns the addresses on which this process listens, and its connections.
func ownSockets(t *testing.T) (listening []netip.AddrPort, connected []int) {
	for _, fd := range descriptors(t) {
		var at netip.AddrPort
		switch address, _ := unix.Getsockname(fd); a := address.(type) {
		case *unix.SockaddrInet4:
			at = netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
		case *unix.SockaddrInet6:
			at = netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
		default:
			continue
		}
		if accepts, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); accepts == 1 {
			listening = append(listening, at)
		} else {
			connected = append(connected, fd)
		}
	}
	return listening, connected
}

func TestOneHostListensOnLoopbackWithinTheRange(t *testing.T) {
	t.Parallel()
	const links = 2
	run(t, plan{ranks: 3, settings: "btl=^sm btl_tcp_port_min_v4=21300 btl_tcp_port_range_v4=200 btl_tcp_links=2"}, func(r rank) {
		listening, _ := ownSockets(t)
		r.expect(len(listening) == 1, "it listens on %v", listening)
		at := listening[0]
		r.expect(at.Addr().IsLoopback() && at.Port() >= 21300 && at.Port() < 21500, "it listens on %v", at)
		r.until("each link is one connection", func() bool {
			_, connected := ownSockets(t)
			return len(connected) == links*(r.Size()-1)
		})
		r.barrier()
		r.must(r.Leave(r.ctx))
		listening, connected := ownSockets(t)
		r.expect(listening == nil && connected == nil, "after leaving it has the sockets %v and %v", listening, connected)
	})
}

// An interlude is a transport that reaches nobody. It acts when tcp listens and no rank has dialed.
type interlude func()

func (interlude) Name() string              { return "interlude" }
func (interlude) Exclusivity() int          { return 0 }
func (interlude) Reaches(int, []byte) error { return errors.ErrUnsupported }
func (interlude) Poll() bool                { return false }
func (interlude) Sleep(func())              {}

func (interlude) Dial(context.Context, int, []byte) ([]btl.Link, error) {
	return nil, errors.ErrUnsupported
}

func (interlude) Accept(ctx context.Context) (int, btl.Link, error) {
	<-ctx.Done()
	return 0, nil, ctx.Err()
}

func (act interlude) Listen(context.Context, *rte.Roster) ([]byte, error) {
	act()
	return nil, nil
}

// oversizedFrame is the start of a frame of a terabyte.
var oversizedFrame = append(binary.LittleEndian.AppendUint64(nil, 1<<40), make([]byte, 32)...)

// pester calls on this process's own port with junk, and with more silent connections than tcp has room for.
func pester(t *testing.T) {
	listening, _ := ownSockets(t)
	if len(listening) != 1 {
		t.Fatalf("the rank listens on %v", listening)
	}
	junk := [][]byte{noise(0, 100), oversizedFrame, []byte("GET / HTTP/1.0\r\n\r\n"), append([]byte("mca-tcp1"), make([]byte, 100)...), {1}}
	for _, data := range append(junk, make([][]byte, 150)...) {
		conn, err := net.Dial("tcp", listening[0].String())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		_, _ = conn.Write(data) // the rank may hang up first
	}
}

func TestStrangersCostTheJobNothing(t *testing.T) {
	t.Parallel()
	early := btl.Framework.Component("interlude", 1, func(context.Context, *framework.Host) (btl.Transport, error) {
		return interlude(func() { pester(t) }), nil
	})
	// Were the job to wait for a silent connection, it would outlast the test.
	const settings = "btl=^sm btl_tcp_connect_timeout=1h"
	j := start(t, plan{ranks: 3, settings: settings, more: []*framework.Component{early}}, func(r rank) {
		r.wantCarrier("tcp")
		pester(t)
		r.wantCarrier("tcp")
	})
	j.wantSuccess()
	j.wantTimes(3, "^finished$")
	j.wantTimes(len(j.lines), "^(finished|PASS)$")
}

func TestOversizedFrameFromAPeerIsAnError(t *testing.T) {
	t.Parallel()
	j := start(t, plan{ranks: 2, settings: "btl=self,tcp"}, func(r rank) {
		if r.Rank() == 1 {
			var connected []int
			r.until("one connection is left", func() bool {
				_, connected = ownSockets(t)
				return len(connected) == 1
			})
			_, err := unix.Write(connected[0], oversizedFrame)
			r.must(err)
		}
		_, err := r.Recv(r.ctx, r.next(), 0, nil)
		r.expect(err != nil, "a message came")
	})
	j.wantFailure()
	j.wantTimes(1, "rank 1 was lost: it sent a frame of 1099511627776 bytes")
}
