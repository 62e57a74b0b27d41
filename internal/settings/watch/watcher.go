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
	slowPoll = 2 * time.Second        // a net for what no event tells, such as a mount
	fastPoll = 250 * time.Millisecond // while events are known to be missing
	longWait = 2 * time.Second        // a save that takes longer is warned about
)

// Watcher reports the content of targets as they are saved. Of its methods, only Read is safe for concurrent use.
type Watcher struct {
	targets  []*tracked
	watches  watchSet
	log      zerolog.Logger
	said     map[string]bool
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
		watches:  watchSet{source, map[watchID]*activeWatch{}, map[string]mute{}},
		log:      log,
		said:     map[string]bool{},
		polled:   time.Now(),
		idlePoll: slowPoll,
		probe:    hasWriter,
	}
	for _, target := range targets {
		t := &tracked{Target: target, trail: trace(&w.watches, target)}
		t.seen = stampOf(target)
		t.settle(Content{})
		w.targets = append(w.targets, t)
		w.explainDeafness(t)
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
	at := slices.IndexFunc(w.targets, func(t *tracked) bool { return t.Target == target })
	if at < 0 {
		return Read(ctx, target)
	}
	return read(ctx, target, w.probeOf(w.targets[at]))
}

// probeOf asks the system for a writer, and goes by the target's events if it gives no answer.
func (w *Watcher) probeOf(t *tracked) writerProbe {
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
	if len(w.watches.muted) > 0 || slices.ContainsFunc(w.targets, func(t *tracked) bool { return t.trail.deaf != nil }) {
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

// retrace moves a target's watches to where its path leads now.
func (w *Watcher) retrace(t *tracked) {
	t.trail = trace(&w.watches, t.Target)
	w.watches.keep(func(id watchID) bool {
		return slices.ContainsFunc(w.targets, func(t *tracked) bool { return t.trail.places[place{watch: id}] != unrelated })
	})
}

func (w *Watcher) handle(events []event) {
	now := time.Now()
	changed := map[*tracked]bool{} // false where only a look can tell
	for _, e := range events {
		if e.op == overflow {
			w.sayOnce("", "file events were lost because their queue overflowed; reading the settings afresh")
			for _, t := range w.targets {
				t.lostTrack(now)
				changed[t] = true
			}
		} else if !w.dispatch(e, now, changed) {
			w.watches.countNoise(e.watch, now)
		}
	}
	for t, known := range changed {
		w.retrace(t)
		if known {
			t.seen = stampOf(t.Target)
		} else {
			t.look(now, true)
		}
	}
	for _, t := range w.targets {
		t.openWriter.Store(w.watches.unclosed(t.trail.holdsContent) && t.seen.lastChangeWasWrite())
	}
	if w.watches.adjust(now) {
		w.poll()
		for _, t := range w.targets {
			if t.save != nil && t.trail.partial && !t.save.renamed { // its writer's events went with the watch
				t.save.unseen = true
			}
		}
	}
}

// dispatch tells the targets of an event, and reports whether it concerned any.
func (w *Watcher) dispatch(e event, now time.Time, changed map[*tracked]bool) (related bool) {
	write := e.op == writing || e.op == written
	for _, t := range w.targets {
		role := t.trail.roleOf(e.place)
		if e.watch == 0 || role == unrelated || role == step && write { // as to /dev/null
			continue
		}
		related = true
		known := changed[t]
		switch {
		case e.op == touched:
		case role == step:
			// At once, so that the removal of the old version, next in the queue, concerns nobody.
			w.retrace(t)
			t.onStep(e, now)
			known = t.save != nil
		default:
			if !write && !t.Dir {
				w.retrace(t)
			}
			t.onContent(e, now)
			known = true
		}
		changed[t] = known
	}
	return related
}

// poll finds the changes that no event told of.
func (w *Watcher) poll() {
	for _, t := range w.targets {
		w.retrace(t)
		if t.trail.deaf != nil {
			t.revalidate()
		}
		now := time.Now()
		t.look(now, false)
		if t.save == nil && (t.failure != nil || t.recheck && !t.seen.young()) {
			t.pending(now).change(now)
		}
		w.explainDeafness(t)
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
		// Whatever changed during the read is in the queue by now, or else in the stamp.
		w.handle(w.watches.wait(ctx, time.Time{}))
		t.look(time.Now(), false)
		// A folder that was swapped in is complete, whatever files it lacks.
		hollow := t.seen.hollow(t.settled) && (!t.Dir || !s.renamed)
		trusted := s.changed.Add(s.patience(hollow, got.unprovenAt.IsZero(), w.watches.unclosed(t.trail.holdsContent)))
		switch {
		case s.changes != changes:
		case errors.Is(got.Err, errWriting):
			s.due = time.Now().Add(quietWait)
		case got.ReadAt.Before(trusted):
			s.due = time.Now().Add(min(time.Until(trusted), quietWait))
		case t.settle(got.Content):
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

func (w *Watcher) explainDeafness(t *tracked) {
	why := t.trail.deaf
	// A file that nobody made, or that may not be read, is no reason to speak of its events.
	if why == nil || errors.Is(why, errShared) && t.seen.err != nil ||
		errors.Is(why, fs.ErrPermission) && (t.seen.err != nil || t.failure != nil || t.save != nil) {
		return
	}
	w.sayOnce(t.Path, "no file events, so polling for changes: "+why.Error())
}

func (w *Watcher) sayOnce(path, message string) {
	if w.said[message] {
		return
	}
	w.said[message] = true
	entry := w.log.Warn()
	if path != "" {
		entry = entry.Str("file", path)
	}
	entry.Msg(message)
}
