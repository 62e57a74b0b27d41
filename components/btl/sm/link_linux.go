package sm

import (
	"errors"
	"net"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
)

// A link is the two rings between this rank and another.
type link struct {
	in, out  ring
	receiver btl.Receiver
	// ended is set when the socket ends, and down once the receiver has been told.
	ended atomic.Bool
	down  bool

	transport *transport
	conn      *net.UnixConn
	socket    int // conn's descriptor
	mapping   []byte
	rank, pid int
	memory    btl.Memory
	// withdrawAccess ends this link's share in siblingAccess.
	withdrawAccess func()
}

func (l *link) Memory() btl.Memory { return l.memory }
func (l *link) InFlight() int      { return int(l.out.unread()) }

func (l *link) Traits() btl.Traits {
	return params.Traits(l.transport.settings, l.out.largestPayload())
}

func (l *link) Attach(r btl.Receiver) {
	l.receiver = r
	l.transport.attached = append(l.transport.attached, l)
	l.transport.workers.Go(l.readSocket)
}

// readSocket sleeps in Go's poller. A futex would hold a thread, and with it a bound rank's only CPU.
func (l *link) readSocket() {
	for wakeUp := make([]byte, 1); !l.ended.Load(); {
		_, err := l.conn.Read(wakeUp)
		l.ended.Store(err != nil)
		l.transport.wakeUp()
	}
}

func (l *link) Send(header *btl.Header, payload []byte) bool {
	if l.down || !l.out.write(header, payload) {
		return false
	}
	// Each side writes its own word before it reads the other's, so one of them sees both.
	l.wakePeerIf(&l.out.head.readerSleeps)
	return true
}

func (l *link) wakePeerIf(asked *atomic.Uint32) {
	if asked.Load() != 0 && asked.Swap(0) != 0 {
		// If the socket is full, the peer has a wake-up coming already.
		_ = unix.Send(l.socket, []byte{0}, unix.MSG_NOSIGNAL)
	}
}

var errEnded = errors.New("its process ended, or closed the link")

// poll delivers one frame at most: the caller may be waiting for just that one, and the next is
// better left in the ring until its receive is posted.
func (l *link) poll() bool {
	if l.down {
		return false
	}
	err := errEnded
	if l.in.ready() {
		err = l.in.read(l.receiver)
	}
	if err != nil {
		l.down = true
		l.receiver.Down(err)
	}
	return true
}

// acknowledge tells the writer what has been taken. It waits for the next poll, when the answer
// to a message is already on its way: done at once, it made a small message a third slower.
func (l *link) acknowledge() {
	l.in.acknowledge()
	l.wakePeerIf(&l.in.head.writerSleeps)
}

// pending reports whether poll has anything to do.
func (l *link) pending() bool { return l.in.ready() || l.ended.Load() }

func (l *link) Close() {
	l.transport.attached = slices.DeleteFunc(l.transport.attached, func(other *link) bool { return other == l })
	l.release()
}

// release is Close for a link that was never attached. It is safe beside the transport's other calls.
func (l *link) release() {
	l.conn.Close()
	l.withdrawAccess()
	if l.mapping != nil {
		_ = unix.Munmap(l.mapping) // it fails only for what is not a mapping
	}
}
