// Package self is the transport from a rank to itself.
package self

import (
	"context"
	"errors"
	"slices"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var params = btl.NewParams("self", 65536, btl.Traits{Bandwidth: 100, EagerLimit: 1024, MaxSendSize: 16384})

// Component is btl/self.
var Component = btl.Framework.Component("self", 100, open).Params(params.Descriptors()...).Version("1.0.0").CheckpointReady()

const (
	slots          = 16
	largestPayload = 1 << 20
)

type transport struct {
	settings *config.Snapshot
	rank     int
	attached []*link
	wake     func()
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	return &transport{settings: h.Snapshot()}, nil
}

func (t *transport) Name() string     { return "self" }
func (t *transport) Exclusivity() int { return params.Exclusivity(t.settings) }

func (t *transport) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	t.rank = job.Rank()
	return nil, nil
}

func (t *transport) Reaches(rank int, _ []byte) error {
	if rank != t.rank {
		return errors.New("it reaches only its own rank")
	}
	return nil
}

func (t *transport) Dial(context.Context, int, []byte) ([]btl.Link, error) {
	return []btl.Link{&link{transport: t}}, nil
}

func (t *transport) Accept(ctx context.Context) (int, btl.Link, error) {
	<-ctx.Done()
	return 0, nil, ctx.Err()
}

func (t *transport) Poll() (moved bool) {
	for _, l := range t.attached {
		if l.sent != l.delivered {
			f := &l.frames[l.delivered%slots]
			l.receiver.Deliver(&f.header, f.payload)
			l.delivered++
			moved = true
		}
	}
	return moved
}

func (t *transport) Sleep(wake func()) {
	t.wake = wake
	if slices.ContainsFunc(t.attached, func(l *link) bool { return l.InFlight() > 0 }) {
		wake()
	}
}

// A link is its own other end. Frames wait in it for Poll, so that its receiver is never entered from inside Send.
type link struct {
	transport       *transport
	receiver        btl.Receiver
	frames          [slots]frame
	sent, delivered uint
}

type frame struct {
	header  btl.Header
	payload []byte
}

func (l *link) Traits() btl.Traits { return params.Traits(l.transport.settings, largestPayload) }
func (l *link) Memory() btl.Memory { return nil }
func (l *link) InFlight() int      { return int(l.sent - l.delivered) }

func (l *link) Attach(r btl.Receiver) {
	l.receiver = r
	l.transport.attached = append(l.transport.attached, l)
}

func (l *link) Send(header *btl.Header, payload []byte) bool {
	if l.InFlight() == slots {
		return false
	}
	f := &l.frames[l.sent%slots]
	f.header, f.payload = *header, append(f.payload[:0], payload...)
	l.sent++
	if wake := l.transport.wake; wake != nil {
		l.transport.wake = nil
		wake()
	}
	return true
}

func (l *link) Close() {
	l.transport.attached = slices.DeleteFunc(l.transport.attached, func(other *link) bool { return other == l })
}
