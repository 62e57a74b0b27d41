package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

// systemEvents is the notifier that combines fsnotify's events with those of an inotifyQueue.
type systemEvents struct {
	watcher *fsnotify.Watcher
	queue   *inotifyQueue
	byPath  map[string]*systemWatch
	byID    map[watchID]*systemWatch
	lastID  watchID
	// latest is the queue's last event of a place, if that was movedIn or writing.
	latest    map[place]op
	lastWrite time.Time

	lost     chan struct{}
	draining sync.WaitGroup
}

type systemWatch struct {
	id     watchID
	path   string
	info   fs.FileInfo
	detail detail
}

func newNotifier() notifier {
	watcher, err := fsnotify.NewBufferedWatcher(256)
	if err != nil {
		return unavailable{explainLimit(err)}
	}
	queue, err := newInotifyQueue()
	if err != nil {
		_ = watcher.Close()
		return unavailable{explainLimit(err)}
	}
	s := &systemEvents{
		watcher: watcher, queue: queue, lost: make(chan struct{}, 1),
		byPath: map[string]*systemWatch{}, byID: map[watchID]*systemWatch{}, latest: map[place]op{},
	}
	// fsnotify sends some errors under the lock that Add takes, so they need a reader of their own.
	// Those concern watches that are gone already.
	s.draining.Go(func() {
		for err := range watcher.Errors {
			if errors.Is(err, fsnotify.ErrEventOverflow) && len(s.lost) == 0 {
				s.lost <- struct{}{}
			}
		}
	})
	return s
}

// explainLimit explains the errors by which inotify reports its limits.
func explainLimit(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the limit fs.inotify.max_user_watches is reached")
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("the limit of open files or fs.inotify.max_user_instances is reached: %w", syscall.EMFILE)
	}
	return withoutPath(err)
}

func (s *systemEvents) add(path string, d detail) (watchID, error) {
	info, err := os.Stat(path)
	if err != nil || !watchesWholePath && (d != writes || !info.IsDir()) {
		return 0, withoutPath(err)
	}
	watch := s.find(path, info)
	if watch == nil {
		s.lastID++
		watch = &systemWatch{id: s.lastID, path: path, info: info}
		s.byPath[path], s.byID[watch.id] = watch, watch
	}
	watch.detail = max(watch.detail, d)
	// A known watch may have ended, and a new file may have its inode number. A path that fsnotify still has
	// is not added again: if it had just become an alias of another watch, its removal would panic.
	err = s.queue.add(watch.id, watch.path, d)
	if err == nil && d > passive && !slices.Contains(s.watcher.WatchList(), watch.path) {
		err = s.watcher.Add(watch.path)
	}
	if err != nil {
		s.remove(watch.id)
		return 0, explainLimit(err)
	}
	return watch.id, nil
}

// find returns the watch of a file under any of its paths, since fsnotify reports it under the first alone.
// It removes the watches that the file's arrival at path has made stale.
func (s *systemEvents) find(path string, info fs.FileInfo) *systemWatch {
	if watch := s.byPath[path]; watch != nil {
		if os.SameFile(watch.info, info) {
			return watch
		}
		s.remove(watch.id)
	}
	for _, watch := range s.byID {
		if os.SameFile(watch.info, info) {
			if there, err := os.Stat(watch.path); err == nil && os.SameFile(there, info) {
				return watch
			}
			s.remove(watch.id)
		}
	}
	return nil
}

func (s *systemEvents) remove(id watchID) {
	watch := s.byID[id]
	if watch == nil {
		return
	}
	_ = s.watcher.Remove(watch.path) // fails if the watch ended with its file
	s.queue.remove(id)
	delete(s.byID, id)
	delete(s.byPath, watch.path)
	maps.DeleteFunc(s.latest, func(at place, _ op) bool { return at.watch == id })
}

func (s *systemEvents) unclosed(matters func(place) bool) bool {
	for at, last := range s.latest {
		if last == writing && matters(at) {
			return true
		}
	}
	return false
}

func (s *systemEvents) close() {
	_ = s.watcher.Close()
	s.draining.Wait()
	s.queue.close()
}

func (s *systemEvents) wait(ctx context.Context, deadline time.Time) []event {
	// A close wakes nobody, so look for one soon after a write, and ever more rarely.
	timeout := min(time.Until(deadline), max(renameWait, time.Since(s.lastWrite)/2))
	var reported []fsnotify.Event
	var events []event
	select {
	case e := <-s.watcher.Events:
		reported = append(reported, e)
	case <-s.lost:
		events = append(events, event{op: overflow})
	case <-ctx.Done():
	case <-time.After(timeout):
		if timeout > quietWait { // fsnotify has long reported these renames
			maps.DeleteFunc(s.latest, func(_ place, last op) bool { return last == movedIn })
		}
	}
	for range len(s.watcher.Events) {
		reported = append(reported, <-s.watcher.Events)
	}
	events = s.appendFromQueue(events)
	for _, e := range reported {
		events = s.appendFromFsnotify(events, e)
	}
	return events
}

// appendFromQueue drains the queue, and passes on what fsnotify may never report.
func (s *systemEvents) appendFromQueue(events []event) []event {
	for _, e := range s.queue.drain() {
		switch e.op {
		case overflow:
			clear(s.latest)
		case writing:
			s.latest[e.place], s.lastWrite = writing, time.Now()
		case movedIn:
			s.latest[e.place] = movedIn
		default:
			delete(s.latest, e.place)
		}
		if e.op == overflow || e.op == writing || e.op == written || s.byID[e.watch].detail == passive {
			events = append(events, e)
		}
	}
	return events
}

// appendFromFsnotify translates an event, which by its name may be of a folder's entry or of a watched file itself.
func (s *systemEvents) appendFromFsnotify(events []event, e fsnotify.Event) []event {
	if folder := s.byPath[filepath.Dir(e.Name)]; folder != nil && folder.detail > passive {
		at := place{folder.id, filepath.Base(e.Name)}
		events = append(events, event{at, s.opAt(at, e.Op)})
	}
	if self := s.byPath[filepath.Clean(e.Name)]; self != nil {
		at := place{watch: self.id}
		events = append(events, event{at, s.opAt(at, e.Op&fsnotify.Write)})
	}
	return events
}

func (s *systemEvents) opAt(at place, reported fsnotify.Op) op {
	switch {
	case reported.Has(fsnotify.Remove | fsnotify.Rename):
		return removed
	case reported.Has(fsnotify.Create) && s.latest[at] == movedIn:
		return movedIn
	case reported.Has(fsnotify.Create):
		return created
	case reported.Has(fsnotify.Write):
		return written
	}
	return touched
}
