package live

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/watch"
)

// A watcher turns each save of a file, and each signal of a provider or to the process, into a request.
type watcher struct {
	store *Store
	log   zerolog.Logger
	apply Applier
	// sources and hangUps say what is watched.
	sources, hangUps bool

	// linked are the linked files that are watched. The store's lock guards it.
	linked []string
	// stopLinked ends the watch of those files.
	stopLinked context.CancelFunc

	running sync.WaitGroup
	unwatch []func() error
}

// watchSourceFiles is called before the first load, so that no save falls between the two, and
// with the store's lock held, so that no request is applied before it.
func (w *watcher) watchSourceFiles() {
	var targets []watch.Target
	var sourceOfTarget []int
	for i, s := range w.store.loader.sources {
		if w.sources && s.Target() != nil {
			targets, sourceOfTarget = append(targets, *s.Target()), append(sourceOfTarget, i)
			w.warnIfMountedAlone(s.Target().Path)
		}
	}
	if len(targets) == 0 {
		return
	}
	files := watch.New(targets, w.log)
	w.store.loader.readFile = files.Read
	w.running.Go(func() {
		defer files.Close()
		files.Run(w.store.life, func(contents map[int]watch.Content) {
			saved := map[int]watch.Content{}
			for target, content := range contents {
				saved[sourceOfTarget[target]] = content
			}
			w.request(Request{kind: readSaved, saved: saved})
		})
	})
}

// watchHangUps is called before the first load, so that a signal during it does not end the process.
func (w *watcher) watchHangUps() {
	if !w.hangUps {
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	w.running.Go(func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-signals:
				w.request(Reload())
			case <-w.store.life.Done():
				return
			}
		}
	})
}

// watchLinkedFiles follows the files that the settings name, which change with the settings.
func (w *watcher) watchLinkedFiles(paths []string) {
	if slices.Equal(paths, w.linked) {
		return
	}
	if w.stopLinked != nil {
		w.stopLinked()
	}
	var targets []watch.Target
	for _, path := range paths {
		targets = append(targets, watch.Target{Path: path})
		if !slices.Contains(w.linked, path) {
			w.warnIfMountedAlone(path)
		}
	}
	w.linked = paths
	if len(paths) == 0 {
		return
	}
	ctx, stop := context.WithCancel(w.store.life)
	w.stopLinked = stop
	files := watch.New(targets, w.log)
	w.running.Go(func() {
		defer files.Close()
		// They were read before this watch began.
		w.request(Request{kind: readLinked})
		files.Run(ctx, func(map[int]watch.Content) { w.request(Request{kind: readLinked}) })
	})
}

func (w *watcher) warnIfMountedAlone(path string) {
	if watch.IsMountedAlone(path) {
		w.warn(problem.Origin{Kind: problem.KindFile, Name: path}, "is mounted by itself, so it does not follow a replaced file: "+
			"Kubernetes never updates a subPath, nor Docker a file that was saved by renaming; mount its folder instead")
	}
}

func (w *watcher) warn(origin problem.Origin, message string) {
	w.store.reporter.logWarnings([]problem.Problem{problem.New(problem.SeverityWarning, "", origin, message)})
}

func (w *watcher) request(request Request) {
	if !request.routine {
		w.store.urgent.Add(1)
		defer w.store.urgent.Add(-1)
	}
	// The outcome is announced, and there is no caller to return it to.
	_ = w.store.locked(w.store.life, func(ctx context.Context) error { return w.apply(ctx, request) })
}

// stop is called once the store's life has ended.
func (w *watcher) stop() error {
	var errs []error
	for _, unwatch := range w.unwatch {
		if err := unwatch(); err != nil {
			errs = append(errs, w.hideSecrets(err))
		}
	}
	w.running.Wait()
	return errors.Join(errs...)
}
