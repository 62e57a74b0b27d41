package framework

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/live"
)

func (p plan) String() string {
	var words []string
	for _, s := range p {
		for _, t := range s.turns {
			word := fmt.Sprint(t.action, " ", t.component)
			if t.unlessNeedsChange {
				word += " unless its needs change"
			}
			words = append(words, word)
		}
		for _, m := range s.dropped {
			words = append(words, fmt.Sprint("close ", m.component))
		}
	}
	return strings.Join(words, ", ")
}

func TestPlan(t *testing.T) {
	opens := func(context.Context, *Host) (int, error) { return 0, nil }
	declines := func(context.Context, *Host) (int, error) { return 0, ErrUnavailable }
	store, sink := NewOne[int]("store", ""), NewMany[int]("sink", "")
	components := []*Component{
		store.Component("cloud", 3, declines).Params(config.New("bucket", "", "")),
		store.Component("disk", 2, opens).Params(config.New("folder", "", ""), config.New("sync", false, "").Live()),
		store.Component("memory", 1, opens),
		sink.Component("index", 2, opens).Needs(store),
		sink.Component("log", 1, opens),
	}
	rt, err := Open(t.Context(), Options{Sources: []config.Source{}, Logger: new(zerolog.Nop())}, components...)
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close(t.Context())
	const (
		sinksStay   = "keep sink/index, keep sink/log"
		sinksFollow = "keep sink/index unless its needs change, keep sink/log"
	)
	for _, c := range []struct{ name, value, want string }{
		{"sync", "true", "skip store/cloud, keep store/disk, " + sinksStay},
		{"folder", "a", "skip store/cloud, reopen store/disk, open store/memory, " + sinksFollow},
		{"bucket", "a", "open store/cloud, keep store/disk, " + sinksFollow},
		{"store", "memory", "open store/memory, close store/disk, " + sinksFollow},
		{"store_memory_priority", "9", "open store/memory, skip store/cloud, keep store/disk, " + sinksFollow},
		{"sink", "^index", "skip store/cloud, keep store/disk, keep sink/log, close sink/index"},
	} {
		next := rt.settings.Propose(t.Context(), live.Assign(map[string]*string{c.name: &c.value})).Snapshot
		running := rt.state.Load()
		if got := rt.registry.makePlan(running, goal{snapshot: (*config.Snapshot)(next), requested: running.requested}).String(); got != c.want {
			t.Errorf("%s = %s:\n got %s\nwant %s", c.name, c.value, got, c.want)
		}
	}
}
