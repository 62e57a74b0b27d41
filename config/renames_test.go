package config_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/mca/mca/config"
)

func megabytes(text string) (string, error) {
	if _, err := strconv.Atoi(text); err != nil {
		return "", errors.New("want a whole number of megabytes")
	}
	return text + "MiB", nil
}

func TestAnOldNameIsConverted(t *testing.T) {
	size := config.New("cache_size", config.MiB, "").Max(config.GiB).DeprecatedAs("cache_max_mb", megabytes)
	for text, outcome := range map[string]string{
		"[cache]\nmax_mb = 64":                `67108864|warning|a.toml:2|cache_max_mb = "64" is deprecated; write cache_size = "64MiB"`,
		"[cache]\nMAX-MB = '64'":              "67108864|warning",
		"cache_size = 64":                     "64",
		"cache_max_mb = 1\ncache_size = '1m'": "1048576|warning",
		"cache_max_mb = 64\ncache_size = 64":  "|error|contradicts",
		"cache_max_mb = 'much'":               "|error|cache_max_mb|whole number of megabytes",
		"cache_max_mb = 2048":                 "|error|cache_max_mb|at most",
	} {
		expect(t, load(t, params{size}, file(t, "a.toml", text)), "cache_size", outcome)
	}
	expect(t, load(t, params{size}, env("APP_CACHE_MAX_MB=2")), "cache_size", "2097152|warning")
}

func TestAConvertedSecretStaysHidden(t *testing.T) {
	token := config.New("token", "", "").Secret().DeprecatedAs("key", func(text string) (string, error) {
		if strings.HasSuffix(text, "!") {
			return "", errors.New("cannot convert " + text)
		}
		return "v2:" + text, nil
	})
	for _, given := range []string{"hunter2", "hunter2!"} {
		if text := problems(load(t, params{token}, env("APP_KEY="+given))); text == "" || strings.Contains(text, "hunter2") {
			t.Errorf("the problems are %q", text)
		}
	}
}

func TestAConvertedTableKeepsTheProgramsDefaults(t *testing.T) {
	type server struct {
		Host string
		Port int
	}
	db := config.New("db", server{"localhost", 1}, "").DeprecatedAs("database", func(host string) (string, error) {
		return `{"host":` + strconv.Quote(host) + "}", nil
	})
	r := config.Load(t.Context(), config.Options{
		Params: params{db}, Defaults: map[string]string{"db": `{"port":2}`}, Sources: sources{env("APP_DATABASE=far")},
	})
	must(t, r.Err())
	equal(t, db.Get(r.Snapshot), server{"far", 2})
}

func TestARetiredNameLoadsWithItsAdvice(t *testing.T) {
	declared := params{config.New("cache_size", 1, ""), config.Retired("cache_sync", "it is automatic"), config.Retired("tape", "use a disk")}
	for text, outcome := range map[string]string{
		"[cache]\nsync = 'hunter2'":    "1|warning|a.toml:2|cache_sync has no effect any more: it is automatic",
		"cache_sync = [1, 2]":          "1|warning|it is automatic",
		"[tape.drive]\nid = 'hunter2'": "1|warning|tape_drive_id has no effect any more: use a disk",
		"[cache]\nsinc = 1":            "|error|unknown setting cache_sinc",
	} {
		r := load(t, declared, file(t, "a.toml", text))
		expect(t, r, "cache_size", outcome)
		equal(t, strings.Contains(problems(r), "hunter2"), false)
		equal(t, len(r.Snapshot.Settings()), 1)
	}
	expect(t, load(t, declared, env("APP_CACHE_SYNC_FILE=missing")), "cache_size", "1|warning|it is automatic")
}

func TestAProgramsDefaultsRankAsDefaults(t *testing.T) {
	level := config.New("level", 6, "").Max(9).Synonym("effort")
	token := config.New("token", "", "").Secret().Required()
	bound := config.Bind("db", struct{ Port int }{1})
	opts := config.Options{
		Params:   append(bound.Params(), level, token),
		Defaults: map[string]string{"effort": "1", "token": "hunter2", "db.port": "2"},
		Sources:  sources{},
	}
	r := config.Load(t.Context(), opts)
	expect(t, r, "level", "1")
	equal(t, lookup(t, r.Snapshot, "level").Default, "1")
	equal(t, lookup(t, r.Snapshot, "level").Source.Kind, config.KindDefault)
	equal(t, lookup(t, r.Snapshot, "token").Default, "***")
	equal(t, token.Get(r.Snapshot), "hunter2")
	equal(t, bound.Get(r.Snapshot).Port, 2)

	opts.Sources = sources{env("APP_LEVEL=3")}
	expect(t, config.Load(t.Context(), opts), "level", "3")
	expect(t, load(t, params{level}, env()), "level", "6")
}

func TestAWrongDefaultIsAnError(t *testing.T) {
	declared := params{
		config.New("level", 6, "").Max(9).Synonym("effort"), config.Retired("sync", "it is automatic"),
		config.NewFilter("codec", "", []string{"gzip"}, nil),
	}
	for want, defaults := range map[string]map[string]string{
		"did you mean level?": {"levvel": "1"},
		"at most 9":           {"level": "10"},
		"are one parameter":   {"level": "1", "effort": "2"},
		"it is automatic":     {"sync": "true"},
		"did you mean gzip?":  {"codec": "^gzp"},
	} {
		_, err := config.Open(t.Context(), config.Options{Params: declared, Defaults: defaults, Sources: sources{}})
		if err == nil {
			t.Fatalf("%v is accepted", defaults)
		}
		says(t, err.Error(), "Options.Defaults", want)
	}
}

func TestAClashGivesBothDeclarations(t *testing.T) {
	first := config.New("db_port", 1, "")
	second := config.Bind("db", struct{ Port int }{})
	text := problems(load(t, append(second.Params(), first), env()))
	says(t, text, "db_port is declared twice")
	equal(t, strings.Count(text, "renames_test.go:"), 2)
}
