// Package live keeps the settings of a running program: it reads the sources again on request, or
// when they change, and tells the log and the subscribers of each outcome.
//
// It decides nothing. Its owner, a config.Store or a framework.Runtime, takes each [Request] through
// these steps, inside [Store.Locked]:
//
//	candidate := store.Propose(ctx, request)  // read and resolve
//	candidate.HoldBack(...)                   // keep what needs a restart
//	store.Publish(candidate)                  // or store.Reject(candidate, err)
//	store.Announce(candidate)
package live

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// ErrClosed is returned by calls that would change a closed store.
var ErrClosed = errors.New("the settings are closed")

// Options says what a store holds and where it reads from.
type Options struct {
	Rules resolve.Rules
	// Sources are ranked in order: later ones win, and overrides win over all.
	Sources               []source.Source
	Watch, ReloadOnSIGHUP bool
	Log                   zerolog.Logger
	// Quiet keeps the warnings about settings, and the line for each reload, out of the log.
	Quiet bool
}

// LoggerOr returns the program's logger, or for nil one that writes to standard error.
func LoggerOr(given *zerolog.Logger) zerolog.Logger {
	if given != nil {
		return *given
	}
	console := zerolog.ConsoleWriter{Out: os.Stderr, NoColor: true, TimeFormat: time.TimeOnly, FieldsExclude: []string{LogKindField, LogPlaceField}}
	return zerolog.New(console).With().Timestamp().Logger()
}

// A Store holds the snapshot in effect, and what is needed to make the next one.
type Store struct {
	current atomic.Pointer[resolve.Snapshot]

	// lock is held during a change, and guards loader. It is a channel so that waiting can be cancelled.
	lock   chan struct{}
	loader *loader
	// urgent counts the changes that are under way or waiting, apart from polls and retries.
	urgent atomic.Int32

	reporter *reporter
	watcher  *watcher

	// life ends when closing begins.
	life   context.Context
	end    context.CancelFunc
	closed func() error
}

// Load reads the sources once and reports all that it finds. It logs nothing.
func Load(ctx context.Context, opts Options) resolve.Report {
	return newLoader(opts).propose(ctx, Reload(), nil).Report
}

// An Applier takes a request through the steps of a change. It is called with the lock held.
type Applier func(context.Context, Request) error

// New returns a store that has read nothing yet.
func New(opts Options) *Store {
	opts.Rules.SkipOtherTables = !opts.Rules.Strict
	s := &Store{lock: make(chan struct{}, 1), loader: newLoader(opts), reporter: newReporter(opts)}
	s.watcher = &watcher{store: s, log: opts.Log, sources: opts.Watch, hangUps: opts.ReloadOnSIGHUP}
	s.closed = sync.OnceValue(s.shutDown)
	return s
}

// Start makes the first load with apply, which from then on also gets each change that watching
// finds. If Start fails or panics, the store is closed.
func (s *Store) Start(ctx context.Context, apply Applier) error {
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.lock <- struct{}{}
	defer func() {
		if s.Snapshot() != nil {
			<-s.lock
			return
		}
		_ = s.release() // the caller needs to know why opening failed, and no more
	}()
	s.watcher.apply = apply
	s.watcher.watchHangUps()
	s.watcher.watchSourceFiles()
	if err := apply(ctx, Reload()); err != nil {
		return err
	}
	s.watcher.watchProviders()
	return nil
}

// Locked runs change when no other change does. Its context also ends with the store.
func (s *Store) Locked(ctx context.Context, change func(context.Context) error) error {
	s.urgent.Add(1)
	defer s.urgent.Add(-1)
	return s.locked(ctx, change)
}

func (s *Store) locked(ctx context.Context, change func(context.Context) error) error {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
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
	err := change(ctx)
	if errors.Is(err, context.Canceled) && s.life.Err() != nil {
		return ErrClosed
	}
	return err
}

// Propose reads what the request asks for, and resolves it. The values in effect stay as they are.
func (s *Store) Propose(ctx context.Context, request Request) *Candidate {
	c := s.loader.propose(ctx, request, s.Snapshot())
	if c.before == nil && c.Snapshot != nil {
		// Even if opening fails: a warning often explains why, as a mistyped name does a missing setting.
		s.reporter.logWarnings(c.Snapshot.Warnings())
	}
	return c
}

// Publish puts a valid candidate into effect.
func (s *Store) Publish(c *Candidate) {
	s.loader.accept(c)
	s.current.Store(c.Snapshot)
	s.followLinkedFiles()
}

// Announce counts, logs and delivers what a published candidate changed, and the modules with it.
func (s *Store) Announce(c *Candidate, modules ...ModuleChange) { s.reporter.applied(c, modules) }

// Reject counts, logs and delivers why a candidate is not published, and returns err.
func (s *Store) Reject(c *Candidate, err error) error {
	if c.before != nil && !c.abandoned && s.life.Err() == nil {
		s.reporter.rejected(c, err)
		s.followLinkedFiles() // the cause may be a file that is yet to come
	}
	return err
}

func (s *Store) followLinkedFiles() {
	if s.watcher.sources {
		s.watcher.watchLinkedFiles(s.loader.latestLinked.paths())
	}
}

// Snapshot returns the values in effect, or nil before the first are published.
func (s *Store) Snapshot() *resolve.Snapshot { return s.current.Load() }

// Stats returns the counts so far.
func (s *Store) Stats() Stats { return *s.reporter.stats.Load() }

// Subscribe calls notify with every later event, in order and on a goroutine of its own.
func (s *Store) Subscribe(notify func(Event)) (cancel func()) { return s.reporter.subscribe(notify) }

// Close stops watching, cancels a change in progress, and waits for it and for the subscribers.
// It keeps the lock for good.
func (s *Store) Close() error { return s.closed() }

func (s *Store) shutDown() error {
	s.end()
	s.lock <- struct{}{}
	return s.release()
}

func (s *Store) release() error {
	s.end()
	defer s.reporter.subscribers.close()
	return s.watcher.stop()
}
