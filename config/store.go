package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/settings/watch"
)

// Options says what a store holds and where it reads from. Use keyed fields.
type Options struct {
	_ struct{}

	// Params are all that the store's snapshots hold, and Checks the rules across them.
	Params []Descriptor
	Checks []Check
	// Sources are ranked in order: later ones win. Nil means those of Standard.
	Sources  []Source
	Standard Standard
	// Watch reloads whenever a file, a folder or a provider that can watch changes.
	Watch bool
	// Strict makes every warning an error.
	Strict bool
	// Lenient drops the warnings about unknown names. A mistyped name that is an error stays one.
	Lenient bool
	// Logger gets the warnings, and one line for each reload. Nil means standard error.
	Logger *zerolog.Logger
	// Hooks is not for programs, which leave it out.
	Hooks Hooks
}

// Hooks lets a library run components on a store, as package framework does. Use keyed fields.
type Hooks struct {
	_ struct{}

	// Namespaces are the prefixes of the components' names.
	Namespaces []Namespace
	// Owned are those of [Options.Params] that a component reads. A change to any other reopens nothing,
	// so settings list it as live, unless it is fixed.
	Owned []Descriptor
	// Fixed are those of [Options.Params] that this store treats as if they were declared with [Param.Fixed].
	Fixed []Descriptor
	// Defer is asked about each parameter that a reload would change. If it returns true, the
	// parameter keeps its value and shows as pending restart, as a fixed one does.
	Defer func(name string, next *Snapshot) bool
	// Prepare is the last step of every valid load, the first included, and runs for one at a
	// time. Its error rejects the load. Otherwise next is published, and then commit, unless
	// it is nil, is called.
	Prepare func(ctx context.Context, next *Snapshot) (commit func(), err error)
}

// ErrClosed is returned by calls that would change a closed store.
var ErrClosed = errors.New("the settings are closed")

// Store holds the current snapshot and replaces it, all or nothing, on a reload.
// Its methods are safe for concurrent use.
type Store struct {
	current atomic.Pointer[Snapshot]
	stats   atomic.Pointer[Stats]

	opts    Options
	schema  *schema
	sources []Source
	names   namePolicy
	log     zerolog.Logger

	// turn is held during a reload, and guards the next three fields.
	turn     chan struct{}
	latest   []sourceState // of each source, good or bad
	applied  []*layer      // behind the current snapshot
	assigned map[string]string

	subscribers subscribers

	life     context.Context
	end      context.CancelFunc
	watcher  *watch.Watcher // nil unless files are watched
	watchers sync.WaitGroup
	unwatch  []func() error
	closed   func() error
}

// Load blocks while it reads the sources once, and reports all that it finds. It logs nothing, and
// neither watches nor calls [Hooks.Prepare]. It panics on a wrong declaration.
func Load(ctx context.Context, opts Options) Report {
	s := newStore(opts)
	return s.resolve(layersOf(s.readAll(ctx)), nil)
}

// Open blocks while it reads the sources, and returns a store, which the caller must close. The
// context bounds only this call. Wrong settings give an *[Error], and a wrong declaration panics;
// in both cases nothing is left open.
func Open(ctx context.Context, opts Options) (*Store, error) {
	s := newStore(opts)
	s.names.skipOtherTables = !opts.Strict
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.closed = sync.OnceValue(s.shutDown)
	s.turn <- struct{}{}
	defer func() {
		if s.Snapshot() == nil {
			_ = s.abandon() // the caller needs to know why opening failed, and no more
		} else {
			<-s.turn
		}
	}()
	// Watching starts before reading, so that no save falls between the two.
	if opts.Watch {
		if err := s.watch(); err != nil {
			return nil, err
		}
	}
	s.latest = s.readAll(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if _, err := s.apply(ctx, layersOf(s.latest), nil); err != nil {
		return nil, err
	}
	s.stats.Store(&Stats{LastSuccess: time.Now()})
	return s, nil
}

func newStore(opts Options) *Store {
	s := &Store{opts: opts, schema: newSchema(opts), sources: slices.Clone(opts.Sources), turn: make(chan struct{}, 1)}
	s.names.lenient = opts.Lenient
	if opts.Sources == nil {
		s.sources = opts.Standard.Sources()
		s.names.sharedFiles = opts.Standard.sharedFiles()
	}
	slices.SortStableFunc(s.sources, func(a, b Source) int { return a.overrides() - b.overrides() })
	for i, source := range s.sources {
		if source.target == nil {
			continue
		}
		// The program may change its working folder later. If it has none, reading says so.
		if path, err := filepath.Abs(source.target.Path); err == nil {
			target := *source.target
			target.Path = path
			s.sources[i].target = &target
		}
	}
	s.latest = make([]sourceState, len(s.sources))
	if opts.Logger != nil {
		s.log = *opts.Logger
	} else {
		s.log = zerolog.New(zerolog.ConsoleWriter{
			Out: os.Stderr, NoColor: true, TimeFormat: time.TimeOnly, FieldsExclude: []string{LogKindField, LogPlaceField},
		}).With().Timestamp().Logger()
	}
	return s
}

func (s Source) overrides() int {
	if s.origin.Kind == KindOverride {
		return 1
	}
	return 0
}

// Snapshot returns the current values, even after Close. It takes no lock and allocates nothing.
func (s *Store) Snapshot() *Snapshot { return s.current.Load() }

// Stats counts a store's reloads, and its calls of Set and Unset. One that changes nothing counts
// as neither applied nor rejected.
type Stats struct {
	// Applied includes the edits that were valid, but are outranked or wait for a restart.
	Applied, Rejected uint64
	// LastSuccess is when the sources were last found valid, which may have been at the start.
	LastSuccess time.Time
	// Err is why the sources are rejected as they stand, and nil when they are in effect.
	Err error
}

// Stats returns the counts so far. It does not block.
func (s *Store) Stats() Stats { return *s.stats.Load() }

// Format prints the current snapshot, whatever the verb: the store's own fields hold secrets.
func (s *Store) Format(f fmt.State, verb rune) { s.Snapshot().Format(f, verb) }

// Close stops watching, cancels a reload in progress, and waits for it and for the
// subscribers, so a subscriber must not call it. An error is that of a provider's Unwatch, and
// the store is closed all the same. Later calls return the same result.
func (s *Store) Close() error { return s.closed() }

func (s *Store) shutDown() error {
	s.end()
	s.turn <- struct{}{}
	return s.abandon()
}

// abandon releases all that the store holds. The caller has the turn, and keeps it for good.
func (s *Store) abandon() error {
	s.end()
	var errs []error
	for _, unwatch := range s.unwatch {
		errs = append(errs, unwatch())
	}
	s.watchers.Wait()
	s.subscribers.close()
	return errors.Join(errs...)
}
