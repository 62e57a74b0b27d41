package live

import (
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// watchingProvider is how koanf's providers report changes.
type watchingProvider interface {
	Watch(changed func(event any, err error)) error
}

const (
	// pollInterval is how often a provider is read whose own watching has failed.
	pollInterval = 2 * time.Second
	// watchStartup is how long a provider may take to start watching after its Watch has returned.
	watchStartup = time.Second
)

// watchProviders is called after the first load, since some providers can only watch what they have read.
func (w *watcher) watchProviders() {
	for _, s := range w.store.loader.sources {
		if provider, canWatch := s.Provider().(watchingProvider); canWatch && w.sources {
			w.watchProvider(s.Origin(), provider)
		}
	}
}

func (w *watcher) watchProvider(origin problem.Origin, provider watchingProvider) {
	life := w.store.life
	changed, failed := make(chan struct{}, 1), make(chan struct{}, 1)
	signal := func(to chan struct{}) {
		select {
		case to <- struct{}{}:
		default:
		}
	}
	err := provider.Watch(func(_ any, err error) {
		if err == nil {
			signal(changed)
		} else if life.Err() == nil {
			text := printable.Escape(w.hideSecrets(err).Error())
			w.log.Warn().Stringer("source", origin).Str(zerolog.ErrorFieldName, text).Msg("trouble watching a source")
			signal(failed)
		}
	})
	stoppable, canStop := provider.(interface{ Unwatch() error })
	switch {
	case err == nil && canStop:
		w.unwatch = append(w.unwatch, stoppable.Unwatch)
	case err == nil:
	// koanf's flag providers have the method, and refuse in these words.
	case errors.Is(err, errors.ErrUnsupported) || strings.Contains(err.Error(), "does not support"):
		return
	default:
		w.warn(origin, "cannot be watched ("+printable.Excerpt(w.hideSecrets(err).Error())+"), so it is read every "+pollInterval.String())
		signal(failed)
	}
	w.running.Go(func() { w.followProvider(changed, failed) })
}

// followProvider reads the providers at each signal, and once soon after the start, for a change that
// came before the watch. Many providers stop watching at their first error, so after one it polls
// until there is a signal again.
func (w *watcher) followProvider(changed, failed <-chan struct{}) {
	timer := time.NewTimer(watchStartup)
	defer timer.Stop()
	polling := false
	for {
		routine := false
		select {
		case <-changed:
			polling = false
		case <-failed:
			polling = true
		case <-timer.C:
			routine = true
		case <-w.store.life.Done():
			return
		}
		w.request(Request{kind: readSaved, routine: routine})
		if polling {
			timer.Reset(pollInterval)
		}
	}
}

func (w *watcher) hideSecrets(err error) error {
	err = mask.Reworded(err, resolve.Redact(err.Error(), w.store.Snapshot()))
	return source.HideInProviderError(w.store.loader.rules.Schema, err)
}
