package config

import (
	"bytes"
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/watch"
)

// watchingProvider is how koanf's providers report changes.
type watchingProvider interface {
	Watch(changed func(event any, err error)) error
}

// watch starts the goroutines that reload the store. They wait for the turn, which Open holds.
func (s *Store) watch() error {
	var targets []watch.Target
	var owners []int
	for i, source := range s.sources {
		if source.target != nil {
			targets, owners = append(targets, *source.target), append(owners, i)
		}
		if provider, ok := source.provider.(watchingProvider); ok {
			if err := s.watchProvider(source.origin, provider); err != nil && source.optional {
				message := "cannot be watched (" + printable.Excerpt(err.Error()) + "); its changes apply only with the next reload"
				s.logWarnings([]Problem{newProblem(SeverityWarning, "", source.origin, message)})
			} else if err != nil {
				return fmt.Errorf("watching %s: %w", source.origin, err)
			}
		}
	}
	if len(targets) == 0 {
		return nil
	}
	s.watcher = watch.New(targets, s.log)
	s.watchers.Go(func() {
		defer s.watcher.Close()
		s.watcher.Run(s.life, func(contents map[int]watch.Content) {
			saved := map[int]watch.Content{}
			for target, content := range contents {
				saved[owners[target]] = content
			}
			s.refresh(saved)
		})
	})
	return nil
}

func (s *Store) watchProvider(origin Origin, provider watchingProvider) error {
	changed := make(chan struct{}, 1)
	err := provider.Watch(func(_ any, err error) {
		if err != nil && s.life.Err() == nil {
			s.log.Warn().Stringer("source", origin).Str(zerolog.ErrorFieldName, printable.Escape(s.redactProviderError(err).Error())).Msg("trouble watching a source")
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return s.redactProviderError(err)
	}
	if stoppable, ok := provider.(interface{ Unwatch() error }); ok {
		s.unwatch = append(s.unwatch, func() error { return s.redactProviderError(stoppable.Unwatch()) })
	}
	s.watchers.Go(func() {
		for {
			select {
			case <-changed:
				s.refresh(nil)
			case <-s.life.Done():
				return
			}
		}
	})
	return nil
}

// refresh reloads with the files that were just saved, by source, and with what the providers
// say now. Other files are not read again: one could be in the middle of a save.
func (s *Store) refresh(saved map[int]watch.Content) {
	// The outcome is announced, and there is no caller to return it to.
	_ = s.inTurn(s.life, func(ctx context.Context) error {
		repeated := true
		for i, source := range s.sources {
			var seen sourceState
			if content, ok := saved[i]; ok && !content.ReadAt.Before(s.latest[i].at) {
				seen = source.fileState(s.schema, content)
			} else if source.provider != nil {
				seen = source.providerState(s.schema)
			} else {
				continue
			}
			seen = source.keepLastValues(s.schema, seen, s.applied[i])
			repeated = repeated && bytes.Equal(seen.content, s.latest[i].content)
			s.latest[i] = seen
		}
		return s.reload(ctx, repeated)
	})
}
