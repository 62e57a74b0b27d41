package parallel_test

import (
	"bytes"
	"context"
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/framework"
)

// delayed wraps tcp so that it holds each frame back. Under tyingWithSM the two take turns.
var delayed = btl.Wrappers.Component("delayed", 1, func(context.Context, *framework.Host) (btl.Wrapper, error) {
	return func(inner btl.Transport) btl.Transport {
		if inner.Name() != "tcp" {
			return inner
		}
		return &delayingTransport{Transport: inner}
	}, nil
})

const (
	tyingWithSM = "btl_tcp_exclusivity=65536 btl_tcp_latency=1"
	delay       = 5 * time.Millisecond
)

type delayingTransport struct {
	btl.Transport
	held []heldEvent
}

type heldEvent struct {
	due     time.Time
	link    *delayingLink
	deliver func()
}

func (t *delayingTransport) Dial(ctx context.Context, rank int, address []byte) ([]btl.Link, error) {
	links, err := t.Transport.Dial(ctx, rank, address)
	for i, link := range links {
		links[i] = &delayingLink{Link: link, transport: t}
	}
	return links, err
}

func (t *delayingTransport) Accept(ctx context.Context) (int, btl.Link, error) {
	rank, link, err := t.Transport.Accept(ctx)
	return rank, &delayingLink{Link: link, transport: t}, err
}

func (t *delayingTransport) Poll() bool {
	moved := t.Transport.Poll()
	if len(t.held) == 0 || time.Now().Before(t.held[0].due) {
		return moved
	}
	event := t.held[0]
	t.held = t.held[1:]
	if !event.link.closed {
		event.deliver()
	}
	return true
}

func (t *delayingTransport) Sleep(wake func()) {
	t.Transport.Sleep(wake)
	if len(t.held) > 0 {
		time.AfterFunc(time.Until(t.held[0].due), wake)
	}
}

type delayingLink struct {
	btl.Link
	transport *delayingTransport
	receiver  btl.Receiver
	closed    bool
}

func (l *delayingLink) Attach(r btl.Receiver) {
	l.receiver = r
	l.Link.Attach(l)
}

func (l *delayingLink) Close() {
	l.closed = true
	l.Link.Close()
}

func (l *delayingLink) hold(deliver func()) {
	l.transport.held = append(l.transport.held, heldEvent{time.Now().Add(delay), l, deliver})
}

func (l *delayingLink) Place(*btl.Header, int) []byte { return nil }
func (l *delayingLink) Down(cause error)              { l.hold(func() { l.receiver.Down(cause) }) }

func (l *delayingLink) Deliver(header *btl.Header, payload []byte) {
	h, p := *header, bytes.Clone(payload)
	l.hold(func() { l.receiver.Deliver(&h, p) })
}
