package framework_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

// A part is the module of every framework in these tests.
type part struct {
	name   string
	host   *framework.Host
	closed atomic.Bool
	writes atomic.Int64
}

type opener = func(context.Context, *framework.Host) (*part, error)

// A rig is a runtime over one file, with a record of its log and of what opens and closes.
type rig struct {
	*testing.T
	rt   *framework.Runtime
	opts framework.Options
	env  []string
	path string

	mu    sync.Mutex
	steps []string
	log   bytes.Buffer
}

func newRig(t *testing.T) *rig {
	return &rig{T: t, path: filepath.Join(t.TempDir(), "params.toml")}
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

// logged returns the log since the last call.
func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.log.Reset()
	return r.log.String()
}

func (r *rig) note(step string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = append(r.steps, step)
}

// did checks the steps since the last call: +name for opening, and -name for closing.
func (r *rig) did(want string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	equal(r, strings.Join(r.steps, " "), want)
	r.steps = nil
}

// opens returns an open function that runs setups, and fails with the first that does.
func (r *rig) opens(name string, setups ...func(*part) error) opener {
	return func(_ context.Context, h *framework.Host) (*part, error) {
		p := &part{name: name, host: h}
		for _, setup := range setups {
			if err := setup(p); err != nil {
				return nil, err
			}
		}
		r.note("+" + name)
		h.OnClose(func(context.Context) error {
			if p.closed.Swap(true) {
				r.Errorf("%s closed twice", name)
			}
			r.note("-" + name)
			return nil
		})
		return p, nil
	}
}

func declines(*part) error { return fmt.Errorf("no device: %w", framework.ErrUnavailable) }

func breaksAt(param *config.Param[int], value int) func(*part) error {
	return func(p *part) error {
		if param.Get(p.host.Snapshot()) == value {
			return errBroken
		}
		return nil
	}
}

func one(name string) *framework.One[*part] { return framework.NewOne[*part](name, "a test") }

func many(name string) *framework.Many[*part] { return framework.NewMany[*part](name, "a test") }

func number(name string) *config.Param[int] { return config.New(name, 0, "a test") }

func (r *rig) options(file string) framework.Options {
	r.ok(os.WriteFile(r.path, []byte(file), 0o600))
	opts := r.opts
	opts.Sources = []config.Source{config.File(r.path), config.Env("OMPI_MCA_", r.env)}
	opts.Logger = new(zerolog.New(r))
	return opts
}

func (r *rig) open(file string, components ...*framework.Component) (err error) {
	if r.rt, err = framework.Open(r.Context(), r.options(file), components...); err == nil {
		rt := r.rt
		r.Cleanup(func() { _ = rt.Close(context.Background()) }) // tests of closing check it themselves
	}
	return err
}

// edit saves the file with a final comment, since a file with no bytes keeps its last values.
func (r *rig) edit(file string) error {
	r.ok(os.WriteFile(r.path, []byte(file+"\n#"), 0o600))
	return r.rt.Reload(r.Context())
}

func (r *rig) close() error { return r.rt.Close(r.Context()) }

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, words ...string) {
	r.Helper()
	if err == nil {
		r.Fatalf("no error, want %q", words)
	}
	r.says(err.Error(), words...)
}

func (r *rig) says(text string, words ...string) {
	r.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			r.Errorf("%q lacks %q", text, word)
		}
	}
}

func equal[T comparable](r *rig, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("got %v, want %v", got, want)
	}
}

func (r *rig) current(f *framework.One[*part]) (found *part) {
	r.Helper()
	r.ok(f.Use(r.rt, func(p *part) error { found = p; return nil }))
	return found
}

func (r *rig) active(f *framework.Many[*part]) (found string) {
	r.Helper()
	r.ok(f.Use(r.rt, func(parts []*part) error { found = names(parts); return nil }))
	return found
}

func names(parts []*part) string {
	var all []string
	for _, p := range parts {
		all = append(all, p.name)
	}
	return strings.Join(all, ",")
}

func (r *rig) status(component string, state framework.State, words ...string) {
	r.Helper()
	all := r.rt.Components()
	status := all[slices.IndexFunc(all, func(s framework.Status) bool { return s.Component == component })]
	equal(r, status.State, state)
	r.says(status.Reason, words...)
}

// pending returns the value that a restart would bring, or "".
func (r *rig) pending(name string) string {
	setting, err := r.rt.Snapshot().Lookup(name)
	if r.ok(err); setting.Pending == nil {
		return ""
	}
	return setting.Pending.Value
}

// hold stays inside Use until letGo is called, and runs last before it leaves.
func (r *rig) hold(f *framework.One[*part], last ...func()) (letGo func()) {
	inside, leave, left := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		left <- f.Use(r.rt, func(*part) error {
			close(inside)
			<-leave
			for _, step := range last {
				step()
			}
			return nil
		})
	}()
	<-inside
	return func() { close(leave); r.ok(<-left) }
}

// hammer repeats call on several goroutines, each of which has begun when it returns.
func hammer(t testing.TB, call func() error) (stop func()) {
	var stopped atomic.Bool
	var begun, callers sync.WaitGroup
	for range 4 {
		begun.Add(1)
		callers.Go(func() {
			err := call()
			for begun.Done(); err == nil && !stopped.Load(); runtime.Gosched() {
				err = call()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	begun.Wait()
	return sync.OnceFunc(func() { stopped.Store(true); callers.Wait() })
}

// work stands for a call on a module, during which others get to run.
func work(parts ...*part) error {
	runtime.Gosched()
	for _, p := range parts {
		if p.closed.Load() {
			return fmt.Errorf("a call met %s closed", p.name)
		}
	}
	return nil
}

func idle(*part) error { return nil }

// simulated runs test on a clock that moves only while every goroutine waits.
func simulated(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}
