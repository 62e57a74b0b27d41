package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/config"
)

func TestEventsNameThePartsThatChanged(t *testing.T) {
	for _, c := range [][3]string{
		{`{"acme":{"max_value":1024,"ro":true}}`, `{"acme":{"max_value":2048,"ro":true}}`, `t.acme.max_value 1024 -> 2048`},
		{`{"a":1}`, `{"b.c":{"n":"x\u009b"}}`, `t.a 1 -> (none), t."b.c" (none) -> {"n":"x\u009b"}`},
		{`[{"n":9007199254740992}]`, `[{"n":9007199254740993},null]`, `t[0].n 9007199254740992 -> 9007199254740993, t[1] (none) -> null`},
		{`{"a":[1]}`, `{"a":{"b":1}}`, `t.a [1] -> {"b":1}`},
		{`[1]`, `[ 1]`, `t "[1]" -> "[ 1]"`},
		{`***`, `***`, `t "***" -> "***"`},
	} {
		equal(t, config.Event{Changes: []config.Change{{Name: "t", Old: c[0], New: c[1]}}}.String(), "applied: "+c[2])
	}
	many := config.Change{Name: "t", Old: "[]", New: "[" + strings.Repeat("1,", 99) + "1]"}
	says(t, config.Event{Changes: []config.Change{many}}.String(), "t[19] (none) -> 1, and 80 more")
}

func TestAPanicInAProviderOrParserKeepsTheOldValues(t *testing.T) {
	size := config.New("size", 0, "")
	path := save(t, filepath.Join(t.TempDir(), "a.json"), `{"size": 1}`)
	touchy := parser(func(data []byte) (table, error) {
		if string(data) == "hunter2" {
			panic("cannot bear " + string(data))
		}
		return jsonParser(data)
	})
	far := &remote{}
	r := open(t, config.Options{
		Params: params{size, config.New("key", "", "").Secret()}, Watch: true,
		Sources: sources{config.Provider("far", far).Optional(), config.File(path).Parser(touchy)},
	})
	rejected := func(words ...string) {
		t.Helper()
		says(t, receive(t, r.events).String(), append(words, "rejected", "panic while reading it")...)
	}
	save(t, path, "hunter2")
	rejected("a.json", "withheld")
	save(t, path, `{"size": 2}`)
	equal(t, receive(t, r.events).String(), `applied: size "1" -> "2"`)

	far.mu.Lock()
	far.reading = func() { _ = far.tree["size"].(int) }
	far.mu.Unlock()
	far.become(nil, nil)
	r.log.await(t, "far: cannot be read (panic: interface conversion")
	far.become(table{"size": 3}, nil)
	says(t, receive(t, r.events).String(), "outranked")
	equal(t, size.Get(r.Snapshot()), 2)
	equal(t, strings.Contains(r.log.String(), "hunter2"), false)
}

func TestARequiredParameterSaysHowToSetIt(t *testing.T) {
	key, folder := params{config.New("key", "", "").Required()}, t.TempDir()
	says(t, problems(load(t, key, config.Env("OMPI_MCA_", nil))), "not set; set the variable OMPI_MCA_key; want")
	says(t, problems(load(t, key, env(), config.Dir(folder))), "set the variable APP_KEY, or the file "+filepath.Join(folder, "key"))
	says(t, problems(load(t, key, config.Values(nil))), "not set; want")
}
