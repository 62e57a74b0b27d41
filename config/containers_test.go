package config_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/config"
)

func TestNameFile(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "value"), "a\n\n")
	expect(t, load(t, params{label}, env("APP_LABEL_FILE="+path)), "label", "a\n")
	expect(t, load(t, params{label}, env("APP_LABEL_FILE="+path, "APP_LABEL=b")), "", "|error|APP_LABEL|keep one")
	expect(t, load(t, params{label}, env("APP_LABEL_FILE="+path+"x")), "", "|error|valuex|cannot be read")
	expect(t, load(t, params{label, config.New("label_file", "", "")}, env("APP_LABEL_FILE="+path)), "label_file", path)
	expect(t, load(t, params{upstream}, env("APP_UPSTREAM_URL_FILE="+path)), "upstream", `{"extra":null,"labels":[],"max_wait":"0s","url":"a\n","weight":null}`)
	conceals(t, load(t, params{token}, env("APP_TOKEN_FILE="+secret)))

	s := open(t, config.Options{Params: params{token}, Sources: sources{env("APP_TOKEN_FILE=" + path)}, Watch: true})
	save(t, path, secret+"\n")
	concealsEverywhere(t, s, receive(t, s.events))
	equal(t, token.Get(s.Snapshot()), secret)
}

func TestContentFollowsItsFile(t *testing.T) {
	folder := t.TempDir()
	first, second := save(t, filepath.Join(folder, "first"), "1\n"), filepath.Join(folder, "second")
	key := config.New("key", config.Content{Path: first}, "")
	path := save(t, filepath.Join(folder, "a.toml"), "#")
	s := open(t, config.Options{Params: params{key, count}, Sources: sources{config.File(path)}, Watch: true})
	holds := func(want string) {
		t.Helper()
		equal(t, string(key.Get(s.Snapshot()).Bytes), want)
	}
	holds("1\n")
	save(t, first, secret)
	says(t, s.next(t), "has new content")
	holds(secret)
	concealsEverywhere(t, s, key.Get(s.Snapshot()))

	// The setting may come before its file.
	save(t, path, "key = '"+second+"'")
	says(t, s.next(t), "rejected", "a.toml:1", "cannot be read")
	must(t, s.Set(t.Context(), "count", "1"))
	says(t, s.next(t), "applied: count")
	save(t, second, "2")
	says(t, s.next(t), "applied: key")
	for text, want := range map[string]string{"": "has become empty", strings.Repeat("x", 8<<20+1): "8 MiB"} {
		save(t, second, text)
		says(t, fmt.Sprint(s.Reload(t.Context())), want)
	}
	must(t, os.Remove(second))
	says(t, fmt.Sprint(s.Reload(t.Context())), "cannot be read")
	holds("2")
}

func TestContentInsideAStructuredValue(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "ca"), "1")
	hosts := config.New("hosts", map[string]struct{ CA config.Content }{}, "")
	s, edit := editable(t, config.Options{Params: params{hosts}}, "hosts.a.ca = '"+path+"'")
	must(t, edit("hosts.a.ca = '"+path+"' # the same"))
	equal(t, s.Stats().Applied, 0)
	save(t, path, "2")
	must(t, s.Reload(t.Context()))
	equal(t, fmt.Sprint(string(hosts.Get(s.Snapshot())["a"].CA.Bytes), s.Stats().Applied), "21")
}

func TestServiceLinksArePassedOver(t *testing.T) {
	links := []string{"APP_PORT=tcp://10.0.0.1:80", "APP_SERVICE_HOST=10.0.0.1", "APP_SERVICE_PORT=80", "APP_PORT_80_TCP_PORT=80",
		"APP_DB_PORT=tcp://[fd00::1]:5432", "APP_DB_SERVICE_HOST=fd00::1"}
	r := config.Load(t.Context(), config.Options{Params: params{port}, Sources: sources{env(links...)}, Strict: true})
	expect(t, r, "port", "80|warning|service link|enableServiceLinks")
	equal(t, len(r.Problems), 1)
	expect(t, load(t, params{config.New("port", "", "")}, env(links[0])), "port", "tcp://10.0.0.1:80")
}

func TestProviderIsPolledAfterItsWatchFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far := &remote{tree: table{"/db/count": 1}}
		dbCount := config.New("db_count", 0, "")
		s := open(t, config.Options{Params: params{dbCount}, Sources: sources{config.Provider("far", far)}, Watch: true})
		signal := far.changed
		far.changed = nil
		far.become(table{"db/count": 2}, nil) // before the provider's watch has begun
		equal(t, s.next(t), `applied: db_count "1" -> "2"`)
		signal(nil, errors.New("the file was removed"))
		time.Sleep(time.Minute)
		far.become(table{"db/count": 3}, nil)
		equal(t, s.next(t), `applied: db_count "2" -> "3"`)
	})
}

type flagProvider struct{ *remote }

func (flagProvider) Watch(func(any, error)) error {
	return errors.New("posflag provider does not support this method")
}

func TestProvidersThatCannotWatchOrThatPanic(t *testing.T) {
	missing := &remote{reading: func() { panic("no such key") }}
	s := open(t, config.Options{Params: params{count}, Watch: true, Sources: sources{
		config.Provider("flags", flagProvider{&remote{tree: table{"count": 1}}}), config.Provider("consul", missing).Optional(),
	}})
	equal(t, count.Get(s.Snapshot()), 1)
	equal(t, strings.Count(s.log.String(), "\n"), 1)
	says(t, s.log.String(), "consul", "no such key")
}
