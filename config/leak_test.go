package config_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/mca/mca/config"
)

// concealsEverywhere checks all that a store shows, and its log.
func concealsEverywhere(t *testing.T, s running, more ...any) {
	t.Helper()
	conceals(t, append(more, s.Store, s.Snapshot().Settings(), s.Snapshot().Warnings(), s.Stats(), s.log.String())...)
}

func TestPasswordsInsideValuesAreHidden(t *testing.T) {
	address := config.New("address", "", "")
	for given, shown := range map[string]string{
		"postgres://app:@@@db.example/app":          "postgres://app:***@db.example/app",
		"redis://:@@@db.example":                    "redis://:***@db.example",
		"app:@@@tcp(db.example:3306)/app":           "app:***@tcp(db.example:3306)/app",
		"host=db password=@@ sslmode=require":       "host=db password=*** sslmode=require",
		"https://a.example/v1?api_key=@@&q=1":       "https://a.example/v1?api_key=***&q=1",
		"Server=db;User Id=app;Password=@@;A=1":     "Server=db;User Id=app;Password=***;A=1",
		"postgres://app:2024#@@@db/app":             "postgres://app:***@db/app",
		"Password=@@ two;Server=db":                 "Password=***;Server=db",
		"https://a.example/v1?key=@@":               "https://a.example/v1?key=***",
		"app:@@@db.example:5432":                    "app:***@db.example:5432",
		"group:platform@example.com":                "group:platform@example.com",
		"golang:1.22@latest":                        "golang:1.22@latest",
		"abfss://container-production-01@a.example": "abfss://container-production-01@a.example",
		"git@a.example:repo.git":                    "git@a.example:repo.git",
		"https://a.example:8443/a@b":                "https://a.example:8443/a@b",
	} {
		given = strings.Replace(given, "@@", secret, 1)
		s := open(t, config.Options{Params: params{address, count}, Sources: sources{}})
		must(t, s.Set(t.Context(), "address", given))
		equal(t, address.Get(s.Snapshot()), given)
		equal(t, lookup(t, s.Snapshot(), "address").Value, shown)
		concealsEverywhere(t, s, receive(t, s.events), s.Set(t.Context(), "count", given))
	}
}

func TestSecretPastedIntoAnotherSettingIsHidden(t *testing.T) {
	s := open(t, config.Options{Params: params{token, label, count}, Sources: sources{env("APP_token=" + secret)}})
	must(t, s.Set(t.Context(), "label", "Bearer "+secret))
	equal(t, lookup(t, s.Snapshot(), "label").Value, "Bearer ***")
	concealsEverywhere(t, s, receive(t, s.events), s.Set(t.Context(), "count", secret))
	// The copy outlasts the secret's own setting.
	must(t, s.Set(t.Context(), "token", "another one"))
	concealsEverywhere(t, s)
}

func TestProvidersErrorShowsNoSecret(t *testing.T) {
	far := &remote{tree: table{"token": secret}}
	s := open(t, config.Options{Params: params{token}, Sources: sources{config.Provider("far", far)}, Watch: true})
	far.become(nil, fmt.Errorf("connection refused while decoding %q and %s-next", secret, secret))
	s.log.await(t, "connection refused")
	concealsEverywhere(t, s, s.Reload(t.Context()))

	unopened := &remote{err: errors.New("Get https://app:" + secret + "@vault.example/v1: timeout")}
	r := load(t, params{label}, config.Provider("far", unopened))
	says(t, problems(r), "vault.example", "timeout")
	conceals(t, r)
}

type masked string

func (masked) String() string { return "[redacted]" }

func TestTypeThatMasksItselfIsASecret(t *testing.T) {
	type account struct {
		User     string
		Password masked
	}
	word, login := config.New("word", masked(""), ""), config.New("login", account{}, "")
	s := open(t, config.Options{Params: params{word, login}, Sources: sources{}})
	must(t, s.Set(t.Context(), "word", secret))
	must(t, s.Set(t.Context(), "login", `{"user": "ann", "password": "`+secret+`-2"}`))
	equal(t, word.Get(s.Snapshot()), secret)
	equal(t, login.Get(s.Snapshot()).Password, secret+"-2")
	says(t, lookup(t, s.Snapshot(), "login").Value, "ann", "***")
	concealsEverywhere(t, s, receive(t, s.events), receive(t, s.events), s.Set(t.Context(), "login", `{"pasword": "`+secret+`-3"}`))
}

type (
	shortPath  string
	visibility int
	apiKey     []byte
	logged     struct{ User, Pass string }
)

func (p shortPath) String() string    { return fmt.Sprintf("%.5s", string(p)) }
func (visibility) String() string     { return "hidden" }
func (k apiKey) String() string       { return string(k[max(len(k)-2, 0):]) }
func (l logged) LogValue() slog.Value { return slog.StringValue(l.User) }

func TestOnlyTypesThatMeanToHideAreSecrets(t *testing.T) {
	expect(t, loadText(t, config.New("x", shortPath(""), ""), "/srv/data/a"), "x", "/srv/data/a")
	expect(t, loadText(t, config.New("x", visibility(0), ""), "2"), "x", "2")
	expect(t, loadText(t, config.New("x", apiKey{}, ""), secret), "x", "***")
	expect(t, loadText(t, config.New("x", logged{}, ""), `{"user": "ann", "pass": "abc"}`), "x", `{"pass":"***","user":"ann"}`)
}

func TestAGuessedPasswordGarblesNoOtherSetting(t *testing.T) {
	r := load(t, params{config.New("image", map[string]string{}, ""), label}, env(`APP_image={"pull_secret": "registry"}`, "APP_label=registry.example"))
	expect(t, r, "label", "registry.example")
}
