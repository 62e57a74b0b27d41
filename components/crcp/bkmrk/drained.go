package bkmrk

import (
	"container/list"
	"fmt"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

// drainedList holds the messages that were taken in at a pause. They are older than all in the pml.
type drainedList struct {
	order list.List // of crcp.Message
	// exact spares a receive without wildcards the search.
	exact map[pml.Envelope][]*list.Element
}

func messageOf(e *list.Element) crcp.Message { return e.Value.(crcp.Message) }

func (l *drainedList) add(message crcp.Message) {
	if l.exact == nil {
		l.exact = map[pml.Envelope][]*list.Element{}
	}
	l.exact[message.Envelope] = append(l.exact[message.Envelope], l.order.PushBack(message))
}

// find returns the oldest message that matches from, or nil.
func (l *drainedList) find(from pml.Envelope) *list.Element {
	if from.Context == pml.AnyContext {
		return l.order.Front()
	}
	if from.Rank != pml.AnySource && from.Tag != pml.AnyTag {
		if queue := l.exact[from]; len(queue) > 0 {
			return queue[0]
		}
		return nil
	}
	for e := l.order.Front(); e != nil; e = e.Next() {
		sent := messageOf(e).Envelope
		sourceFits := from.Rank == pml.AnySource || from.Rank == sent.Rank
		tagFits := from.Tag == sent.Tag || from.Tag == pml.AnyTag && sent.Tag >= 0
		if from.Context == sent.Context && sourceFits && tagFits {
			return e
		}
	}
	return nil
}

// remove takes out what find returned, which is always the oldest with its envelope.
func (l *drainedList) remove(e *list.Element) crcp.Message {
	message := messageOf(e)
	if queue := l.exact[message.Envelope]; len(queue) > 1 {
		queue[0], l.exact[message.Envelope] = nil, queue[1:]
	} else {
		delete(l.exact, message.Envelope)
	}
	l.order.Remove(e)
	return message
}

func (l *drainedList) all() []crcp.Message {
	messages := make([]crcp.Message, 0, l.order.Len())
	for e := l.order.Front(); e != nil; e = e.Next() {
		messages = append(messages, messageOf(e))
	}
	return messages
}

// replayed is a drained message on its way to a receive.
type replayed struct{ crcp.Message }

func (r replayed) status() pml.Status { return pml.Status{Envelope: r.Envelope, Size: len(r.Data)} }

func (r replayed) copyTo(buf []byte) (pml.Status, error) {
	if copy(buf, r.Data) < len(r.Data) {
		return r.status(), fmt.Errorf("%w: %d bytes were sent, and the buffer holds %d", pml.ErrTruncated, len(r.Data), len(buf))
	}
	return r.status(), nil
}
