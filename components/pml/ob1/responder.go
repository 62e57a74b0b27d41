package ob1

import (
	"math"
	"slices"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
)

// A responder runs the handlers of one peer's active messages, and sends their replies.
type responder struct {
	*activeState
	out     *outbox
	stats   []pml.PathStats // by transport
	handled uint64
	replies []reply // those that found no room, oldest first
}

type reply struct {
	number uint64
	data   []byte
	sent   int
}

func (r *responder) hasOutput() bool { return len(r.replies) > 0 }
func (r *responder) dropReplies()    { r.replies = nil }

// handle acts on an active frame, and reports whether it made sense.
func (r *responder) handle(h frame.ActiveHeader, payload []byte) bool {
	r.handled++
	if r.stopped {
		return true
	}
	if max(h.Offset, h.ReplyLimit) > math.MaxInt || len(r.replies) > mostUnconfirmed {
		return false
	}
	answer := reply{number: r.handled}
	if h.Handler != 0 {
		handler, ok := r.handlers[h.Handler], false
		if handler != nil {
			answer.data, ok = handler(int(h.Offset), payload, int(h.ReplyLimit))
		}
		if !ok || len(answer.data) > int(h.ReplyLimit) {
			return false
		}
	}
	if h.WantsReply && (r.hasOutput() || !r.send(&answer)) {
		if len(answer.data) <= pml.MaxCallData {
			answer.data = slices.Clone(answer.data)
		}
		r.replies = append(r.replies, answer)
		r.out.markBusy()
	}
	return true
}

func (r *responder) sendPending() {
	for r.hasOutput() && r.send(&r.replies[0]) {
		r.replies = slices.Delete(r.replies, 0, 1)
	}
}

// send sends what there is room for, and reports whether that was all.
func (r *responder) send(answer *reply) bool {
	path := r.out.route.Control
	if path == nil {
		return false
	}
	for range sendsPerTurn {
		rest := answer.data[answer.sent:]
		piece := rest[:min(len(rest), path.Traits.MaxSendSize&^7)]
		r.out.header = frame.ReplyHeader{Number: answer.number, Offset: uint64(answer.sent), Size: uint64(len(answer.data))}.Header()
		if !r.out.send(path, piece) {
			return false
		}
		answer.sent += len(piece)
		r.stats[path.Transport].Bytes += uint64(len(piece))
		if answer.sent == len(answer.data) {
			return true
		}
	}
	return false
}
