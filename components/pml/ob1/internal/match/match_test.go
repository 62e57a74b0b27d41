package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mca/mca/components/pml"
)

type receive struct{ Receive[receive] }

type message struct{ Message[message] }

func matches(r, m Key) bool {
	return r.Context == m.Context && (r.Rank == m.Rank || r.Rank == pml.AnySource) && (r.Tag == m.Tag || r.Tag == pml.AnyTag && m.Tag >= 0)
}

// first is the model: a search of a plain list.
func first[T any](all []*T, wanted func(*T) bool) (found *T, rest []*T) {
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		found = all[i]
		all = slices.Delete(all, i, i+1)
	}
	return found, all
}

func TestQueuesAgainstAModel(t *testing.T) {
	// Few contexts keep the queues short enough to be scanned, and many make them long enough to be indexed.
	for _, contexts := range []uint64{1, 2, 20} {
		for seed := range uint64(20) {
			checkAgainstAModel(t, rand.New(rand.NewPCG(seed, 2)), contexts)
		}
	}
}

func checkAgainstAModel(t *testing.T, random *rand.Rand, contexts uint64) {
	var (
		posted     Posted[receive]
		unexpected Unexpected[message]
		receives   []*receive
		messages   []*message
	)
	for range 2000 {
		k := Key{2 * random.Uint64N(contexts), random.Int32N(2), []int32{0, 1, -5}[random.IntN(3)]}
		switch action := random.IntN(9); {
		case action < 4:
			var want *receive
			want, receives = first(receives, func(r *receive) bool { return matches(r.Key, k) })
			if got := posted.Take(k); got != want || got != nil && posted.Remove(&got.Receive) {
				t.Fatalf("message %+v got %+v, want %+v, and out of the queue", k, got, want)
			}
			if m := (&message{Message[message]{Key: k}}); want == nil {
				unexpected.Add(&m.Message, m)
				messages = append(messages, m)
			}
		case action == 8 && len(receives) > 0:
			i := random.IntN(len(receives))
			if !posted.Remove(&receives[i].Receive) {
				t.Fatal("a posted receive could not be removed")
			}
			receives = slices.Delete(receives, i, i+1)
		default:
			k.Rank, k.Tag = []int32{k.Rank, k.Rank, pml.AnySource}[random.IntN(3)], []int32{k.Tag, k.Tag, pml.AnyTag}[random.IntN(3)]
			var want *message
			want, messages = first(messages, func(m *message) bool { return matches(k, m.Key) })
			if got := unexpected.Find(k); got != want {
				t.Fatalf("receive %+v got %+v, want %+v", k, got, want)
			}
			if r := (&receive{Receive[receive]{Key: k}}); want == nil {
				posted.Add(&r.Receive, r)
				receives = append(receives, r)
			} else {
				unexpected.Remove(&want.Message)
			}
		}
	}
	if !slices.Equal(unexpected.All(), messages) || len(posted.All()) != len(receives) {
		t.Error("the queues hold other items than the model")
	}
}
