package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"unicode"

	"github.com/mca/mca/config"
)

const secret = "hunter2"

var token = config.New("token", secret+"-default", "").Secret()

func conceals(t *testing.T, values ...any) {
	t.Helper()
	for _, value := range values {
		asJSON, _ := json.Marshal(value)
		if text := fmt.Sprintf("%s %v %+[2]v %#[2]v %[2]s", asJSON, value); strings.Contains(text, secret) {
			t.Errorf("the secret shows in %.1000s", text)
		}
	}
}

func TestNoLoadShowsASecret(t *testing.T) {
	quoting := parser(func(data []byte) (table, error) { return nil, fmt.Errorf("line 1: than the limit of %s", data) })
	checked := config.New("checked", server{}, "").Secret().Check(func(s server) error { return fmt.Errorf("%q %v", s.URL, s) })
	opts := config.Options{
		Params: params{
			token, checked, config.New("pin", 0, "").Secret(), config.New("peer", netip.Addr{}, "").Secret(),
			config.New("sealed", []int{}, "").Secret().ReadOnly(), config.New("kind", "a", "").Choices("a").Secret(),
		},
		Checks: []config.Check{config.NewCheck(func(s *config.Snapshot) error { return errors.New(token.Get(s)) }, token).AsWarning()},
	}
	cases := []sources{
		{file(t, "a.yaml", "token: "+secret).Parser(quoting)},
		{config.Provider("far", &remote{tree: table{"token": secret}}).Parser(quoting)},
		{env("APP_pin="+secret, "APP_token="+secret), file(t, "a.conf", "pin = 1\ntoken = x").Override()},
	}
	for _, line := range []string{
		"token = '@'", "token = @", "token = \"@", "token @", "tokne = '@'", "token = ['@']", "token = '@'\ntoken = '@x'", "token = '@'\nTOKEN = '@x'",
		"pin = '@'", "peer = '@'", "sealed = '@'", "kind = '@'", "checked = {url = \"@\\t\"}", "checked = {weight = '@'}", "checked = {@ = 1}",
	} {
		line = strings.ReplaceAll(line, "@", secret)
		cases = append(cases, sources{file(t, "a.toml", line)}, sources{file(t, "a.conf", line)})
	}
	for _, opts.Sources = range cases {
		r := config.Load(t.Context(), opts)
		equal(t, len(r.Problems) > 0, true)
		conceals(t, r, r.Err(), r.Snapshot, *r.Snapshot, r.Snapshot.Settings(), token, token.Info())
	}
}

type textError string

func (e textError) Error() string { return string(e) }

func TestNoReloadShowsASecret(t *testing.T) {
	judge := config.NewCheck(func(next *config.Snapshot) error {
		switch value := token.Get(next); {
		case strings.HasPrefix(value, "veto"):
			return textError(value)
		case strings.HasPrefix(value, "panic"):
			panic(value)
		}
		return nil
	}, token)
	s := open(t, config.Options{Params: params{token}, Checks: []config.Check{judge}, Sources: sources{}})
	s.Subscribe(func(e config.Event) { panic(token.Get(e.Snapshot)) })
	for _, start := range []string{"fine", "veto", "panic"} {
		conceals(t, s.Set(t.Context(), "token", start+secret), receive(t, s.events), s.Store, s.Stats())
	}
	s.log.await(t, "subscriber")
	conceals(t, s.log.String())
	equal(t, token.Get(s.Snapshot()), "fine"+secret)
}

func TestRedactHidesEverySecretWhole(t *testing.T) {
	r := load(t, params{config.New("short", "abc", "").Secret(), config.New("long", "abcdef g", "").Secret(), config.New("pins", []int{4711, 12}, "").Secret()}, env())
	equal(t, r.Snapshot.Redact("abcdef g, abcdef%20g, abc, 4711"), "***, ***, ***, ***")
}

func TestControlCharactersReachNoLog(t *testing.T) {
	const nasty = "\x1b[2J\r\x7f\u009b\u202e"
	far := &remote{tree: table{nasty: 1}}
	s := open(t, config.Options{Params: params{label, count, upstream}, Sources: sources{config.Provider(nasty, far)}, Watch: true})
	s.Subscribe(func(config.Event) { panic(nasty) })
	text := s.Snapshot().Warnings()[0].Name
	for _, name := range []string{"label", "count", "upstream", nasty} {
		text += fmt.Sprint(s.Set(t.Context(), name, nasty), s.Snapshot())
	}
	far.become(nil, errors.New(nasty))
	s.log.await(t, "last values stay")
	s.log.await(t, "subscriber")
	if text += s.log.String(); strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		t.Errorf("%q", text)
	}
}
