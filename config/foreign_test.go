package config_test

import (
	"errors"
	"flag"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/config"
)

type unwatchable struct{ *remote }

func (unwatchable) Watch(func(any, error)) error { return errors.New("no route") }

func TestAProviderThatCannotBeWatchedIsPolled(t *testing.T) { synctest.Test(t, testPolling) }

func testPolling(t *testing.T) {
	far := unwatchable{&remote{tree: table{"count": 1}}}
	opts := config.Options{Params: params{count}, Sources: sources{config.Provider("far", far)}, Watch: true}
	s := open(t, opts)
	says(t, s.log.String(), "warn far: cannot be watched (no route)")
	equal(t, count.Get(s.Snapshot()), 1)
	far.become(table{"count": 2}, nil)
	says(t, s.next(t), "applied")
	equal(t, count.Get(s.Snapshot()), 2)
	must(t, s.Close())
	equal(t, far.unwatched, 0)
}

func TestTreesOfOtherParsers(t *testing.T) {
	name := config.New("db_user_name", "nobody", "")
	for outcome, tree := range map[string]table{
		"ann":                               {"db": table{"user-name": "ann"}},
		"nobody":                            {"DB": nil},
		"nobody|warning|unknown setting bd": {"bd": nil},
		"nobody|warning|unknown setting db": {"db": 1},
		"|error|has no value":               {"db": table{"user_name": nil}},
		"|error|contradicts":                {"db": table{"user-name": "ann", "user_name": "bob"}},
		"|error|as a time|quotes":           {"db_user_name": time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)},
	} {
		expect(t, load(t, params{name}, config.Provider("far", &remote{tree: tree})), "db_user_name", outcome)
	}
	cache := config.NewFilter("cache", "", []string{"lru"}, nil)
	expect(t, load(t, params{cache}, config.Provider("far", &remote{tree: table{"cache": nil}})), "cache", "")
}

func TestAFlagSetsOneField(t *testing.T) {
	type pool struct{ MaxIdle int }
	db := config.New("db", struct {
		Host string
		Pool *pool
	}{}, "")
	const unchanged = `{"host":"","pool":null}`
	for name, outcome := range map[string]string{
		"db-host":          `{"host":"1","pool":null}`,
		"db.pool.max-idle": `{"host":"","pool":{"max_idle":1}}`,
		"db-hosts-file":    unchanged,
		"db-migrate":       unchanged,
	} {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.String(name, "", "")
		must(t, flags.Set(name, "1"))
		expect(t, load(t, params{db}, config.Flags(flags)), "db", outcome)
	}
}
