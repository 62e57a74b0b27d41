package live

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// A watcher turns each save of a file, and each signal of a provider, into a request.
type watcher struct {
	store *Store
	log   zerolog.Logger
	apply Applier

	running sync.WaitGroup
	unwatch []func() error
}

// watchingProvider is how koanf's providers report changes.
type watchingProvider interface {
	Watch(changed func(event any, err error)) error
}

// start is called with the store's lock held, so no request is applied before the first load.
func (w *watcher) start(apply Applier) error {
	w.apply = apply
	for _, s := range w.store.loader.sources {
		provider, canWatch := s.Provider().(watchingProvider)
		if !canWatch {
			continue
		}
		err := w.watchProvider(s.Origin(), provider)
		switch {
		case err == nil:
		case s.IsOptional():
			message := "cannot be watched (" + printable.Excerpt(err.Error()) + "); its changes apply only with the next reload"
			w.store.reporter.logWarnings([]problem.Problem{problem.New(problem.SeverityWarning, "", s.Origin(), message)})
		default:
			return fmt.Errorf("watching %s: %w", s.Origin(), err)
		}
	}
	w.watchFiles()
	return nil
}

func (w *watcher) watchFiles() {
	var targets []watch.Target
	var sourceOfTarget []int
	for i, s := range w.store.loader.sources {
		if s.Target() != nil {
			targets, sourceOfTarget = append(targets, *s.Target()), append(sourceOfTarget, i)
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
			w.request(saved)
		})
	})
}

func (w *watcher) watchProvider(origin problem.Origin, provider watchingProvider) error {
	life := w.store.life
	changed := make(chan struct{}, 1)
	err := provider.Watch(func(_ any, err error) {
		if err != nil && life.Err() == nil {
			text := printable.Escape(w.hideSecrets(err).Error())
			w.log.Warn().Stringer("source", origin).Str(zerolog.ErrorFieldName, text).Msg("trouble watching a source")
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return w.hideSecrets(err)
	}
	if stoppable, ok := provider.(interface{ Unwatch() error }); ok {
		w.unwatch = append(w.unwatch, stoppable.Unwatch)
	}
	w.running.Go(func() {
		for {
			select {
			case <-changed:
				w.request(nil)
			case <-life.Done():
				return
			}
		}
	})
	return nil
}

func (w *watcher) request(saved map[int]watch.Content) {
	// The outcome is announced, and there is no caller to return it to.
	_ = w.store.Locked(w.store.life, func(ctx context.Context) error {
		return w.apply(ctx, Request{kind: readSaved, saved: saved})
	})
}

func (w *watcher) hideSecrets(err error) error {
	err = mask.Reworded(err, resolve.Redact(err.Error(), w.store.Snapshot()))
	return source.HideInProviderError(w.store.loader.rules.Schema, err)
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
