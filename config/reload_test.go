package config_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mca/mca/config"
)

// editable opens a store over one file, under any sources of opts, and returns how to edit and reload it.
func editable(t *testing.T, opts config.Options, text string) (running, func(string) error) {
	path := save(t, filepath.Join(t.TempDir(), "a.toml"), text)
	opts.Sources = append(sources{config.File(path)}, opts.Sources...)
	s := open(t, opts)
	return s, func(text string) error {
		save(t, path, text)
		return s.Reload(t.Context())
	}
}

func (r running) next(t *testing.T) string {
	t.Helper()
	return receive(t, r.events).String()
}

func TestReloadIsAllOrNothing(t *testing.T) {
	s, edit := editable(t, config.Options{Params: params{count, port, label}, Sources: sources{env("APP_label=a")}}, "count = 1")
	first := s.Snapshot()
	equal(t, s.log.String(), "")
	says(t, fmt.Sprint(edit("count = 2\nport = 0")), "a.toml:2")
	says(t, s.next(t), "rejected")
	equal(t, s.Snapshot(), first)
	equal(t, strings.Count(s.log.String(), "\n"), 1)

	must(t, edit("# only a comment is new\ncount = 1"))
	must(t, edit("port = 2"))
	equal(t, s.next(t), `applied: count "1" -> "7", port "80" -> "2"`)
	equal(t, count.Get(first), 1)
	equal(t, s.Snapshot().Differs(first, count), true)
	must(t, edit("port = 2\nlabel = 'b'"))
	equal(t, s.next(t), `outranked: label = "b" (APP_label keeps it at "a")`)
	equal(t, s.Stats().Rejected, 1)
	equal(t, s.Stats().Generation, 2) // only one of the edits changed a value in effect
	must(t, s.Stats().Err)
}

func TestSetAndUnset(t *testing.T) {
	s, edit := editable(t, config.Options{Params: params{depth}}, "ring_depth = 2")
	must(t, s.Set(t.Context(), "queue.ring.depth", "3"))
	must(t, s.Set(t.Context(), "ring_depth", "4"))
	says(t, fmt.Sprint(s.Set(t.Context(), "ring_depth", "x")), "whole number")
	equal(t, errors.Is(s.Set(t.Context(), "ring_detph", "5"), config.ErrUnknown), true)
	must(t, edit("ring_depth = 6"))
	equal(t, depth.Get(s.Snapshot()), 4)

	says(t, fmt.Sprint(edit("=")), "a.toml:1")
	broken := s.Stats()
	must(t, s.Unset(t.Context(), "old_depth"))
	equal(t, depth.Get(s.Snapshot()), 6)
	equal(t, s.Stats().Err, broken.Err)
	equal(t, s.Stats().LastSuccess, broken.LastSuccess)
}

func TestFixedValuesWaitForARestart(t *testing.T) {
	fixed := config.New("count", 7, "").Fixed()
	s, edit := editable(t, config.Options{Params: params{fixed, port}, Checks: []config.Check{ordered(fixed, port)}}, "")
	must(t, edit("count = 8\nport = 9"))
	equal(t, s.next(t), `applied: port "80" -> "9"; pending restart: count "7" -> "8"`)
	setting := lookup(t, s.Snapshot(), "count")
	equal(t, setting.Value+setting.Pending.Value, "78")
	must(t, edit("port = 9"))
	equal(t, s.next(t), `pending restart: count is back at its running value, "7"`)
	says(t, fmt.Sprint(edit("count = 1\nport = 2")), "needs a restart")
}

func TestPanicInACheckRejectsTheChange(t *testing.T) {
	panics := config.NewCheck(func(s *config.Snapshot) error {
		if count.Get(s) == 2 {
			panic("boom")
		}
		return nil
	}, count)
	s := open(t, config.Options{Params: params{count}, Checks: []config.Check{panics}, Sources: sources{}})
	says(t, fmt.Sprint(s.Set(t.Context(), "count", "2")), "boom")
	equal(t, count.Get(s.Snapshot()), 7)
	equal(t, s.Stats().Rejected, 1)
}

func TestEventHasTheNewWarnings(t *testing.T) {
	s, edit := editable(t, config.Options{Params: params{count}}, "first = 1")
	must(t, edit("second = 1\nfirst = 1\ncount = 2"))
	warnings := receive(t, s.events).Warnings
	equal(t, len(warnings), 1)
	equal(t, warnings[0].Name, "second")
}

func TestAChangeIsNoticedHoweverTheTypePrints(t *testing.T) {
	words := config.New("words", []word{}, "")
	s, edit := editable(t, config.Options{Params: params{mute, words}}, "mute = 'a'\nwords = ['a']")
	must(t, edit("mute = 'a'\nwords = ['b']"))
	says(t, s.next(t), "applied: words")
	equal(t, *words.Get(s.Snapshot())[0].text, "b")
}

func TestSubscribers(t *testing.T) {
	s := open(t, config.Options{Params: params{count}, Sources: sources{}})
	const last = 600
	release, slow, inside := make(chan struct{}), make(chan config.Change, last), make(chan error, last)
	s.Subscribe(func(e config.Event) { <-release; slow <- e.Changes[0] })
	s.Subscribe(func(config.Event) { t.Error("called after cancelling") })()
	s.Subscribe(func(config.Event) { panic("boom") })
	var cancel func()
	cancel = s.Subscribe(func(config.Event) { cancel(); inside <- s.Reload(t.Context()) })
	for n := 8; n <= last; n++ {
		must(t, s.Set(t.Context(), "count", strconv.Itoa(n)))
	}
	close(release)
	for seen := "7"; seen != strconv.Itoa(last); {
		change := receive(t, slow)
		equal(t, change.Old, seen)
		seen = change.New
	}
	must(t, receive(t, inside))
	s.log.await(t, "panicked boom")
	must(t, s.Close())
	equal(t, len(inside), 0)
}

func TestAWatchedFileThatGoesAway(t *testing.T) {
	for name, spoil := range map[string]func(string) error{"missing": os.Remove, "unreadable": func(path string) error {
		link := path + ".link"
		if err := os.Symlink(path, link); err != nil {
			t.Skip(err)
		}
		return os.Rename(link, path) // a loop, which not even root can read
	}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := save(t, filepath.Join(t.TempDir(), "a.toml"), "count = 1")
			s := open(t, config.Options{Params: params{count}, Sources: sources{config.File(path).Optional()}, Watch: true, Strict: true})
			must(t, spoil(path))
			s.log.await(t, "last values stay")
			equal(t, count.Get(s.Snapshot()), 1)
			save(t, path, "count = 2")
			equal(t, s.next(t), `applied: count "1" -> "2"`)
			must(t, os.Remove(path))
			must(t, s.Reload(t.Context()))
			equal(t, count.Get(s.Snapshot()), 2)
		})
	}
}

func TestAWatchedFolderThatComesLater(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "mounted")
	s := open(t, config.Options{Params: params{count}, Sources: sources{config.Dir(folder).Optional()}, Watch: true})
	save(t, filepath.Join(folder, "count"), "3\n")
	equal(t, s.next(t), `applied: count "7" -> "3"`)
}

func TestAProviderThatFailsAndComesBack(t *testing.T) {
	far := &remote{tree: table{"count": 1}}
	s := open(t, config.Options{Params: params{count}, Sources: sources{config.Provider("far", far)}, Watch: true})
	far.become(nil, errors.New("no route"))
	s.log.await(t, "last values stay")
	equal(t, count.Get(s.Snapshot()), 1)
	far.become(table{"count": "x"}, nil)
	says(t, s.next(t), "rejected", "far")
	far.become(table{"count": 2}, nil)
	equal(t, s.next(t), `applied: count "1" -> "2"`)
	must(t, s.Close())
	must(t, s.Close())
	equal(t, far.unwatched, 1)
}

func TestACancelledReloadLeavesNoTrace(t *testing.T) {
	far := &remote{}
	s := open(t, config.Options{
		Params: params{count, port}, Sources: sources{config.Provider("far", far), file(t, "a.toml", "port = 1")}, Watch: true,
	})
	ctx, cancel := context.WithCancel(t.Context())
	far.mu.Lock()
	far.reading = cancel
	far.mu.Unlock()
	equal(t, s.Reload(ctx), context.Canceled)
	for range 20 {
		equal(t, s.Set(ctx, "count", "1"), context.Canceled)
	}
	far.become(table{"count": 2}, nil)
	equal(t, s.next(t), `applied: count "7" -> "2"`)
}

func TestReadersSeeWholeLoadsWhileCloseRacesWithReloads(t *testing.T) {
	for range 10 {
		far := &remote{tree: table{"count": 1, "port": 1}}
		s := open(t, config.Options{Params: params{count, port}, Sources: sources{config.Provider("far", far)}, Watch: true})
		var all sync.WaitGroup
		for range 3 {
			all.Go(func() {
				for n := 1; n < 300; n++ {
					far.become(table{"count": n, "port": n}, nil)
					if err := s.Reload(t.Context()); err != nil && !errors.Is(err, config.ErrClosed) {
						t.Error(err)
					}
					snapshot := s.Snapshot()
					equal(t, count.Get(snapshot), port.Get(snapshot))
				}
			})
		}
		for range 20 {
			receive(t, s.events)
		}
		all.Go(func() { equal(t, s.Close(), nil) })
		must(t, s.Close())
		all.Wait()
		equal(t, s.Set(t.Context(), "count", "1"), config.ErrClosed)
	}
}
