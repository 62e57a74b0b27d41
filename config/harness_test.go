package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	params  = []config.Descriptor
	sources = []config.Source
	table   = map[string]any
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.1000q", part, text)
		}
	}
}

// save replaces a file by renaming, and returns its path.
func save(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	draft := filepath.Join(filepath.Dir(path), ".draft")
	must(t, os.WriteFile(draft, []byte(text), 0o600))
	must(t, os.Rename(draft, path))
	return path
}

func file(t testing.TB, name, text string) config.Source {
	t.Helper()
	return config.File(save(t, filepath.Join(t.TempDir(), name), text))
}

func env(variables ...string) config.Source { return config.Env("APP_", variables) }

func load(t testing.TB, declared params, from ...config.Source) config.Report {
	return config.Load(t.Context(), config.Options{Params: declared, Sources: from})
}

func loadText(t testing.TB, p config.Descriptor, text string) config.Report {
	return load(t, params{p}, env("APP_"+p.Name()+"="+text))
}

func problems(r config.Report) string {
	var lines []string
	for _, problem := range r.Problems {
		lines = append(lines, problem.String())
	}
	return strings.Join(lines, "\n")
}

func lookup(t testing.TB, s *config.Snapshot, name string) config.Setting {
	t.Helper()
	setting, err := s.Lookup(name)
	must(t, err)
	return setting
}

// expect checks an outcome that is written "VALUE", "VALUE|warning|words..." or "|error|words...".
func expect(t testing.TB, r config.Report, name, outcome string) {
	t.Helper()
	want := strings.Split(outcome, "|")
	fails := len(want) > 1 && want[1] == "error"
	if (r.Err() != nil) != fails || len(want) == 1 && len(r.Problems) > 0 {
		t.Errorf("want %s, got the problems %.1000q", outcome, problems(r))
	}
	says(t, problems(r), want[1:]...)
	if !fails {
		equal(t, lookup(t, r.Snapshot, name).Value, want[0])
	}
}

// journal is a log that a test can read, and wait on.
type journal struct {
	mu    sync.Mutex
	text  string
	wrote chan struct{}
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var fields map[string]string
	if json.Unmarshal(line, &fields) == nil {
		j.text += fields["level"] + " " + fields["message"] + " " + fields["error"] + fields["panic"] + "\n"
	} else {
		j.text += string(line)
	}
	select {
	case j.wrote <- struct{}{}:
	default:
	}
	return len(line), nil
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text
}

func (j *journal) await(t testing.TB, part string) {
	t.Helper()
	for !strings.Contains(j.String(), part) {
		receive(t, j.wrote)
	}
}

func newJournal() (*journal, *zerolog.Logger) {
	log := &journal{wrote: make(chan struct{}, 1)}
	return log, new(zerolog.New(log))
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(20 * time.Second):
		t.Fatal("nothing happened")
	}
	return value
}

// running is an open store with its log and its events.
type running struct {
	*config.Store
	log    *journal
	events chan config.Event
}

func open(t testing.TB, opts config.Options) running {
	t.Helper()
	r := running{events: make(chan config.Event, 2000)}
	r.log, opts.Logger = newJournal()
	var err error
	r.Store, err = config.Open(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	r.Subscribe(func(e config.Event) { r.events <- e })
	return r
}

// remote is a koanf provider that can watch and fail.
type remote struct {
	mu        sync.Mutex
	tree      table
	err       error
	changed   func(any, error)
	unwatched int
	reading   func()
}

func (r *remote) Read() (table, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading != nil {
		r.reading()
	}
	return r.tree, r.err
}

func (r *remote) ReadBytes() ([]byte, error)           { return json.Marshal(r.tree) }
func (r *remote) Watch(changed func(any, error)) error { r.changed = changed; return nil }
func (r *remote) Unwatch() error                       { r.unwatched++; return nil }

func (r *remote) become(tree table, err error) {
	r.mu.Lock()
	r.tree, r.err = tree, err
	r.mu.Unlock()
	if r.changed != nil {
		r.changed(nil, err)
	}
}

// parser is a koanf parser made of a function.
type parser func([]byte) (table, error)

func (p parser) Unmarshal(data []byte) (table, error) { return p(data) }
func (parser) Marshal(tree table) ([]byte, error)     { return json.Marshal(tree) }

var jsonParser = parser(func(data []byte) (tree table, err error) {
	err = json.Unmarshal(data, &tree)
	return tree, err
})
