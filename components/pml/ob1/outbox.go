package ob1

import (
	"bytes"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
)

// An outbox puts one peer's frames on the paths of its route, and numbers the sequenced ones.
type outbox struct {
	route   bml.Route
	turn    int // in route.First
	nextSeq uint64
	// header is the one being sent. A link's argument would otherwise have to be allocated.
	header btl.Header
	// control holds the frames without a payload that found no room.
	control []btl.Header
	// activity counts frames in both directions and chunks copied, to tell a slow peer from a stopped one.
	activity uint64
	closed   bool
	// markBusy asks for a call of the peer's sendPending at every turn, for as long as it has output.
	markBusy func()
}

func (o *outbox) send(path *bml.Path, payload []byte) bool {
	if path == nil || !path.Send(&o.header, payload) {
		return false
	}
	o.activity++
	return true
}

// firstPath returns the path whose turn it is to carry a first frame, or nil if those must wait.
func (o *outbox) firstPath() *bml.Path {
	if o.turn >= len(o.route.First) {
		return nil
	}
	return o.route.First[o.turn]
}

// sendFirst numbers a message only as it goes, so that one that waits can be called off or take another route.
func (o *outbox) sendFirst(start *frame.Start, payload []byte) bool {
	start.Seq = o.nextSeq
	start.Encode(&o.header)
	if !o.send(o.firstPath(), payload) {
		return false
	}
	o.nextSeq++
	o.turn++
	if o.turn == len(o.route.First) {
		o.turn = 0
	}
	return true
}

// sendOrQueue sends a frame without a payload, now or when there is room.
func (o *outbox) sendOrQueue(h btl.Header) {
	if !o.closed && (len(o.control) > 0 || !o.sendControl(h)) {
		o.control = append(o.control, h)
		o.markBusy()
	}
}

func (o *outbox) sendNotice(kind frame.Kind, subject uint64) {
	o.sendOrQueue(frame.Notice{Kind: kind, Subject: subject}.Header())
}

func (o *outbox) sendControl(h btl.Header) bool {
	if frame.KindOf(&h).Sequenced() {
		return o.sendSequenced(o.route.Control, h, nil)
	}
	o.header = h
	return o.send(o.route.Control, nil)
}

func (o *outbox) sendSequenced(path *bml.Path, h btl.Header, payload []byte) bool {
	o.header = h
	frame.SetSeq(&o.header, o.nextSeq)
	if !o.send(path, payload) {
		return false
	}
	o.nextSeq++
	return true
}

func (o *outbox) flush() {
	for len(o.control) > 0 && o.sendControl(o.control[0]) {
		o.control = o.control[1:]
	}
}

// A sequencer restores the order of one peer's sequenced frames, which may come by different paths.
type sequencer struct {
	next uint64
	// early has the frames that overtook another, which can be at most furthest ahead.
	early    map[uint64]*earlyFrame
	furthest uint64
}

type earlyFrame struct {
	path    *bml.Path
	header  btl.Header
	payload []byte
}

// store keeps a frame whose turn has not come, and reports whether its number makes sense.
func (s *sequencer) store(path *bml.Path, h *btl.Header, payload []byte) bool {
	seq := frame.SeqOf(h)
	if seq-s.next > s.furthest || s.early[seq] != nil {
		return false
	}
	s.early[seq] = &earlyFrame{path, *h, bytes.Clone(payload)}
	return true
}

// advance notes that a frame has had its turn, and returns the next if that is stored.
func (s *sequencer) advance() *earlyFrame {
	s.next++
	if len(s.early) == 0 {
		return nil
	}
	f := s.early[s.next]
	delete(s.early, s.next)
	return f
}
