package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func saved(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "params.toml")
	write(path, 1)
	return path
}

func TestEmptyingAndRemovalAreDelivered(t *testing.T) {
	t.Parallel()
	path := saved(t)
	r := start(t, asOwner, Target{Path: path})
	put(path, "")
	r.expect("", body(1))
	must(os.Remove(path))
	if got := r.next()[0]; !errors.Is(got.Err, fs.ErrNotExist) {
		t.Fatalf("got %q, want a missing file", text(got))
	}
	write(path, 2)
	r.expect(body(2), "")
}

func TestIdleWatcherDeliversNothing(t *testing.T) {
	t.Parallel()
	path := saved(t)
	r := start(t, asOwner, Target{Path: path}, Target{Path: beside(path, "a", "b")}, Target{Path: os.DevNull})
	write(beside(path, "other"), 1)
	must(os.Mkdir(beside(path, "a"), 0o755))
	get(os.ReadFile(path))
	must(os.WriteFile(os.DevNull, []byte("x"), 0))
	r.expectSilence(emptiedWait + 3*quietWait)
}

func TestNothingIsLostWhileDeliverBlocks(t *testing.T) {
	t.Parallel()
	first, second := saved(t), saved(t)
	w := New([]Target{{Path: first}, {Path: second}}, zerolog.Nop())
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), giveUp)
	defer cancel()
	replace(first, 2)
	last := map[int]string{}
	w.Run(ctx, func(contents map[int]Content) {
		if len(last) == 0 {
			swapFolder(1)(first, 3)
			write(first, 4)
			removeThen(0, write)(second, 5)
		}
		for i, content := range contents {
			last[i] = text(content)
		}
		if last[0] == body(4) && last[1] == body(5) {
			cancel()
		}
	})
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.Fatalf("ended with %v", last)
	}
}

func TestWriterThatCameBeforeTheWatchIsDoubted(t *testing.T) {
	t.Parallel()
	needLinux(t)
	path := filepath.Join(t.TempDir(), "etc", "params.toml")
	release(path, 1)
	w := New([]Target{{Path: path}}, zerolog.Nop())
	defer w.Close()
	release(path, 2)
	for swapped := changeTime(get(os.Lstat(filepath.Dir(path)))); !stateOf(Target{Path: path}).changedAfter(swapped); {
		write(path, 3)
	}
	for w.targets[0].save == nil {
		w.handle(w.watches.wait(t.Context(), time.Now().Add(quietWait)))
	}
	if s := w.targets[0].save; s.renamed || !s.writerUnobserved {
		t.Errorf("the swap was trusted: %+v", *s)
	}
}

func TestOneFolderUnderTwoPaths(t *testing.T) {
	path := saved(t)
	t.Chdir(filepath.Dir(path))
	r := start(t, asOwner, Target{Path: "relative"}, Target{Path: path}, Target{Path: "params.toml"})
	write("relative", 2)
	r.expect(body(2), "")
	replace(path, 3)
	for last := map[int]string{}; last[1] != body(3) || last[2] != body(3); {
		for i, content := range r.next() {
			last[i] = text(content)
		}
	}
}

func TestLongSaveIsWarnedAbout(t *testing.T) {
	t.Parallel()
	needLinux(t)
	for name, on := range map[string]system{"owner": asOwner, "non-owner": asNonOwner} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := saved(t)
			r := start(t, on, Target{Path: path})
			first, rest := halves(2)
			file := get(os.Create(path))
			get(file.WriteString(first))
			r.awaitLog("still being written")
			get(file.WriteString(rest))
			must(file.Close())
			r.expect(body(2), body(1))
			if n := r.count("still being written"); n != 1 {
				t.Errorf("warned %d times", n)
			}
		})
	}
}

func TestMissingEventsAreExplainedOnce(t *testing.T) {
	t.Parallel()
	path := saved(t)
	r := start(t, withoutEvents, Target{Path: path}, Target{Path: saved(t)})
	write(path, 2)
	r.expect(body(2), body(1))
	if n := r.count("polling for changes: none here"); n != 1 {
		t.Errorf("said why %d times", n)
	}
}

// lossy loses every event, and if asked says so.
type lossy struct {
	notifier
	admits bool
}

func (l lossy) wait(ctx context.Context, deadline time.Time) []event {
	if len(l.notifier.wait(ctx, deadline)) > 0 && l.admits {
		return []event{{op: overflow}}
	}
	return nil
}

func TestLostEvents(t *testing.T) {
	t.Parallel()
	for admits, warnings := range map[bool]int{true: 1, false: 0} {
		t.Run(fmt.Sprint("overflow=", admits), func(t *testing.T) {
			t.Parallel()
			path := saved(t)
			r := start(t, system{func() notifier { return lossy{newNotifier(), admits} }, hasWriter}, Target{Path: path})
			swapFolder(1)(path, 2)
			r.expect(body(2), body(1))
			if n := r.count("overflowed"); n != warnings {
				t.Errorf("warned %d times, want %d", n, warnings)
			}
		})
	}
}

// counting counts the events that reach the watcher.
type counting struct {
	notifier
	events *atomic.Int64
}

func (c counting) wait(ctx context.Context, deadline time.Time) []event {
	events := c.notifier.wait(ctx, deadline)
	c.events.Add(int64(len(events)))
	return events
}

// keepWriting creates, writes and removes a file until stop is called.
func keepWriting(path string, rounds *atomic.Int64) (stop func()) {
	var stopped atomic.Bool
	var done sync.WaitGroup
	done.Go(func() {
		for ; !stopped.Load(); time.Sleep(time.Millisecond) {
			write(path, 0)
			must(os.Remove(path))
			rounds.Add(1)
		}
	})
	return func() {
		stopped.Store(true)
		done.Wait()
	}
}

func TestBusyFolderIsThrottledAndMissesNoSave(t *testing.T) {
	t.Parallel()
	needLinux(t)
	path := saved(t)
	var events, rounds atomic.Int64
	r := start(t, system{func() notifier { return counting{newNotifier(), &events} }, hasWriter}, Target{Path: path})
	defer keepWriting(beside(path, "noise"), &rounds)()
	for n, save := range []action{write, replace, heldOpen, removeThen(0, write), write} {
		save(path, n+2)
		r.expect(body(n+2), body(n+1))
	}
	eventsBefore, roundsBefore := events.Load(), rounds.Load()
	r.expectSilence(2 * fastPoll)
	if e, n := events.Load()-eventsBefore, rounds.Load()-roundsBefore; e > n {
		t.Errorf("%d events came of %d unrelated saves", e, n)
	}
}

func TestWatchesDoNotPileUp(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "etc", "params.toml")
	configMap(path, 0)
	w := New([]Target{{Path: path}}, zerolog.Nop())
	defer w.Close()
	before := len(w.watches.active)
	for n := 1; n <= 20; n++ {
		configMap(path, n)
		w.poll()
	}
	source := w.watches.notifier.(*systemEvents)
	if ours, theirs := len(source.byID), len(source.watcher.WatchList()); ours != before || theirs > before {
		t.Errorf("%d watches became %d, and %d in fsnotify", before, ours, theirs)
	}
}

func TestWatchedFolder(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "secrets")
	at := func(name string) string { return filepath.Join(folder, name) }
	outside := beside(folder, "outside")
	r := start(t, asOwner, Target{Path: folder, Dir: true})
	put(at("a"), "1")
	r.expect("a=1;", "")
	put(outside, "2")
	must(os.Symlink(outside, at("b")))
	r.expect("a=1;b=2;", "a=1;")
	put(outside, "3")
	r.expect("a=1;b=3;", "a=1;b=2;")
	must(os.Remove(at("a")))
	time.Sleep(2 * quietWait)
	put(at("a"), "4")
	r.expect("a=4;b=3;", "a=1;b=3;")
	must(os.Remove(at("a")))
	r.expect("b=3;", "a=4;b=3;")
}

func TestMountedSecretsChangeAsOne(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	publish(folder, 1, map[string]string{"a": "1", "b": "1"}, 0)
	r := start(t, asOwner, Target{Path: folder, Dir: true})
	publish(folder, 2, map[string]string{"a": "2", "b": "2"}, 0)
	r.expect("a=2;b=2;", "a=1;b=1;")
	publish(folder, 3, map[string]string{"a": "3", "c": "3"}, 2*quietWait)
	r.expect("a=3;c=3;", "a=2;b=2;")
}

func BenchmarkSaveToDelivery(b *testing.B) {
	for who, on := range map[string]system{"owner": asOwner, "non-owner": asNonOwner} {
		for how, save := range map[string]action{"rename": replace, "in-place": write} {
			b.Run(who+"/"+how, func(b *testing.B) {
				path := saved(b)
				r := start(b, on, Target{Path: path})
				var worst time.Duration
				for n := 2; b.Loop(); n++ {
					// Saves without a pause would make the folder a busy one.
					b.StopTimer()
					time.Sleep(100 * time.Millisecond)
					b.StartTimer()
					began := time.Now()
					save(path, n)
					r.expect(body(n), body(n-1))
					worst = max(worst, time.Since(began))
				}
				b.ReportMetric(worst.Seconds()*1000, "worst-ms")
			})
		}
	}
}
