package ob1_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/mca/mca/components/pml"
)

const (
	writeHandler pml.HandlerID = iota + 100
	readHandler
)

func (r rank) active() pml.ActiveMessenger { return r.Messenger.(pml.ActiveMessenger) }

// expose lets the other ranks write and read size bytes.
func (r rank) expose(t *testing.T, size int) {
	memory := make([]byte, size)
	check(t, r.active().Handle(writeHandler, func(offset int, data []byte, _ int) ([]byte, bool) {
		return nil, offset%8 == 0 && copy(memory[offset:], data) == len(data)
	}))
	check(t, r.active().Handle(readHandler, func(offset int, _ []byte, limit int) ([]byte, bool) {
		return memory[offset:min(offset+limit, size)], true
	}))
}

func write(data []byte) pml.ActiveMessage {
	return pml.ActiveMessage{Handler: writeHandler, Data: data}
}

var read = pml.ActiveMessage{Handler: readHandler}

func TestActiveMessagesKeepTheirOrderOverSeveralLinks(t *testing.T) {
	const size = 400_000 // more frames than may be unconfirmed
	fast, slow := newWire("fast"), newWire("slow")
	slow.lag, fast.traits.MaxSendSize = 5, 1001
	a, b := overWires(t, nil, fast, slow)
	b.expose(t, size)
	ctx := bounded(t)
	for round := range 4 {
		// A message moves the turn to the other link.
		check(t, a.Send(ctx, at(1, 0), nil, pml.Standard))
		check(t, a.active().Post(1, write(noise(0, size))))
		check(t, a.Send(ctx, at(1, 0), nil, pml.Standard))
		check(t, a.active().Post(1, write(noise(round+1, size))))
		got := make([]byte, size+1)
		if n := must(a.active().Call(ctx, 1, read, got)); !bytes.Equal(got[:n], noise(round+1, size)) {
			t.Fatalf("round %d read %d bytes, which are not the last that were written", round, n)
		}
	}
}

func TestActiveMessagesPassSendsThatWait(t *testing.T) {
	a, b := overWires(t, settings{"pml_ob1_unexpected_size": "4K"}, newWire("w"))
	b.expose(t, 8)
	ctx := bounded(t)
	var last pml.Request
	for range 10_000 {
		last = must(a.StartSend(ctx, at(1, 0), make([]byte, 200), pml.Standard))
	}
	must(a.active().Call(ctx, 1, read, make([]byte, 8)))
	if last.Done() {
		t.Error("no send was waiting")
	}
}

func TestConfirmAndCallWaitForTheHandler(t *testing.T) {
	w := newWire("w")
	a, b := overWires(t, nil, w)
	b.expose(t, 8)
	w.hold(true)
	check(t, a.active().Post(1, write([]byte("written."))))
	abandoned := make([]byte, 8)
	for _, wait := range []func(context.Context) error{
		a.active().Confirm,
		func(ctx context.Context) error { _, err := a.active().Call(ctx, 1, read, abandoned); return err },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		sentBefore := a.sentOver("w").Active
		ended := make(chan error)
		go func() { ended <- wait(ctx) }()
		until(t, func() bool { return a.sentOver("w").Active > sentBefore })
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v before the handler ran", err)
		}
	}
	w.hold(false)
	check(t, a.active().Confirm(bounded(t)))
	if !bytes.Equal(abandoned, make([]byte, 8)) {
		t.Errorf("a call that had ended got the reply %q", abandoned)
	}
}

func TestActiveMessagesToARankThatIsGone(t *testing.T) {
	t.Run("left", func(t *testing.T) {
		a, b := overWires(t, nil, newWire("w"))
		b.expose(t, 8)
		check(t, a.active().Post(1, write(make([]byte, 8))))
		check(t, b.Leave(bounded(t)))
		check(t, a.active().Confirm(bounded(t)))
		if err := a.active().Post(1, write(nil)); !errors.Is(err, pml.ErrLeft) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("lost", func(t *testing.T) {
		a, b := overWires(t, nil, newWire("w"))
		b.expose(t, 8)
		b.active().StopHandling()
		check(t, a.active().Post(1, write(make([]byte, 8))))
		together(t, func(ctx context.Context) error {
			if lost, ok := errors.AsType[*pml.PeerError](a.active().Confirm(ctx)); !ok || lost.Rank != 1 {
				t.Errorf("got %v, want rank 1 lost", lost)
			}
			return nil
		}, b.runtime.Close)
	})
}

func TestWrongActiveMessages(t *testing.T) {
	a, b := overWires(t, nil, newWire("w"))
	b.expose(t, 8)
	ctx := bounded(t)
	_, tooLong := a.active().Call(ctx, 1, write(make([]byte, pml.MaxCallData+1)), nil)
	for i, err := range []error{tooLong, a.active().Post(2, read), a.active().Post(1, pml.ActiveMessage{}), b.active().Handle(readHandler, nil)} {
		if err == nil {
			t.Errorf("call %d was accepted", i)
		}
	}
	check(t, a.active().Post(1, write(make([]byte, 9))))
	_, err := b.Recv(ctx, at(0, 0), nil)
	if lost, ok := errors.AsType[*pml.PeerError](err); !ok || lost.Rank != 0 {
		t.Errorf("a message that its handler refused gave %v", err)
	}
}
