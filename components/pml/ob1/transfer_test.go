package ob1

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
)

// A recorder is a link that keeps the frames that it is given, and a Memory that copies from source.
type recorder struct {
	btl.Link
	frames []btltest.Frame
	source []byte
	// writing is what Revoke is to report.
	writing, revoked bool
}

func (r *recorder) InFlight() int              { return 0 }
func (r *recorder) Write([]byte, uint64) error { return errors.ErrUnsupported }

func (r *recorder) Send(h *btl.Header, payload []byte) bool {
	r.frames = append(r.frames, btltest.Frame{Header: *h, Payload: bytes.Clone(payload)})
	return true
}

func (r *recorder) Read(local []byte, remote uint64) error {
	copy(local, r.source[remote-addressOf(r.source):])
	return nil
}

func (r *recorder) Revoke() bool {
	r.revoked = true
	return !r.writing
}

// A bench is a sender and a receiver with no job, router or goroutine around them. All their frames go to one recorder.
type bench struct {
	link     recorder
	path     bml.Path
	sender   sender
	receiver receiver
	kinds    []frame.Kind // of the frames passed on
}

func newBench(singleCopy bool) *bench {
	b := &bench{}
	b.path = bml.Path{Link: &b.link, Traits: btl.Traits{EagerLimit: 100, MaxSendSize: 1000}}
	if singleCopy {
		b.path.Memory = &b.link
	}
	shared := &resources{tuning: tuning{pools: poolLimits{step: 1}, eagerLimit: 1 << 20, sendDepth: 3, recvDepth: 4}}
	out := &outbox{route: bml.Route{First: []*bml.Path{&b.path}, Control: &b.path, Bulk: []bml.Share{{Path: &b.path, Weight: 1}}}, markBusy: func() {}}
	window := flow.Credit{Bytes: 1 << 20, Announcements: 1 << 10}
	b.sender = sender{resources: shared, out: out, balance: flow.NewBalance(window), stats: make([]pml.PathStats, 1), begun: map[uint64]*send{}}
	b.receiver = receiver{resources: shared, out: out, account: flow.Account{Window: window}, matched: map[uint64]*receive{}}
	return b
}

// begin sends data, and matches its first frame to a receive into buf.
func (b *bench) begin(data, buf []byte) (sent, received *result) {
	s, r := &send{data: data}, &receive{buf: buf}
	s.result, r.result, b.link.source = &s.own, &r.own, data
	s.canHelp = true
	b.sender.enqueue(s)
	b.sender.sendOrMarkBusy()
	var start frame.Start
	first := b.take()
	start.Decode(&first.Header)
	b.receiver.start(r, &b.path, &start, first.Payload)
	return s.result, r.result
}

func (b *bench) take() btltest.Frame {
	f := b.link.frames[0]
	b.link.frames, b.kinds = b.link.frames[1:], append(b.kinds, frame.KindOf(&f.Header))
	return f
}

func (b *bench) run(t *testing.T) {
	for ; b.receiver.pulling.First() != nil || len(b.link.frames) > 0; b.sender.sendPending() {
		b.receiver.pullChunk()
		if len(b.link.frames) == 0 {
			continue
		}
		var ok bool
		switch f := b.take(); frame.KindOf(&f.Header) {
		case frame.Data, frame.PutDone:
			ok = b.receiver.handlePart(frame.PartOf(&f.Header), f.Payload)
		case frame.Accept, frame.Put:
			ok = b.sender.handlePart(frame.PartOf(&f.Header))
		default:
			ok = b.sender.handleNotice(frame.NoticeOf(&f.Header))
		}
		if !ok {
			t.Fatalf("the last of %v made no sense", b.kinds)
		}
	}
}

func TestTheFramesOfEachProtocol(t *testing.T) {
	for name, c := range map[string]struct {
		size       int
		singleCopy bool
		want       []frame.Kind
	}{
		"eager":       {100, true, []frame.Kind{frame.Eager}},
		"rendezvous":  {2100, false, []frame.Kind{frame.Announce, frame.Accept, frame.Data, frame.Data}},
		"single copy": {2100, true, []frame.Kind{frame.Offer, frame.Done}},
		"a put that the sender cannot make": {
			2 * smallestPut, true, slices.Concat([]frame.Kind{frame.Offer, frame.Put}, slices.Repeat([]frame.Kind{frame.Data}, 17), []frame.Kind{frame.Done}),
		},
	} {
		b, data, buf := newBench(c.singleCopy), btltest.NewFrame(0, c.size).Payload, make([]byte, c.size)
		sent, received := b.begin(data, buf)
		b.run(t)
		if !slices.Equal(b.kinds, c.want) || !sent.done || !received.done || errors.Join(sent.err, received.err) != nil || !bytes.Equal(buf, data) {
			t.Errorf("%s: after the frames %v, the send is %+v and the receive %+v", name, b.kinds, sent, received)
		}
	}
}

func TestAFailedReceiveKeepsItsBufferOnlyWhileItIsWrittenTo(t *testing.T) {
	defer func() { stillWritten.buffers = nil }()
	for kept, writing := range []bool{false, true} {
		b := newBench(true)
		b.link.writing = writing
		_, received := b.begin(make([]byte, 4*defaultChunkSize), make([]byte, 4*defaultChunkSize))
		b.receiver.pullChunk()
		b.receiver.fail(errSilent)
		if !b.link.revoked || !errors.Is(received.err, errSilent) || len(stillWritten.buffers) != kept {
			t.Errorf("writing = %v: revoked = %v, the receive gave %v, and %d buffers are kept", writing, b.link.revoked, received.err, len(stillWritten.buffers))
		}
	}
}
