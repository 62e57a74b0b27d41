package ob1

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/list"
	"github.com/mca/mca/components/pml/ob1/internal/match"
)

// A receiver is the receiving side of the three protocols, from one peer. It takes over once a message has matched.
type receiver struct {
	*resources
	rank    int
	out     *outbox
	account flow.Account

	announced map[uint64]*message // wait for a receive, with their data still at the sender
	matched   map[uint64]*receive // being transferred
	pulling   list.List[receive]  // those of matched that have chunks to read
	failure   error
}

// A receive is a buffer that waits for a message, or is being filled with one.
type receive struct {
	posted match.Receive[receive]
	buf    []byte // cut to the message's size once it has matched
	// result is own for a blocking call, which then frees the receive itself.
	result *result
	own    result

	// The rest is for a message that does not come in one frame.
	from    *receiver
	seq     uint64
	missing int
	pull    pull
}

func (r *receiver) idle() bool { return len(r.announced)+len(r.matched) == 0 }

// start gives a message's first frame to its receive, and sets the rest of it moving.
func (r *receiver) start(op *receive, path *bml.Path, start *frame.Start, payload []byte) {
	status := &op.result.status
	status.Context, status.Rank, status.Tag, status.Size = start.Context, r.rank, int(start.Tag), int(start.Size)
	op.buf = op.buf[:min(status.Size, len(op.buf))]
	r.releaseCredit(start.Kind, len(payload))
	switch {
	case start.Kind == frame.Eager:
		copy(op.buf, payload)
		r.finishReceive(op, nil)
		return
	case r.failure != nil:
		r.finishReceive(op, r.failure)
		return
	}
	op.from, op.seq, op.missing = r, start.Seq, len(op.buf)
	r.matched[op.seq] = op
	if start.Kind == frame.Offer {
		r.startPull(op, path, start, binary.LittleEndian.Uint64(payload))
		return
	}
	// Only what fits is asked for, so a truncated message costs no more than its buffer.
	head := copy(op.buf, payload)
	r.out.sendOrQueue(frame.NewPart(frame.Accept, op.seq, head, len(op.buf)-head).Header())
	r.filled(op, head)
}

func (r *receiver) releaseCredit(kind frame.Kind, payload int) {
	if grant, due := r.account.Release(frame.Cost(kind, payload)); due {
		r.out.sendOrQueue(frame.Grant(grant).Header())
	}
}

// place returns the receive that a part belongs to and the range of its buffer, or nil.
func (r *receiver) place(p frame.Part) (*receive, []byte) {
	if op := r.matched[p.Message]; op != nil {
		if place, ok := p.Within(op.buf); ok && len(place) <= op.missing {
			return op, place
		}
	}
	return nil, nil
}

// handlePart takes a fragment, or word of a chunk that the sender has written, and reports whether it made sense.
func (r *receiver) handlePart(p frame.Part, payload []byte) bool {
	op, place := r.place(p)
	if op == nil {
		return false
	}
	asked := op.pull.putAround(p)
	switch {
	case p.Kind == frame.PutDone && asked == nil, p.Kind == frame.Data && len(payload) != len(place):
		return false
	case p.Kind == frame.Data && len(place) > 0 && &place[0] != &payload[0]:
		copy(place, payload)
	}
	if asked != nil {
		r.putFilled(op, asked, len(place))
	}
	r.filled(op, len(place))
	return true
}

// filled counts bytes that have reached the buffer, in whatever order and by whatever means.
func (r *receiver) filled(op *receive, n int) {
	op.missing -= n
	if op.missing > 0 {
		return
	}
	if op.pull.path != nil {
		r.out.sendNotice(frame.Done, op.seq)
	}
	r.finish(op, nil)
}

func (r *receiver) finish(op *receive, err error) {
	delete(r.matched, op.seq)
	r.endPull(op)
	r.finishReceive(op, err)
}

// stillWritten keeps alive the buffers of failed receives whose sender was stopped in the very middle
// of a write. It may go on at any time, and the memory must not have become something else by then.
var stillWritten struct {
	sync.Mutex
	buffers [][]byte
}

// fail ends the transfers, and those of the announced messages when they match.
func (r *receiver) fail(why error) {
	r.failure = why
	for _, op := range r.matched {
		if op.pull.putCount > 0 && op.pull.path.Memory != nil && !op.pull.path.Memory.Revoke() {
			stillWritten.Lock()
			stillWritten.buffers = append(stillWritten.buffers, op.buf)
			stillWritten.Unlock()
		}
		r.finish(op, why)
	}
}

func (r *resources) finishReceive(op *receive, err error) {
	if size := op.result.status.Size; err == nil && size > len(op.buf) {
		err = fmt.Errorf("%w: %d bytes were sent, and the buffer holds %d", pml.ErrTruncated, size, len(op.buf))
	}
	r.complete(op.result, err)
	if op.result != &op.own {
		r.freeReceive(op)
	}
}

func (r *resources) freeReceive(op *receive) {
	if op.from == nil {
		// Most receives end here, between a message and its answer, so only what they used is cleared.
		op.buf, op.own = nil, result{}
	} else {
		*op = receive{}
	}
	r.receives.give(op, r.pools)
}
