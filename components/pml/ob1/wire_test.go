package ob1_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

func TestTheWireIsATransport(t *testing.T) { btltest.Conform(t, nil, newWire("w").component()) }

// A wire is a transport in memory that a test can delay and tamper with.
type wire struct {
	name        string
	exclusivity int
	traits      btl.Traits
	// copying makes its links claim single copy, and then fail at it.
	copying bool
	// lag makes it deliver at only one poll in so many.
	lag int
	// beforeDial can delay or fail a dial.
	beforeDial func(ctx context.Context, from, to int) error

	mu   sync.Mutex
	held bool
	// silent keeps the other end of a closed link from going down.
	silent     bool
	transports map[int]*wireTransport
	ends       []*wireEnd
}

func newWire(name string) *wire {
	return &wire{
		name: name, exclusivity: 1, lag: 1, traits: btl.Traits{Bandwidth: 100, EagerLimit: 256, MaxSendSize: 1024},
		transports: map[int]*wireTransport{}, beforeDial: func(context.Context, int, int) error { return nil },
	}
}

type wireTransport struct {
	*wire
	rank     int
	accepted chan *wireEnd
	attached []*wireEnd
	polls    atomic.Int64
	// The wire's lock guards these.
	wake   func()
	closed bool
}

type wireEnd struct {
	*wireTransport
	other    *wireEnd
	dialer   int
	inbox    []btltest.Frame
	receiver btl.Receiver
	// cut says that the end is to go down once its inbox is empty.
	cut, down, isClosed bool
}

// An uncomparable is a transport whose type is no map key and cannot be compared.
type uncomparable struct {
	*wireTransport
	_ []string
}

func (w *wire) component() *framework.Component {
	return btl.Framework.Component(w.name, 1, func(_ context.Context, h *framework.Host) (btl.Transport, error) {
		t := &wireTransport{wire: w, accepted: make(chan *wireEnd, 1000)}
		h.OnClose(func(context.Context) error {
			w.change(func() {
				t.closed = true
				for len(t.accepted) > 0 {
					(<-t.accepted).other.cut = true
				}
			})
			return nil
		})
		return uncomparable{wireTransport: t}, nil
	})
}

func (w *wire) Name() string       { return w.name }
func (w *wire) Exclusivity() int   { return w.exclusivity }
func (w *wire) Traits() btl.Traits { return w.traits }

func (w *wire) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	for _, t := range w.transports {
		if wake := t.wake; wake != nil {
			t.wake = nil
			wake()
		}
	}
}

func (w *wire) pollsOf(rank int) int { return int(w.transports[rank].polls.Load()) }

func (w *wire) hold(held bool) { w.change(func() { w.held = held }) }

// end returns a rank's end of the link between ranks 0 and 1. Both dial it at the start, and rank 0's dial wins.
func (w *wire) end(rank int) *wireEnd {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ends[slices.IndexFunc(w.ends, func(e *wireEnd) bool { return e.rank == rank && e.other.rank == 1-rank && e.dialer == 0 })]
}

// peersOf returns the ranks to which one has an open link.
func (w *wire) peersOf(rank int) (peers []int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.ends {
		if e.rank == rank && !e.isClosed {
			peers = append(peers, e.other.rank)
		}
	}
	slices.Sort(peers)
	return peers
}

func (t *wireTransport) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	t.change(func() { t.rank, t.transports[job.Rank()] = job.Rank(), t })
	return nil, nil
}

func (t *wireTransport) Reaches(rank int, _ []byte) error {
	if rank == t.rank {
		return errors.ErrUnsupported
	}
	return nil
}

func (t *wireTransport) Dial(ctx context.Context, rank int, _ []byte) (links []btl.Link, err error) {
	if err := t.beforeDial(ctx, t.rank, rank); err != nil {
		return nil, err
	}
	t.change(func() {
		if t.transports[rank].closed {
			err = errors.New("nobody listens")
			return
		}
		here, there := &wireEnd{wireTransport: t, dialer: t.rank}, &wireEnd{wireTransport: t.transports[rank], dialer: t.rank}
		here.other, there.other = there, here
		t.ends, links = append(t.ends, here, there), []btl.Link{here}
		there.accepted <- there
	})
	return links, err
}

func (t *wireTransport) Accept(ctx context.Context) (int, btl.Link, error) {
	select {
	case e := <-t.accepted:
		return e.other.rank, e, nil
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
}

func (t *wireTransport) Poll() (moved bool) {
	due := int(t.polls.Add(1))%t.lag == 0
	for _, e := range t.attached {
		moved = due && e.poll() || moved
	}
	return moved
}

func (t *wireTransport) Sleep(wake func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wake = wake
	if slices.ContainsFunc(t.attached, (*wireEnd).pending) {
		wake()
	}
}

type deniedMemory struct{}

func (deniedMemory) Read([]byte, uint64) error  { return errors.ErrUnsupported }
func (deniedMemory) Write([]byte, uint64) error { return errors.ErrUnsupported }
func (deniedMemory) Revoke() bool               { return true }

func (e *wireEnd) Memory() btl.Memory {
	if e.copying {
		return deniedMemory{}
	}
	return nil
}

func (e *wireEnd) Attach(r btl.Receiver) { e.receiver, e.attached = r, append(e.attached, e) }

func (e *wireEnd) Close() {
	e.attached = slices.DeleteFunc(e.attached, func(other *wireEnd) bool { return other == e })
	e.change(func() { e.isClosed, e.other.cut = true, e.other.cut || !e.silent })
}

func (e *wireEnd) InFlight() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.other.inbox)
}

func (e *wireEnd) Send(header *btl.Header, payload []byte) bool {
	const capacity = 64
	if e.down || e.InFlight() >= capacity {
		return false
	}
	e.other.inject(*header, payload)
	return true
}

func (e *wireEnd) inject(header btl.Header, payload []byte) {
	e.change(func() { e.inbox = append(e.inbox, btltest.Frame{Header: header, Payload: slices.Clone(payload)}) })
}

// cutOff ends the link at this end, and loses the frames that wait there.
func (e *wireEnd) cutOff() { e.change(func() { e.cut, e.inbox = true, nil }) }

func (e *wireEnd) pending() bool { return !e.held && !e.down && (len(e.inbox) > 0 || e.cut) }

func (e *wireEnd) poll() bool {
	e.mu.Lock()
	pending, queued := e.pending(), e.inbox
	e.mu.Unlock()
	switch {
	case !pending:
		return false
	case len(queued) == 0:
		e.change(func() { e.down = true })
		e.receiver.Down(errors.New("the wire was cut"))
	default:
		e.receiver.Deliver(&queued[0].Header, queued[0].Payload)
		e.change(func() { e.inbox = e.inbox[min(1, len(e.inbox)):] })
	}
	return true
}
