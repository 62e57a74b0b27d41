package bkmrk

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

func TestDrainedListAgreesWithASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	drained, model := drainedList{}, []crcp.Message(nil)
	for i := range 5000 {
		from := pml.Envelope{Context: random.Uint64N(2), Rank: random.IntN(3) - 1, Tag: random.IntN(4) - 2}
		if from.Rank != pml.AnySource && from.Tag != pml.AnyTag && random.IntN(2) == 0 {
			model = append(model, crcp.Message{Envelope: from, Data: []byte(strconv.Itoa(i))})
			drained.add(model[len(model)-1])
			continue
		}
		want := slices.IndexFunc(model, func(m crcp.Message) bool {
			return m.Context == from.Context && (from.Rank == pml.AnySource || from.Rank == m.Rank) &&
				(from.Tag == m.Tag || from.Tag == pml.AnyTag && m.Tag >= 0)
		})
		got := drained.find(from)
		if (got != nil) != (want >= 0) || got != nil && !reflect.DeepEqual(got.Message, model[want]) {
			t.Fatalf("%+v found %+v, want number %d of %+v", from, got, want, model)
		}
		if got != nil {
			drained.remove(got)
			model = slices.Delete(model, want, want+1)
		}
		if !reflect.DeepEqual(drained.all(), append([]crcp.Message(nil), model...)) || len(model) == 0 && len(drained) > 0 {
			t.Fatalf("it holds %+v in %d queues, want %+v", drained.all(), len(drained), model)
		}
	}
}
