package bkmrk

import (
	"container/list"
	"fmt"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

// drainedList holds the messages that were taken in at a pause. They are older than all in the pml.
// It has a queue of *drainedMessage for each envelope, with wildcards or without, that matches any.
type drainedList map[pml.Envelope]*list.List

type drainedMessage struct {
	crcp.Message
	// places has its element in the queue of each of its matches.
	places []*list.Element
	// saved says that a checkpoint of this run holds it.
	saved bool
}

var everything = pml.Envelope{Context: pml.AnyContext}

// matches returns the envelopes of the receives that would take a message.
func matches(sent pml.Envelope) []pml.Envelope {
	all := []pml.Envelope{everything}
	for _, rank := range []int{sent.Rank, pml.AnySource} {
		all = append(all, pml.Envelope{Context: sent.Context, Rank: rank, Tag: sent.Tag})
		if sent.Tag >= 0 {
			all = append(all, pml.Envelope{Context: sent.Context, Rank: rank, Tag: pml.AnyTag})
		}
	}
	return all
}

func (l drainedList) add(message crcp.Message) {
	d := &drainedMessage{Message: message}
	for _, from := range matches(message.Envelope) {
		if l[from] == nil {
			l[from] = list.New()
		}
		d.places = append(d.places, l[from].PushBack(d))
	}
}

// find returns the oldest message that matches from, or nil.
func (l drainedList) find(from pml.Envelope) *drainedMessage {
	if from.Context == pml.AnyContext {
		from = everything
	}
	if queue := l[from]; queue != nil {
		return queue.Front().Value.(*drainedMessage)
	}
	return nil
}

func (l drainedList) remove(d *drainedMessage) {
	for i, from := range matches(d.Envelope) {
		l[from].Remove(d.places[i])
		if l[from].Len() == 0 {
			delete(l, from)
		}
	}
}

func (l drainedList) entries() (entries []*drainedMessage) {
	if queue := l[everything]; queue != nil {
		for e := queue.Front(); e != nil; e = e.Next() {
			entries = append(entries, e.Value.(*drainedMessage))
		}
	}
	return entries
}

func (l drainedList) all() (messages []crcp.Message) {
	for _, d := range l.entries() {
		messages = append(messages, d.Message)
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
