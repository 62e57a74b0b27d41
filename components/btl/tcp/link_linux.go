package tcp

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
)

// largestJoined is the payload up to which a copy beside the prefix costs less than a vectored write.
const largestJoined = 1024

const (
	// largestBatched is the payload up to which a copy into a batch costs far less than a write.
	largestBatched = 16 << 10
	// batchSize fits one segment on loopback.
	batchSize = 63 << 10
)

// A link is one connection.
type link struct {
	socket socket
	tls    *tlsStream // nil on a plain link
	in     decoder
	// unsent is the part of backlog, the rest of one frame or batch, that the socket has yet to take.
	unsent, backlog []byte
	// batch has the frames that Send holds back while batching. It is empty while unsent is not.
	batch    []byte
	batching bool
	// broken is why writing has ended. Reading goes on until all that arrived is delivered.
	broken error
	down   bool
	// vanished is set when the peer's host has stopped answering.
	vanished atomic.Bool

	transport    *transport
	awaitingRoom bool // whether epoll watches for it

	rank   int
	traits btl.Traits
	joined [prefixSize + largestJoined]byte
}

func (l *link) Traits() btl.Traits { return l.traits }
func (l *link) Memory() btl.Memory { return nil }
func (l *link) InFlight() int      { return min(len(l.unsent), 1) }

func (l *link) Attach(r btl.Receiver) {
	l.in.receiver = r
	l.transport.add(l)
}

func (l *link) Send(header *btl.Header, payload []byte) bool {
	batched := l.batching && len(payload) <= largestBatched
	if !batched || len(l.batch)+prefixSize+len(payload) > batchSize {
		l.writeBatch()
	}
	if len(l.unsent) > 0 || l.broken != nil {
		return false
	}
	putPrefix(l.joined[:], header, len(payload))
	head := l.joined[:prefixSize]
	switch {
	case batched:
		l.batch = append(append(l.batch, head...), payload...)
		return true
	case len(payload) <= largestJoined:
		return l.write(append(head, payload...), nil)
	}
	return l.write(head, payload)
}

func (l *link) BeginBatch() { l.batching = true }

func (l *link) EndBatch() {
	l.batching = false
	l.writeBatch()
}

// writeBatch leaves a failure for Poll to report, as that of frames which the kernel has taken.
func (l *link) writeBatch() {
	if len(l.batch) > 0 {
		l.write(l.batch, nil)
		l.batch = l.batch[:0]
	}
}

// write gives the socket what it takes and keeps the rest in flight. It reports false if the link has broken.
func (l *link) write(head, payload []byte) bool {
	if l.tls != nil {
		return l.sendEncrypted(head, payload)
	}
	n, err := l.socket.write(head, payload)
	if err != nil {
		l.stopWriting(err)
		return false
	}
	if n < len(head)+len(payload) {
		ofHead := min(n, len(head))
		l.backlog = append(append(l.backlog[:0], head[ofHead:]...), payload[n-ofHead:]...)
		l.unsent = l.backlog
		l.transport.startFlushing(l)
	}
	return true
}

// sendEncrypted is the rest of write. What the socket does not take stays in the backlog, encrypted.
func (l *link) sendEncrypted(head, payload []byte) bool {
	l.queueEncrypted(head)
	for batch := range slices.Chunk(payload, tlsBatch) {
		l.queueEncrypted(batch)
		l.flush()
	}
	l.flush()
	if len(l.unsent) > 0 {
		l.transport.startFlushing(l)
	}
	return l.broken == nil
}

func (l *link) queueEncrypted(plain []byte) {
	if l.broken != nil {
		return
	}
	if len(l.unsent) == 0 {
		l.backlog = l.backlog[:0]
	}
	written := len(l.backlog) - len(l.unsent)
	var err error
	l.backlog, err = l.tls.encrypt(l.backlog, plain)
	l.unsent = l.backlog[written:]
	if err != nil {
		l.stopWriting(err)
	}
}

// flush writes what it can of the frame in flight, and reports whether that changed anything.
func (l *link) flush() bool {
	if len(l.unsent) == 0 {
		return false
	}
	n, err := l.socket.write(l.unsent, nil)
	l.unsent = l.unsent[n:]
	if err != nil {
		l.stopWriting(err)
	}
	return n > 0 || err != nil
}

// stopWriting also shuts the socket, so that the peer knows, and so that reading ends after the
// data that has come. The descriptor stays until Close.
func (l *link) stopWriting(cause error) {
	l.broken, l.unsent = cmp.Or(l.broken, cause), nil
	_ = unix.Shutdown(l.socket.fd, unix.SHUT_RDWR) // fails if the connection has ended already
}

var (
	errClosed   = errors.New("it closed the connection")
	errVanished = errors.New("its host has stopped answering")
)

// staged reports whether receive has work that the socket does not show.
func (l *link) staged() bool { return l.in.ready() || l.tls != nil && l.tls.holdsInput && !l.down }

func (l *link) read(first, second []byte) (int, error) {
	if l.tls != nil {
		return l.tls.read(l.socket, first, second)
	}
	return l.socket.read(first, second)
}

// receive delivers one frame at most: the caller may be waiting for just that one, and the next is
// better left until its receive is posted. It reports whether it did anything.
func (l *link) receive() (moved bool) {
	// The first read of a large frame stops short, to learn where the rest belongs.
	mostReads := 2
	if l.staged() {
		// A second would go to the socket, and could keep this link staged while the others starve.
		mostReads = 1
	}
	for range mostReads {
		if !l.in.ready() {
			n, err := l.read(l.in.space())
			if err != nil {
				l.end(err)
				return true
			}
			if n == 0 {
				return moved
			}
			l.in.fill(n)
		}
		delivered, err := l.in.step()
		if err != nil {
			l.end(err)
		}
		moved = true
		if delivered || err != nil {
			break
		}
	}
	return true
}

func (l *link) end(cause error) {
	if l.vanished.Load() {
		cause = errVanished
	} else if errors.Is(cause, io.EOF) {
		cause = cmp.Or(l.broken, errClosed)
	}
	receiver := l.in.receiver
	l.down, l.in = true, decoder{}
	l.stopWriting(cause)
	l.transport.unwatch(l)
	receiver.Down(cause)
}
