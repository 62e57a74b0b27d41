package ob1_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/mca/mca/components/pml"
)

const collectiveTag = pml.AnyTag - 1

// surviving starts ranks that go on after a loss, with context 0 as the group of them all.
func surviving(t *testing.T, n int, w *wire) []rank {
	ranks, err := connect(t, n, settings{"rte_base_survive": "true", "pml_ob1_spin_time": "0s"}, w.component())
	check(t, err)
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	for _, r := range ranks {
		r.Messenger.(pml.Survivor).AddGroup(0, all)
	}
	return ranks
}

func errorOf[T any](_ T, err error) error { return err }

func TestALossEndsACollectivesMessagesBetweenHealthyRanks(t *testing.T) {
	ctx := bounded(t)
	ranks := surviving(t, 3, newWire("w"))
	a, b := ranks[0], ranks[1]
	check(t, a.Send(ctx, at(1, collectiveTag), nil, pml.Standard))
	sending := must(a.StartSend(ctx, at(1, collectiveTag), make([]byte, 5000), pml.Standard))
	unrelated := must(a.StartSend(ctx, at(1, 0), make([]byte, 5000), pml.Standard))
	receiving := must(a.StartRecv(ctx, at(1, collectiveTag), nil))
	check(t, ranks[2].runtime.Close(ctx))
	wantPeerError(t, errorOf(sending.Wait(ctx)), 2, false)
	wantPeerError(t, errorOf(receiving.Wait(ctx)), 2, false)
	wantPeerError(t, errorOf(b.Recv(ctx, at(0, collectiveTag), nil)), 2, false)
	wantPeerError(t, b.Send(ctx, at(0, collectiveTag), nil, pml.Standard), 2, false)
	must(b.Recv(ctx, at(0, 0), make([]byte, 5000)))
	must(unrelated.Wait(ctx))
	if left := b.Stats().Unexpected; left != 0 {
		t.Errorf("%d messages of the collective are still stored", left)
	}
}

func TestAnyNumberOfRanksInARowCanBeLost(t *testing.T) {
	const size = 9
	for lost := 1; lost < size; lost++ {
		synctest.Test(t, func(t *testing.T) {
			ctx := t.Context() // a deadlock fails the test
			w := newWire("w")
			ranks := surviving(t, size, w)
			w.hold(true)
			for _, r := range ranks[size-lost:] {
				check(t, r.runtime.Close(ctx))
			}
			w.hold(false)
			for _, r := range ranks[:size-lost] {
				told := map[int]bool{}
				for range lost {
					peer, ok := errors.AsType[*pml.PeerError](errorOf(r.Recv(ctx, at(pml.AnySource, 0), nil)))
					if !ok || errors.Is(peer, pml.ErrLeft) || peer.Rank < size-lost || told[peer.Rank] {
						t.Fatalf("with %d lost, and told of %v, got %v", lost, told, peer)
					}
					told[peer.Rank] = true
				}
			}
			var leaves []func(context.Context) error
			for _, r := range ranks[:size-lost] {
				leaves = append(leaves, r.Leave)
			}
			together(t, leaves...)
		})
	}
}

func TestARankThatIsGivenUpStops(t *testing.T) {
	ctx := bounded(t)
	w := newWire("w")
	ranks := surviving(t, 3, w)
	w.end(0).inject([32]byte{255}, nil) // rank 1 seems to send nonsense
	for _, r := range ranks {
		wantPeerError(t, errorOf(r.Recv(ctx, at(1, 0), nil)), 1, false)
	}
	wantPeerError(t, ranks[1].Send(ctx, at(2, 0), nil, pml.Standard), 1, false)
	transfer(t, ranks[0], ranks[2], 2, 5000)
}
