package ob1_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/mca/mca/components/pml"
)

// failingDials returns a wire on which that many dials from rank 0 to rank 2 fail.
func failingDials(count int32) *wire {
	w := newWire("w")
	var dials atomic.Int32
	w.beforeDial = func(_ context.Context, from, to int) error {
		if from == 0 && to == 2 && dials.Add(1) <= count {
			return errors.New("too many open files")
		}
		return nil
	}
	return w
}

func TestAFailedDialIsRepeated(t *testing.T) {
	ranks := overOneWire(t, 4, failingDials(2))
	transfer(t, ranks[0], ranks[2], 2, 5000)
}

func TestARankThatCannotDialCanBeDialed(t *testing.T) {
	ctx := bounded(t)
	ranks := overOneWire(t, 4, failingDials(1000))
	sending := must(ranks[0].StartSend(ctx, at(2, 0), nil, pml.Standard))
	roundTrip(t, ranks[0], ranks[1])
	check(t, ranks[2].Send(ctx, at(0, 0), nil, pml.Standard))
	must(sending.Wait(ctx))
}

func TestEveryRankLearnsWhyOneCouldNotBeReached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := bounded(t)
		ranks, err := connect(t, 4, settings{"pml_ob1_spin_time": "0s"}, failingDials(1000).component())
		check(t, err)
		must(ranks[0].StartSend(ctx, at(2, 0), nil, pml.Standard))
		for i, r := range ranks {
			_, err := r.Recv(ctx, at(i, 0), nil)
			if err == nil || !strings.Contains(err.Error(), "too many open files") {
				t.Errorf("rank %d got %v", i, err)
			}
		}
	})
}
