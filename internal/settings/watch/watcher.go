package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"
)

const (
	slowPoll = 2 * time.Second        // finds what no event reports, such as a mount
	fastPoll = 250 * time.Millisecond // while events are known to be missing
	longWait = 2 * time.Second        // a save that takes longer is warned about
)

// Watcher reports the content of targets as they are saved. Of its methods, only Read is safe for concurrent use.
type Watcher struct {
	targets  []*watchedTarget
	watches  watchSet
	log      zerolog.Logger
	warned   map[string]bool
	polled   time.Time
	idlePoll time.Duration
	probe    writerProbe
}

// New starts watching: Run delivers every change made after New returns.
// Where the system gives no events, the watcher polls and logs why.
func New(targets []Target, log zerolog.Logger) *Watcher {
	return newWith(newNotifier(), targets, log)
}

func newWith(source notifier, targets []Target, log zerolog.Logger) *Watcher {
	w := &Watcher{
		watches:  watchSet{source, map[watchID]*activeWatch{}, map[string]throttle{}},
		log:      log,
		warned:   map[string]bool{},
		polled:   time.Now(),
		idlePoll: slowPoll,
		probe:    hasWriter,
	}
	for _, target := range targets {
		t := &watchedTarget{Target: target, dependencies: watchTarget(&w.watches, target)}
		t.state = stateOf(target)
		t.finishSave(Content{})
		w.targets = append(w.targets, t)
		w.logWhyPolling(t)
	}
	return w
}

// Run blocks until ctx ends. It calls deliver with the settled content of the targets, by index,
// that may have changed. Changes made while deliver blocks come in a later call.
func (w *Watcher) Run(ctx context.Context, deliver func(map[int]Content)) {
	for ctx.Err() == nil {
		w.handle(w.watches.wait(ctx, w.nextWake()))
		if !time.Now().Before(w.nextPoll()) {
			w.poll()
		}
		contents := w.collect(ctx)
		w.warnOfLongSaves()
		if len(contents) > 0 && ctx.Err() == nil {
			deliver(contents)
		}
	}
}

// Read is the package's [Read], but also waits for a writer that only the watcher's events show.
func (w *Watcher) Read(ctx context.Context, target Target) Content {
	at := slices.IndexFunc(w.targets, func(t *watchedTarget) bool { return t.Target == target })
	if at < 0 {
		return Read(ctx, target)
	}
	return read(ctx, target, w.probeOf(w.targets[at]))
}

// probeOf asks the system for a writer, and goes by the target's events if it gives no answer.
func (w *Watcher) probeOf(t *watchedTarget) writerProbe {
	return func(file *os.File) (writing, known bool) {
		writing, known = w.probe(file)
		if !known && t.openWriter.Load() {
			return true, true
		}
		return writing, known
	}
}

// Close releases the watches. Run must not be running.
func (w *Watcher) Close() { w.watches.close() }

func (w *Watcher) nextPoll() time.Time {
	if len(w.watches.throttled) > 0 || slices.ContainsFunc(w.targets, func(t *watchedTarget) bool { return t.dependencies.noEvents != nil }) {
		return w.polled.Add(fastPoll)
	}
	return w.polled.Add(w.idlePoll)
}

func (w *Watcher) nextWake() time.Time {
	wake := w.nextPoll()
	for _, t := range w.targets {
		if t.save != nil && t.save.due.Before(wake) {
			wake = t.save.due
		}
	}
	return wake
}

// rewatch moves a target's watches to where its path leads now.
func (w *Watcher) rewatch(t *watchedTarget) {
	t.dependencies = watchTarget(&w.watches, t.Target)
	w.watches.keep(func(id watchID) bool {
		return slices.ContainsFunc(w.targets, func(t *watchedTarget) bool { return t.dependencies.places[place{watch: id}] != unrelated })
	})
}

func (w *Watcher) handle(events []event) {
	now := time.Now()
	changed := map[*watchedTarget]bool{} // false where only compareState can tell
	for _, e := range events {
		if e.op == overflow {
			w.warnOnce("", "file events were lost because their queue overflowed; reading the settings afresh")
			for _, t := range w.targets {
				t.onUnobservedChange(now)
				changed[t] = true
			}
		} else if !w.dispatch(e, now, changed) {
			w.watches.countUnrelated(e.watch, now)
		}
	}
	for t, known := range changed {
		w.rewatch(t)
		if known {
			t.state = stateOf(t.Target)
		} else {
			t.compareState(now, true)
		}
	}
	for _, t := range w.targets {
		t.openWriter.Store(w.watches.unclosed(t.dependencies.holdsContent) && t.state.lastChangeWasWrite())
	}
	if w.watches.updateThrottles(now) {
		w.poll()
		for _, t := range w.targets {
			if t.save != nil && t.dependencies.noWriteEvents && !t.save.renamed { // its writer's events went with the watch
				t.save.writerUnobserved = true
			}
		}
	}
}

// dispatch tells the targets of an event, and reports whether it concerned any.
func (w *Watcher) dispatch(e event, now time.Time, changed map[*watchedTarget]bool) (related bool) {
	write := e.op == writing || e.op == written
	for _, t := range w.targets {
		role := t.dependencies.roleOf(e.place)
		if e.watch == 0 || role == unrelated || role == onPath && write { // as to /dev/null
			continue
		}
		related = true
		known := changed[t]
		switch {
		case e.op == touched:
		case role == onPath:
			// At once, so that the removal of the old version, next in the queue, concerns nobody.
			w.rewatch(t)
			t.onPathEvent(e, now)
			known = t.save != nil
		default:
			if !write && !t.Dir {
				w.rewatch(t)
			}
			t.onContentEvent(e, now)
			known = true
		}
		changed[t] = known
	}
	return related
}

// poll finds the changes that no event told of.
func (w *Watcher) poll() {
	for _, t := range w.targets {
		w.rewatch(t)
		if t.dependencies.noEvents != nil {
			t.revalidate()
		}
		now := time.Now()
		t.compareState(now, false)
		if t.save == nil && (t.failure != nil || t.recheck && !t.state.recentlyModified()) {
			t.pending(now).change(now)
		}
		w.logWhyPolling(t)
	}
	w.polled = time.Now()
}

// collect reads the targets that are due and returns those that have settled.
func (w *Watcher) collect(ctx context.Context) map[int]Content {
	contents := map[int]Content{}
	for i, t := range w.targets {
		s := t.save
		if s == nil || time.Now().Before(s.due) {
			continue
		}
		changes := s.changes
		got := readOnce(ctx, t.Target, w.probeOf(t))
		// Whatever changed during the read is in the queue by now, or else in the state.
		w.handle(w.watches.wait(ctx, time.Time{}))
		t.compareState(time.Now(), false)
		// A folder that was swapped in is complete, whatever files it lacks.
		emptied := t.state.emptied(t.delivered) && (!t.Dir || !s.renamed)
		readableAt := s.changed.Add(s.extraWait(emptied, got.unverifiedAt.IsZero(), w.watches.unclosed(t.dependencies.holdsContent)))
		switch {
		case s.changes != changes:
		case errors.Is(got.Err, errWriting):
			s.due = time.Now().Add(quietWait)
		case got.ReadAt.Before(readableAt):
			s.due = time.Now().Add(min(time.Until(readableAt), quietWait))
		case t.finishSave(got.Content):
			contents[i] = got.Content
		}
	}
	return contents
}

func (w *Watcher) warnOfLongSaves() {
	for _, t := range w.targets {
		if s := t.save; s != nil && !s.warned && time.Since(s.began) > longWait {
			s.warned = true
			w.log.Warn().Str("file", t.Path).
				Msg("still being written or held open for writing; keeping the last values until the save ends")
		}
	}
}

func (w *Watcher) logWhyPolling(t *watchedTarget) {
	why := t.dependencies.noEvents
	// A file that nobody made, or that may not be read, is no reason to speak of its events.
	if why == nil || errors.Is(why, errShared) && t.state.err != nil ||
		errors.Is(why, fs.ErrPermission) && (t.state.err != nil || t.failure != nil || t.save != nil) {
		return
	}
	w.warnOnce(t.Path, "no file events, so polling for changes: "+why.Error())
}

func (w *Watcher) warnOnce(path, message string) {
	if w.warned[message] {
		return
	}
	w.warned[message] = true
	entry := w.log.Warn()
	if path != "" {
		entry = entry.Str("file", path)
	}
	entry.Msg(message)
}
