// Package self is the transport from a rank to itself.
package self

import (
	"context"
	"errors"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

var params = btl.NewParams("self", btl.Traits{Exclusivity: 65536, Bandwidth: 100, EagerLimit: 1024, MaxSendSize: 16384})

// Component is btl/self.
var Component = btl.Framework.Component("self", 100, open).Params(params.Descriptors()...).Version("1.0.0").CheckpointReady()

const (
	slots          = 16
	largestPayload = 1 << 20
)

// loop is both the transport and its only link. Frames wait in it for Poll, so that the pml is
// never entered from inside its own Send.
type loop struct {
	traits   btl.Traits
	rank     int
	receiver btl.Receiver
	wake     func()

	frames          [slots]frame
	sent, delivered uint
}

type frame struct {
	header  btl.Header
	payload []byte
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	return &loop{traits: params.Traits(h.Snapshot(), largestPayload)}, nil
}

func (l *loop) Name() string { return "self" }

func (l *loop) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	l.rank = job.Rank()
	return []byte{}, nil
}

func (l *loop) Dial(context.Context, [][]byte) {}

func (l *loop) Links(rank int) ([]btl.Link, error) {
	if rank != l.rank {
		return nil, errors.New("it reaches only its own rank")
	}
	return []btl.Link{l}, nil
}

func (l *loop) Traits() btl.Traits    { return l.traits }
func (l *loop) Attach(r btl.Receiver) { l.receiver = r }
func (l *loop) InFlight() int         { return int(l.sent - l.delivered) }

func (l *loop) Send(header btl.Header, payload []byte) bool {
	if l.InFlight() == slots {
		return false
	}
	f := &l.frames[l.sent%slots]
	f.header, f.payload = header, append(f.payload[:0], payload...)
	l.sent++
	if wake := l.wake; wake != nil {
		l.wake = nil
		wake()
	}
	return true
}

func (l *loop) Poll() bool {
	if l.sent == l.delivered {
		return false
	}
	f := &l.frames[l.delivered%slots]
	l.receiver.Deliver(f.header, f.payload)
	l.delivered++
	return true
}

func (l *loop) Sleep(wake func()) {
	if l.InFlight() > 0 {
		wake()
		return
	}
	l.wake = wake
}
