package config

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// Options says what a store holds and where it reads from. Use keyed fields.
type Options struct {
	_ struct{}

	// Params are all that the store's snapshots hold, and Checks the rules across them.
	Params []Descriptor
	Checks []Check
	// Defaults replaces the defaults of parameters, such as a library's, by name. The values are spelled as
	// in a variable. They rank, print and explain as defaults, and a wrong one is an error.
	Defaults map[string]string
	// Sources are ranked in order: later ones win. Nil means those of Standard.
	Sources  []Source
	Standard Standard
	// Watch reloads whenever a file, a folder or a provider that can watch changes.
	Watch bool
	// ReloadOnSIGHUP reloads whenever the process gets that signal, as "systemctl reload" sends it.
	ReloadOnSIGHUP bool
	// Strict makes every warning an error.
	Strict bool
	// Lenient drops the warnings about unknown names. A mistyped name that is an error stays one.
	Lenient bool
	// Logger gets the warnings, and one line for each reload. Nil means standard error.
	Logger *zerolog.Logger
}

// forStore's error is about the declarations. Its options can be used all the same.
func (opts Options) forStore() (live.Options, error) {
	if opts.Sources == nil {
		opts.Sources = opts.Standard.Sources()
	}
	schema, err := param.NewSchema(param.AllOf(opts.Params), nil, opts.Defaults)
	return live.Options{
		Rules:   resolve.Rules{Schema: schema, Checks: resolve.Checks(opts.Checks), Strict: opts.Strict, Lenient: opts.Lenient},
		Sources: source.All(opts.Sources), Watch: opts.Watch, ReloadOnSIGHUP: opts.ReloadOnSIGHUP, Log: live.LoggerOr(opts.Logger),
	}, err
}

// Load blocks while it reads the sources once, and reports all that it finds. It neither logs nor
// watches. It panics on a declaration that makes no sense.
func Load(ctx context.Context, opts Options) Report {
	settings, err := opts.forStore()
	r := live.Load(ctx, settings)
	if wrong, ok := errors.AsType[*Error](err); ok {
		r = r.With(wrong.Problems)
	}
	return Report{Snapshot: (*Snapshot)(r.Snapshot), Problems: r.Problems, Checked: r.Checked, Unknown: r.Unknown}
}

// Store holds the current snapshot and replaces it, all or nothing, on a reload.
// Its methods are safe for concurrent use.
type Store live.Store

func (s *Store) live() *live.Store { return (*live.Store)(s) }

// ErrClosed is returned by calls that would change a closed store.
var ErrClosed = live.ErrClosed

// Open blocks while it reads the sources, and returns a store, which the caller must close. The
// context bounds only this call. Wrong settings give an *[Error], as do two parameters of one name.
// A declaration that makes no sense panics. In each case nothing is left open.
func Open(ctx context.Context, opts Options) (*Store, error) {
	settings, err := opts.forStore()
	if err != nil {
		return nil, err
	}
	s := (*Store)(live.New(settings))
	if err := s.live().Start(ctx, s.apply); err != nil {
		return nil, err
	}
	return s, nil
}

// apply is every change of a store, the first load included.
func (s *Store) apply(ctx context.Context, request live.Request) error {
	store := s.live()
	candidate := store.Propose(ctx, request)
	candidate.HoldBack(nil)
	if err := candidate.Err(); err != nil {
		return store.Reject(candidate, err)
	}
	store.Publish(candidate)
	store.Announce(candidate)
	return nil
}

func (s *Store) change(ctx context.Context, request live.Request) error {
	return s.live().Locked(ctx, func(ctx context.Context) error { return s.apply(ctx, request) })
}

// Reload reads every file and provider afresh and applies the result. It blocks until then, and
// first waits for a reload in progress. If it fails, the old values stay. A source that is
// missing or empty keeps its last values, with a warning, and so does an optional provider that
// gives no answer.
func (s *Store) Reload(ctx context.Context) error { return s.change(ctx, live.Reload()) }

// Set gives a parameter a value, spelled as in a variable, that outranks every source but an
// override. It blocks as [Store.Reload] does, but reads no source again. A value that an override
// outranks, or that waits for a restart, is no error. If it fails, the old values stay.
func (s *Store) Set(ctx context.Context, name, value string) error {
	return s.change(ctx, live.Assign(map[string]*string{name: &value}))
}

// SetAll is [Store.Set] for several values, which apply together or not at all.
func (s *Store) SetAll(ctx context.Context, values map[string]string) error {
	return s.change(ctx, live.AssignAll(values))
}

// Unset takes back what [Store.Set] gave a parameter, in the same manner.
func (s *Store) Unset(ctx context.Context, name string) error {
	return s.change(ctx, live.Assign(map[string]*string{name: nil}))
}

// Snapshot returns the current values, even after Close. It takes no lock and allocates nothing.
func (s *Store) Snapshot() *Snapshot { return (*Snapshot)(s.live().Snapshot()) }

// Stats returns the counts so far. It does not block.
func (s *Store) Stats() Stats { return s.live().Stats() }

// Subscribe calls notify with every later [Event], in order, until cancel or Close is called.
//
// The calls come from a goroutine of their own, so notify may block or reload without holding
// up the store. If it falls far behind, events are merged: no change is lost, but a merged
// event can have both Changes and the Err of its last reload. Neither Subscribe nor cancel
// blocks, and cancel does not wait for a call that has begun.
func (s *Store) Subscribe(notify func(Event)) (cancel func()) {
	return s.live().Subscribe(func(e live.Event) { notify(eventOf(e)) })
}

// Format prints the current snapshot, whatever the verb: the store's own fields hold secrets.
func (s *Store) Format(f fmt.State, verb rune) { s.Snapshot().Format(f, verb) }

// Close stops watching, cancels a reload in progress, and waits for it and for the
// subscribers, so a subscriber must not call it. An error is that of a provider's Unwatch, and
// the store is closed all the same. Later calls return the same result.
func (s *Store) Close() error { return s.live().Close() }
