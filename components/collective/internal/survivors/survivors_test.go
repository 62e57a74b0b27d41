package survivors

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

var errCrashed = errors.New("this rank has crashed")

// A modelRank crashes at one of its calls. Each message that it sent may then be dropped, with all after it.
type modelRank struct {
	rank    int
	all     []*modelRank
	inboxes []chan []byte // by sender
	crashed chan struct{}
	// callsLeft is negative for a rank that lasts.
	callsLeft int
	// dropsFrom has, by receiver, how many messages get there if this rank crashes at all.
	dropsFrom []int
}

func (r *modelRank) Rank() int { return r.rank }
func (r *modelRank) Size() int { return len(r.all) }

func (r *modelRank) crashesNow() bool {
	r.callsLeft--
	return r.callsLeft == -1
}

func (r *modelRank) Send(_ context.Context, to int, data []byte) error {
	if r.crashesNow() {
		return errCrashed
	}
	r.dropsFrom[to]--
	if r.callsLeft < 0 || r.dropsFrom[to] >= 0 {
		r.all[to].inboxes[r.rank] <- slices.Clone(data)
	} else {
		r.all[to].inboxes[r.rank] <- nil
	}
	return nil
}

func (r *modelRank) Recv(_ context.Context, from int, buf []byte) error {
	if r.crashesNow() {
		return errCrashed
	}
	var data []byte
	select {
	case data = <-r.inboxes[from]:
	case <-r.all[from].crashed:
		if len(r.inboxes[from]) > 0 {
			data = <-r.inboxes[from]
		}
	}
	if data == nil {
		return ErrGone
	}
	copy(buf, data)
	return nil
}

// newModel lets about half of the ranks crash, some before their first call and some after their last.
func newModel(random *rand.Rand, size int) []*modelRank {
	all := make([]*modelRank, size)
	for rank := range all {
		r := &modelRank{rank: rank, all: all, crashed: make(chan struct{}), callsLeft: -1}
		if random.IntN(2) == 0 {
			r.callsLeft = random.IntN(4 * size)
		}
		for range size {
			r.inboxes = append(r.inboxes, make(chan []byte, 2))
			r.dropsFrom = append(r.dropsFrom, random.IntN(3))
		}
		all[rank] = r
	}
	all[random.IntN(size)].callsLeft = -1
	return all
}

func TestAllAgreeWhoeverCrashesWhenever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(3000) {
			random := rand.New(rand.NewPCG(seed, 0))
			all := newModel(random, 1+random.IntN(9))
			var lasting, absent []int
			for _, r := range all {
				if r.callsLeft < 0 {
					lasting = append(lasting, r.rank)
				} else if r.callsLeft == 0 {
					absent = append(absent, r.rank)
				}
			}
			// One survivor knows of a loss beforehand, if the first rank is to crash.
			known := map[int][]int{}
			if lasting[0] != 0 {
				known[lasting[len(lasting)-1]], absent = []int{0}, append(absent, 0)
			}

			results, errs := make([][]int, len(all)), make([]error, len(all))
			var running sync.WaitGroup
			for _, r := range all {
				running.Go(func() {
					results[r.rank], errs[r.rank] = Agree(t.Context(), r, known[r.rank])
					if errs[r.rank] != nil {
						close(r.crashed)
					}
				})
			}
			running.Wait()

			agreed := results[lasting[0]]
			for rank, result := range results {
				lasts, kept := slices.Contains(lasting, rank), slices.Contains(agreed, rank)
				if lasts && (errs[rank] != nil || !kept) || kept && slices.Contains(absent, rank) || errs[rank] == nil && !slices.Equal(result, agreed) {
					t.Fatalf("seed %d: ranks %v last and %v are absent, but the results are %v", seed, lasting, absent, results)
				}
			}
		}
	})
}
