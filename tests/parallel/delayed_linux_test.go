package parallel_test

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// delayed joins two ranks. It ties with sm, so that the two take turns, and holds each frame back.
var delayed = btl.Framework.Component("delayed", 1, func(_ context.Context, h *framework.Host) (btl.Transport, error) {
	return &delayLine{host: h, arrived: make(chan delayedFrame, 1<<17)}, nil
})

const delay = 5 * time.Millisecond

type delayedFrame struct {
	Due     time.Time
	Header  btl.Header
	Payload []byte
	err     error
}

// A delayLine is both the transport and its only link.
type delayLine struct {
	host     *framework.Host
	rank     int
	listener net.Listener
	conn     net.Conn
	err      error
	encoder  *gob.Encoder
	arrived  chan delayedFrame
	receiver btl.Receiver
	wake     atomic.Pointer[func()]
}

func (l *delayLine) Name() string          { return "delayed" }
func (l *delayLine) Attach(r btl.Receiver) { l.receiver = r }
func (l *delayLine) InFlight() int         { return 0 }

func (l *delayLine) Traits() btl.Traits {
	return btl.Traits{Exclusivity: 65536, Latency: 1, Bandwidth: 1, EagerLimit: kib, MaxSendSize: kib}
}

func (l *delayLine) Listen(_ context.Context, job *rte.Roster) (address []byte, err error) {
	name := "@mca-test-" + rand.Text()
	if l.rank = job.Rank(); l.rank == 0 {
		l.listener, err = net.Listen("unix", name)
	}
	return []byte(name), err
}

func (l *delayLine) Dial(_ context.Context, addresses [][]byte) {
	if l.rank == 0 {
		defer l.listener.Close()
		l.conn, l.err = l.listener.Accept()
	} else {
		l.conn, l.err = net.Dial("unix", string(addresses[0]))
	}
}

func (l *delayLine) Links(rank int) ([]btl.Link, error) {
	if rank == l.rank || l.err != nil {
		return nil, errors.Join(errors.ErrUnsupported, l.err)
	}
	l.encoder = gob.NewEncoder(l.conn)
	var reader sync.WaitGroup
	reader.Go(l.read)
	l.host.OnClose(func(context.Context) error {
		defer reader.Wait()
		return l.conn.Close()
	})
	return []btl.Link{l}, nil
}

func (l *delayLine) read() {
	decoder := gob.NewDecoder(l.conn)
	for ended := false; !ended; {
		var f delayedFrame
		f.err = decoder.Decode(&f)
		time.Sleep(time.Until(f.Due))
		l.arrived <- f
		if wake := l.wake.Swap(nil); wake != nil {
			(*wake)()
		}
		ended = f.err != nil
	}
}

func (l *delayLine) Send(header btl.Header, payload []byte) bool {
	return l.encoder.Encode(delayedFrame{Due: time.Now().Add(delay), Header: header, Payload: payload}) == nil
}

func (l *delayLine) Poll() bool {
	if len(l.arrived) == 0 {
		return false
	}
	if f := <-l.arrived; f.err != nil {
		l.receiver.Down(f.err)
	} else {
		l.receiver.Deliver(f.Header, f.Payload)
	}
	return true
}

func (l *delayLine) Sleep(wake func()) {
	if l.wake.Store(&wake); len(l.arrived) > 0 {
		wake()
	}
}
