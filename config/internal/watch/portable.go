package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// portable is the notifier off Linux. It watches only the folders that hold the files, because
// kqueue takes a descriptor for each entry of a watched folder; the poll finds the rest.
type portable struct {
	watcher *fsnotify.Watcher
	ids     map[string]watchID
	last    watchID
}

func newPortable() notifier {
	watcher, err := fsnotify.NewBufferedWatcher(256)
	if err != nil {
		return unavailable{err}
	}
	return &portable{watcher: watcher, ids: map[string]watchID{}}
}

func (p *portable) add(path string, d detail) (watchID, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() || d != writes {
		return 0, err
	}
	if !slices.Contains(p.watcher.WatchList(), path) {
		if err := p.watcher.Add(path); err != nil {
			return 0, err
		}
	}
	if p.ids[path] == 0 {
		p.last++
		p.ids[path] = p.last
	}
	return p.ids[path], nil
}

func (p *portable) remove(id watchID) {
	for path := range p.ids {
		if p.ids[path] == id {
			_ = p.watcher.Remove(path) // fails if the folder is gone, and the watch with it
			delete(p.ids, path)
		}
	}
}

func (p *portable) close() {
	_ = p.watcher.Close()
	for range p.watcher.Events { // closed when fsnotify's goroutine ends
	}
}

func (p *portable) wait(ctx context.Context, deadline time.Time) []event {
	var events []event
	if len(p.watcher.Events) == 0 {
		select {
		case e := <-p.watcher.Events:
			events = p.appendEvent(events, e)
		case <-p.watcher.Errors:
			return []event{{op: overflow}}
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
		}
	}
	for range len(p.watcher.Events) {
		events = p.appendEvent(events, <-p.watcher.Events)
	}
	return events
}

func (p *portable) appendEvent(events []event, e fsnotify.Event) []event {
	kind := touched
	switch {
	case e.Has(fsnotify.Remove | fsnotify.Rename):
		kind = removed
	case e.Has(fsnotify.Create):
		kind = created
	case e.Has(fsnotify.Write):
		kind = written
	}
	if id := p.ids[filepath.Clean(e.Name)]; id != 0 {
		events = append(events, event{watch: id})
	}
	return append(events, event{p.ids[filepath.Dir(e.Name)], filepath.Base(e.Name), kind})
}
