package config

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mca/mca/internal/settings/watch"
)

// Reload reads every file and provider afresh and applies the result. It blocks until then, and
// first waits for a reload in progress. If it fails, the old values stay. A source that is
// missing or empty keeps its last values, with a warning, and so does an optional provider that
// gives no answer.
func (s *Store) Reload(ctx context.Context) error {
	return s.inTurn(ctx, func(ctx context.Context) error {
		seen := s.readAll(ctx)
		// A read that was cut short says nothing of its source, and must not fail later reloads.
		if err := ctx.Err(); err != nil {
			return err
		}
		for i, source := range s.sources {
			// The caller asked for a fresh read, and should hear that it could not be made.
			failed := seen[i].unread != nil && seen[i].broken() && !seen[i].missing()
			if !failed {
				seen[i] = source.keepLastValues(s.schema, seen[i], s.applied[i])
			}
		}
		s.latest = seen
		return s.reload(ctx, false)
	})
}

// Set gives a parameter a value, spelled as in a variable, that outranks every source but an
// override. It blocks as [Store.Reload] does, but reads no source again. A value that an override
// outranks, or that waits for a restart, is no error. If it fails, the old values stay.
func (s *Store) Set(ctx context.Context, name, value string) error {
	return s.assign(ctx, name, &value)
}

// Unset takes back what [Store.Set] gave a parameter, in the same manner.
func (s *Store) Unset(ctx context.Context, name string) error {
	return s.assign(ctx, name, nil)
}

func (s *Store) assign(ctx context.Context, name string, value *string) error {
	param, err := s.schema.indexOf(name)
	if err != nil {
		return err
	}
	return s.inTurn(ctx, func(ctx context.Context) error {
		assigned := map[string]string{}
		maps.Copy(assigned, s.assigned)
		maps.DeleteFunc(assigned, func(other, _ string) bool { return s.schema.spellings[other].param == int32(param) })
		if value != nil {
			assigned[flatName(name)] = *value
		}
		event, err := s.attempt(ctx, s.applied, assigned)
		s.announce(event, err, s.Stats().Err)
		return err
	})
}

// turnKey marks the contexts of a store's reload in progress.
type turnKey struct{ store *Store }

var errNestedReload = errors.New("the settings cannot be changed from inside a reload")

// inTurn runs work when no other reload does. Its context also ends with the store.
func (s *Store) inTurn(ctx context.Context, work func(context.Context) error) error {
	if over, ok := ctx.Value(turnKey{s}).(context.Context); ok && over.Err() == nil {
		return errNestedReload
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-s.life.Done():
	case <-ctx.Done():
	}
	if s.life.Err() != nil {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := work(ctx)
	if errors.Is(err, context.Canceled) && s.life.Err() != nil {
		return ErrClosed
	}
	return err
}

func (s *Store) readAll(ctx context.Context) []sourceState {
	read := func(target watch.Target) watch.Content {
		if s.watcher != nil {
			return s.watcher.Read(ctx, target)
		}
		return watch.Read(ctx, target)
	}
	seen := slices.Clone(s.latest)
	for i, source := range s.sources {
		if source.once == nil || seen[i].layer == nil {
			seen[i] = source.readState(s.schema, read)
		}
	}
	return seen
}

func layersOf(states []sourceState) []*layer {
	layers := make([]*layer, len(states))
	for i, state := range states {
		layers[i] = state.layer
	}
	return layers
}

// reload applies what the sources last said. If repeated, they said the same before, and the
// same rejection is not announced again.
func (s *Store) reload(ctx context.Context, repeated bool) error {
	event, err := s.attempt(ctx, layersOf(s.latest), s.assigned)
	if before := s.Stats().Err; !repeated || err == nil || before == nil || before.Error() != err.Error() {
		s.announce(event, err, err)
	}
	return err
}

// attempt is apply for a running program, which a panic in a check must not end.
func (s *Store) attempt(ctx context.Context, layers []*layer, assigned map[string]string) (event Event, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New("panic while checking the settings: " + s.schema.panicWords(cause))
		}
	}()
	return s.apply(ctx, layers, assigned)
}

// apply does all that can fail, and then publishes.
func (s *Store) apply(ctx context.Context, layers []*layer, assigned map[string]string) (Event, error) {
	before := s.Snapshot()
	report := s.resolve(layers, assigned)
	if before != nil {
		report = report.with(s.names.mistypedEdits(s.schema, s.applied, layers))
	}
	report.inheritSecrets(before)
	if before == nil {
		// Even if opening fails: a warning often explains why, as a mistyped name does a missing setting.
		s.logWarnings(report.Snapshot.warnings)
	} else if report.Err() == nil {
		report = s.holdBack(before, report)
	}
	if err := report.Err(); err != nil {
		return Event{}, err
	}
	next := report.Snapshot
	var commit func()
	if s.opts.Hooks.Prepare != nil {
		preparing, done := context.WithCancel(context.Background())
		defer done()
		var err error
		if commit, err = s.opts.Hooks.Prepare(context.WithValue(ctx, turnKey{s}, preparing), next); err != nil {
			return Event{}, redacted(err, next, before)
		}
	}
	s.applied, s.assigned = layers, assigned
	s.current.Store(next)
	if commit != nil {
		commit()
	}
	return eventBetween(before, next), nil
}

// resolve ranks the values that the program set above all layers but the overrides.
func (s *Store) resolve(layers []*layer, assigned map[string]string) Report {
	if len(assigned) > 0 {
		ordinary := len(layers)
		for ordinary > 0 && s.sources[ordinary-1].origin.Kind == KindOverride {
			ordinary--
		}
		layers = slices.Concat(layers[:ordinary], []*layer{valuesLayer(s.schema, assigned)}, layers[ordinary:])
	}
	return resolve(s.schema, s.opts.Strict, s.names, layers)
}

// holdBack keeps the old values of the parameters that cannot change while the program runs.
func (s *Store) holdBack(before *Snapshot, report Report) Report {
	wanted := report.Snapshot
	var values []value
	for i, param := range s.schema.params {
		if before.values[i].equal(wanted.values[i].reading) {
			continue
		}
		if param.info.Applies == AppliesAtRestart || s.schema.fixed[param] || s.opts.Hooks.Defer != nil && s.opts.Hooks.Defer(param.info.Name, wanted) {
			if values == nil {
				values = slices.Clone(wanted.values)
			}
			// A copy, or each snapshot would keep the whole of the one before it alive.
			values[i] = before.values[i]
			values[i].origin = new(*before.values[i].origin)
			values[i].pending = new(wanted.values[i])
		}
	}
	if values == nil {
		return report
	}
	mixed := newSnapshot(s.schema, values)
	mixed.files = wanted.files
	// The checks have passed what a restart would bring. The mixture that runs until then must pass too.
	r := &resolver{schema: s.schema, report: report}
	for _, check := range s.schema.checks {
		if problem, found := check.run(mixed); found && problem.Severity == SeverityError {
			problem.Message += "; the edit needs a restart, since part of it cannot apply before one"
			r.add(problem)
		}
	}
	return r.finish(mixed)
}
