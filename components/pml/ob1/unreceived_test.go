package ob1_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mca/mca/components/pml"
)

func wantUnreceived(t *testing.T, err error, count int) {
	t.Helper()
	if !errors.Is(err, pml.ErrUnreceived) || !strings.Contains(err.Error(), fmt.Sprintf(": %d in all", count)) {
		t.Errorf("got %v, want a report of %d unreceived messages", err, count)
	}
}

func TestLeaveReportsEveryMessageOfTheProgram(t *testing.T) {
	ctx := bounded(t)
	w := newWire("w")
	a, b := overWires(t, nil, w)
	for tag, size := range []int{1, 5000, 1, 5000} {
		must(a.StartSend(ctx, at(1, tag), make([]byte, size), pml.Standard))
	}
	must(b.Claim(ctx, at(0, 2), true))
	must(b.Claim(ctx, at(0, 3), true))
	check(t, b.Send(ctx, at(1, 0), nil, pml.Standard))
	check(t, a.Send(ctx, at(1, -2), nil, pml.Standard))
	check(t, a.Send(ctx, pml.Envelope{Context: pml.ControlContext, Rank: 1}, nil, pml.Standard))

	w.hold(true) // so that the last one arrives during Leave
	check(t, a.Send(ctx, at(1, 4), nil, pml.Standard))
	if err := b.Leave(endsWhenWaitedOn(ctx)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	w.hold(false)
	wantUnreceived(t, b.Leave(ctx), 6)
	check(t, a.Leave(ctx))
}

// abandonAfterProbe ends the context of a blocking send once b has seen its message, and then spoils its buffer.
func abandonAfterProbe(t *testing.T, a, b rank, data []byte, mode pml.Mode) {
	t.Helper()
	buffer := bytes.Clone(data)
	sending, cancel := context.WithCancel(bounded(t))
	defer cancel()
	together(t,
		func(context.Context) error { return a.Send(sending, at(1, 0), buffer, mode) },
		func(ctx context.Context) error {
			defer cancel()
			_, _, err := b.Probe(ctx, at(0, 0), true)
			return err
		})
	clear(buffer)
}

func TestAProbedMessageOutlivesItsSendersContext(t *testing.T) {
	for name, start := range map[string]func(*testing.T) (a, b rank){
		"fragments": func(t *testing.T) (a, b rank) { return overWires(t, nil, newWire("w"), newWire("other")) },
		"single copy": func(t *testing.T) (a, b rank) {
			ranks := overMemory(t, 2, nil)
			return ranks[0], ranks[1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := bounded(t)
			a, b := start(t)
			for size, mode := range map[int]pml.Mode{0: pml.Synchronous, 10: pml.Synchronous, 300_000: pml.Standard} {
				data, buf := noise(1, size), make([]byte, size)
				abandonAfterProbe(t, a, b, data, mode)
				must(b.Recv(ctx, at(0, 0), buf))
				if !bytes.Equal(buf, data) {
					t.Errorf("%d bytes arrived wrong", size)
				}
			}
			before := a.sentOver("sm").Rendezvous
			transfer(t, a, b, 1, 300_000)
			if a.sentOver("sm").Rendezvous != before {
				t.Error("single copy was given up")
			}

			abandonAfterProbe(t, a, b, noise(1, 300_000), pml.Standard)
			wantUnreceived(t, b.Leave(ctx), 1)
			wantPeerError(t, a.Leave(ctx), 1, true)
		})
	}
}
