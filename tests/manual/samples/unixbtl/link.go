package unixbtl

import (
	"bytes"
	"encoding/gob"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mca/mca/components/btl"
)

type frame struct {
	Header  btl.Header
	Payload []byte
	err     error // ends the link
}

// A link never blocks its caller: one goroutine writes its frames, and another reads them.
type link struct {
	transport          *transport
	conn               net.Conn
	outgoing, incoming chan frame
	inFlight           atomic.Int32
	receiver           btl.Receiver
	down               bool
}

func (t *transport) newLink(conn net.Conn) *link {
	l := &link{transport: t, conn: conn, outgoing: make(chan frame, 16), incoming: make(chan frame, 16)}
	t.workers.Go(l.write)
	t.workers.Go(l.read)
	return l
}

func (l *link) Traits() btl.Traits { return params.Traits(l.transport.host.Snapshot(), 1<<20) }
func (l *link) Memory() btl.Memory { return nil }
func (l *link) InFlight() int      { return int(l.inFlight.Load()) }

func (l *link) Attach(r btl.Receiver) {
	l.receiver = r
	l.transport.attached = append(l.transport.attached, l)
}

func (l *link) Send(header *btl.Header, payload []byte) bool {
	if l.down || l.InFlight() == cap(l.outgoing) {
		return false
	}
	l.inFlight.Add(1)
	l.outgoing <- frame{Header: *header, Payload: bytes.Clone(payload)}
	return true
}

func (l *link) write() {
	defer l.conn.Close()
	encoder := gob.NewEncoder(l.conn)
	for f := range l.outgoing {
		_ = encoder.Encode(f) // if the socket has ended, read finds that out
		l.inFlight.Add(-1)
		l.transport.wakeUp()
	}
}

func (l *link) read() {
	defer close(l.incoming)
	decoder := gob.NewDecoder(l.conn)
	for ended := false; !ended; {
		var f frame
		f.err = decoder.Decode(&f)
		ended = f.err != nil
		l.incoming <- f
		l.transport.wakeUp()
	}
}

func (l *link) deliver(f frame) {
	if f.err != nil {
		l.down = true
		l.receiver.Down(f.err)
		return
	}
	l.receiver.Deliver(&f.Header, f.Payload)
}

// Close lets write finish. It drops the input meanwhile, since the other end may be closing too.
func (l *link) Close() {
	t := l.transport
	t.attached = slices.DeleteFunc(t.attached, func(other *link) bool { return other == l })
	_ = l.conn.SetWriteDeadline(time.Now().Add(10 * time.Second))
	close(l.outgoing)
	t.workers.Go(func() {
		for range l.incoming {
		}
	})
}
