package watch

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// The tests mostly wait. Each watcher takes two of a user's 128 inotify instances.
	must(flag.Set("test.parallel", "24"))
	goleak.VerifyTestMain(m)
}

// must fails a step that only sets the scene.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func needLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
}

func halves(n int) (string, string) { return fmt.Sprintf("a = %d\n", n), fmt.Sprintf("b = %d\n", n) }

func body(n int) string {
	first, rest := halves(n)
	return first + rest
}

func put(path, text string) {
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(text), 0o644))
}

func write(path string, n int) { put(path, body(n)) }

func replace(path string, n int) {
	write(beside(path, ".new"), n)
	must(os.Rename(beside(path, ".new"), path))
}

func beside(path string, name ...string) string {
	return filepath.Join(filepath.Dir(path), filepath.Join(name...))
}

func relink(to, path string) {
	must(os.Symlink(to, beside(path, ".link")))
	must(os.Rename(beside(path, ".link"), path))
}

// text shows a content in one comparable string.
func text(c Content) string {
	if c.Err != nil {
		return "error: " + c.Err.Error()
	}
	parts := []string{string(c.Data)}
	for _, file := range c.Files {
		parts = append(parts, fmt.Sprintf("%s=%s;", file.Name, file.Data))
	}
	return strings.Join(parts, "")
}

// running is a watcher whose deliveries block until the test takes them.
type running struct {
	testing.TB
	deliveries chan map[int]Content
	mu         sync.Mutex
	log        bytes.Buffer
	logged     chan struct{}
}

// system is what the machine offers to a watcher.
type system struct {
	source func() notifier
	probe  writerProbe
}

var (
	asOwner       = system{newNotifier, hasWriter}
	asNonOwner    = system{newNotifier, noLease}
	withoutEvents = system{func() notifier { return unavailable{errors.New("none here")} }, hasWriter}
)

func noLease(*os.File) (writing, known bool) { return false, false }

func start(t testing.TB, on system, targets ...Target) *running {
	r := &running{TB: t, deliveries: make(chan map[int]Content), logged: make(chan struct{}, 1)}
	w := newWith(on.source(), targets, zerolog.New(r))
	w.probe = on.probe
	if _, system := w.watches.notifier.(*systemEvents); system && watchesWholePath {
		w.idlePoll = time.Hour // or the poll would hide a missed event
	}
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		w.Run(ctx, func(contents map[int]Content) {
			select {
			case r.deliveries <- contents:
			case <-ctx.Done():
			}
		})
	})
	t.Cleanup(func() {
		cancel()
		done.Wait()
		w.Close()
	})
	return r
}

func (r *running) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.logged <- struct{}{}:
	default:
	}
	return r.log.Write(line)
}

func (r *running) count(message string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), message)
}

const giveUp = 20 * time.Second

func (r *running) awaitLog(message string) {
	r.Helper()
	for r.count(message) == 0 {
		select {
		case <-r.logged:
		case <-time.After(giveUp):
			r.Fatalf("%q was never logged", message)
		}
	}
}

func (r *running) next() map[int]Content {
	r.Helper()
	select {
	case contents := <-r.deliveries:
		return contents
	case <-time.After(giveUp):
		r.Fatal("nothing was delivered")
		return nil
	}
}

// until returns what was delivered for the first target before want, apart from repeats of old.
func (r *running) until(want, old string) (others []string) {
	r.Helper()
	for {
		switch got := text(r.next()[0]); got {
		case want:
			return others
		case old:
		default:
			others = append(others, got)
		}
	}
}

func (r *running) expect(want, old string) {
	r.Helper()
	if others := r.until(want, old); len(others) > 0 {
		r.Fatalf("got %q before %q", others, want)
	}
}

func (r *running) expectSilence(d time.Duration) {
	r.Helper()
	select {
	case contents := <-r.deliveries:
		r.Fatalf("got %q, want nothing", text(contents[0]))
	case <-time.After(d):
	}
}
