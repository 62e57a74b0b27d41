package ob1_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/btl/sm"
	"github.com/mca/mca/components/btl/tcp"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/framework"
)

// overOneWire starts n ranks. With 4 of them, each is linked to its two neighbors only.
func overOneWire(t *testing.T, n int, w *wire) []rank {
	ranks, err := connect(t, n, nil, w.component())
	check(t, err)
	return ranks
}

func TestLinksOpenOnFirstUseAndCloseWithTheirPeer(t *testing.T) {
	ctx := bounded(t)
	w := newWire("w")
	ranks := overOneWire(t, 20, w)
	wantPeers := func(want ...int) {
		t.Helper()
		until(t, func() bool { return slices.Equal(w.peersOf(0), want) })
	}
	wantPeers(1, 4, 16, 19)
	paths := len(ranks[0].Stats().Paths)
	transfer(t, ranks[0], ranks[10], 10, 5000)
	wantPeers(1, 4, 10, 16, 19)
	check(t, ranks[10].Leave(ctx))
	check(t, ranks[1].Leave(ctx))
	wantPeers(2, 4, 16, 19)
	if now := len(ranks[0].Stats().Paths); now != paths || paths != 20 {
		t.Errorf("Stats had %d paths, and then %d", paths, now)
	}
}

func TestRanksThatDialEachOtherKeepOneLink(t *testing.T) {
	w := newWire("w")
	var dials atomic.Int32
	w.beforeDial = func(_ context.Context, from, to int) error {
		if from%2 == to%2 {
			dials.Add(1)
			until(t, func() bool { return dials.Load() == 2 })
		}
		return nil
	}
	ranks := overOneWire(t, 4, w)
	swap := func(me, other int) func(context.Context) error {
		return func(ctx context.Context) error {
			if err := ranks[me].Send(ctx, at(other, 0), nil, pml.Standard); err != nil {
				return err
			}
			_, err := ranks[me].Recv(ctx, at(other, 0), nil)
			return err
		}
	}
	together(t, swap(0, 2), swap(2, 0))
	until(t, func() bool {
		return slices.Equal(w.peersOf(0), []int{1, 2, 3}) && slices.Equal(w.peersOf(2), []int{0, 1, 3})
	})
}

func TestRanksWithoutALinkHearOfALoss(t *testing.T) {
	ctx := bounded(t)
	ranks := overOneWire(t, 24, newWire("w"))
	// The ring has to mend first.
	for _, leaver := range []int{5, 6, 8, 11, 3, 23} {
		check(t, ranks[leaver].Leave(ctx))
		ranks[leaver].Messenger = nil
	}
	check(t, ranks[7].runtime.Close(ctx))
	for i, r := range ranks {
		if r.Messenger != nil && i != 7 {
			_, err := r.Recv(ctx, at(i, 0), nil)
			wantPeerError(t, err, 7, false)
		}
	}
}

func TestARankWithoutALinkHearsOfALeaving(t *testing.T) {
	ctx := bounded(t)
	w := newWire("w")
	w.beforeDial = func(ctx context.Context, from, to int) error {
		if from == 1 && to == 6 {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	ranks := overOneWire(t, 12, w)
	waiting := []pml.Request{must(ranks[0].StartRecv(ctx, at(6, 0), nil)), must(ranks[1].StartSend(ctx, at(6, 0), nil, pml.Standard))}
	check(t, ranks[6].Leave(ctx))
	// The first finds a rank that turns links away, and the second one that has closed.
	wantPeerError(t, ranks[3].Send(ctx, at(6, 0), nil, pml.Standard), 6, true)
	check(t, ranks[6].runtime.Close(ctx))
	wantPeerError(t, ranks[9].Send(ctx, at(6, 0), nil, pml.Standard), 6, true)
	for _, request := range waiting {
		_, err := request.Wait(ctx)
		wantPeerError(t, err, 6, true)
	}
}

// Every message is received, reported by its receiver, or refused to its sender, however sends and leavings cross.
func TestNoMessageIsLostAmongRanksThatLeave(t *testing.T) {
	const n = 10
	for seed := range uint64(15) {
		transport := newWire("w").component()
		if runtime.GOOS == "linux" {
			transport = []*framework.Component{transport, sm.Component, tcp.Component}[seed%3]
		}
		ranks, err := connect(t, n, nil, transport)
		check(t, err)
		var sent, accounted atomic.Int64
		var parts []func(context.Context) error
		for i, r := range ranks {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			parts = append(parts, func(ctx context.Context) error {
				for range random.IntN(4) {
					err := r.Send(ctx, at(random.IntN(n), 0), nil, pml.Standard)
					if err == nil {
						sent.Add(1)
					} else if !errors.Is(err, pml.ErrLeft) {
						return err
					}
				}
				// Rank 0 stays until all the others have left.
				for i == 0 {
					if _, err := r.Recv(ctx, at(pml.AnySource, 0), nil); errors.Is(err, pml.ErrLeft) {
						break
					} else if err != nil {
						return err
					}
					accounted.Add(1)
				}
				err := r.Leave(ctx)
				if errors.Is(err, pml.ErrUnreceived) {
					var count int64
					_, err = fmt.Sscanf(err.Error(), "messages were never received: %d", &count)
					accounted.Add(count)
				}
				return errors.Join(err, r.runtime.Close(ctx))
			})
		}
		together(t, parts...)
		if sent.Load() != accounted.Load() {
			t.Fatalf("seed %d: %d messages were sent, and %d accounted for", seed, sent.Load(), accounted.Load())
		}
	}
}

func TestASendThatWaitsForItsLinkOutlivesItsSender(t *testing.T) {
	ctx := bounded(t)
	w := newWire("w")
	gate := make(chan struct{})
	w.beforeDial = func(_ context.Context, from, to int) error {
		if from == 0 && to == 2 {
			<-gate
		}
		return nil
	}
	ranks := overOneWire(t, 4, w)
	receiving := must(ranks[2].StartRecv(ctx, at(0, 0), nil))
	check(t, ranks[0].Send(ctx, at(2, 0), nil, pml.Buffered))
	if err := ranks[0].Leave(endsWhenWaitedOn(ctx)); !errors.Is(err, context.Canceled) {
		t.Errorf("leaving before the link was open gave %v", err)
	}
	_, err := ranks[1].Recv(ctx, at(0, 0), nil)
	wantPeerError(t, err, 0, true)
	close(gate)
	must(receiving.Wait(ctx))
	check(t, ranks[0].Leave(ctx))
}

func TestALossNeedNotFailTheOtherPeers(t *testing.T) {
	ctx := bounded(t)
	ranks := surviving(t, 5, newWire("w"))
	unrelated, related := must(ranks[0].StartRecv(ctx, at(3, 1), nil)), must(ranks[0].StartRecv(ctx, at(2, 0), nil))
	large := must(ranks[1].StartSend(ctx, at(2, 0), make([]byte, 5000), pml.Standard))
	check(t, ranks[2].runtime.Close(ctx))
	for _, request := range []pml.Request{related, large} {
		_, err := request.Wait(ctx)
		wantPeerError(t, err, 2, false)
	}
	check(t, ranks[3].Send(ctx, at(0, 1), nil, pml.Standard))
	must(unrelated.Wait(ctx))
	together(t, ranks[0].Leave, ranks[1].Leave, ranks[3].Leave, ranks[4].Leave)
}

func TestAFailedDialFallsBackToTheNextTransport(t *testing.T) {
	broken := newWire("broken")
	broken.exclusivity = 2
	broken.beforeDial = func(context.Context, int, int) error { return errors.New("out of order") }
	a, b := overWires(t, nil, broken, newWire("w"))
	transfer(t, a, b, 1, 5000)

	_, err := connect(t, 2, nil, broken.component())
	if err == nil || !strings.Contains(err.Error(), "broken: out of order") {
		t.Errorf("with no other transport, joining gave %v", err)
	}
}

func TestTraitsThatCannotWorkAreRefused(t *testing.T) {
	for _, spoil := range []func(*wire){
		func(w *wire) { w.traits.MaxSendSize = 0 },
		func(w *wire) { w.traits.EagerLimit = -1 },
		func(w *wire) { w.traits.Bandwidth = -1 },
	} {
		w := newWire("w")
		spoil(w)
		if _, err := connect(t, 2, nil, w.component()); err == nil || !strings.Contains(err.Error(), "MaxSendSize must be at least") {
			t.Errorf("%+v gave %v", w.traits, err)
		}
	}
}
