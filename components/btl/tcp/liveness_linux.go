package tcp

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// A host that says nothing for this long, though asked, has vanished. A slow or stopped process
// is safe, since its kernel answers for it.
const silenceLimit = 30 * time.Second

// keepAlive covers a connection with nothing to send.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: silenceLimit / 3, Interval: silenceLimit / 6, Count: 4}

// watchHosts covers the others, on which the kernel would go on trying for a quarter of an hour.
// TCP_USER_TIMEOUT will not do: it also ends a connection whose reader merely keeps its window shut.
func (t *transport) watchHosts() {
	ticker := time.NewTicker(silenceLimit / 6)
	defer ticker.Stop()
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-ticker.C:
		}
		t.mu.Lock()
		for l := range t.open {
			info, err := unix.GetsockoptTCPInfo(l.socket.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
			if err == nil && !t.job.Local(l.rank) && unanswered(info) {
				l.vanished.Store(true)
				_ = unix.Shutdown(l.socket.fd, unix.SHUT_RDWR) // the next Poll takes the link down
			}
		}
		t.mu.Unlock()
	}
}

// unanswered reports whether the peer's host has ignored data or window probes for too long. Silence
// alone proves nothing: the kernel comes to ask a shut window only every two minutes.
func unanswered(info *unix.TCPInfo) bool {
	const (
		timeToAnswer = 2 * time.Second
		mostProbes   = 3
	)
	silence, sinceData := time.Duration(info.Last_ack_recv)*time.Millisecond, time.Duration(info.Last_data_sent)*time.Millisecond
	dataIgnored := info.Retransmits > 1 && sinceData >= timeToAnswer && silence > sinceData+timeToAnswer
	return silence >= silenceLimit && (dataIgnored || info.Probes > mostProbes)
}
