package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

// Options says where a runtime's settings come from, and how it opens its components.
// Use keyed fields.
type Options struct {
	_ struct{}

	// Params and Checks are the program's own, which belong to no component.
	Params []config.Descriptor
	Checks []config.Check
	// Sources are ranked in order: later ones win. Nil means those of Standard.
	Sources  []config.Source
	Standard config.Standard
	// Watch reloads whenever a file, a folder or a provider that can watch changes.
	Watch bool
	// Strict makes every warning an error.
	Strict bool
	// Lenient passes over names that may be another program's in silence.
	Lenient bool
	// Logger gets the warnings, and one line for each reload. It is the parent of each component's
	// logger, whose level is the component's verbosity. Nil means standard error.
	Logger *zerolog.Logger

	// Only names the frameworks to open, with those that they need. Empty means all.
	// [Runtime.Require] opens another later.
	Only []string
	// DryRun tells the modules, through [Host.DryRun], that they are opened only to be looked at.
	DryRun bool
	// Timeout ends the context of an open function during a reload, and that of a module's
	// closing steps. The default is 30 seconds.
	Timeout time.Duration
	// DrainTimeout is how long a reload waits for the callers of an exclusive or stateful
	// module before it gives up. For other modules a wait this long draws a warning.
	// The default is 5 seconds.
	DrainTimeout time.Duration
}

// Runtime holds one set of settings and the modules that they select. Runtimes share nothing.
// Its methods are safe for concurrent use.
type Runtime struct {
	state   atomic.Pointer[state]
	indexes map[*definition]int // of each framework in the plan

	plan                  *plan
	store                 *config.Store
	log                   zerolog.Logger
	timeout, drainTimeout time.Duration
	dryRun                bool
	retirement            retirement
	// reloading run a reload, and awaited a subscriber or a closing step.
	reloading, awaited goroutines

	// turn is held from the start of a transition to its commit. life ends when closing begins.
	turn chan struct{}
	life context.Context
	end  context.CancelFunc

	// patience ends when a caller of Close stops waiting, which hurries the closing steps.
	patience context.Context
	giveUp   context.CancelFunc
	closing  sync.Once
	done     chan struct{}
	closeErr error
}

// Load blocks while it reads and checks the components' settings, as [config.Load] does, and opens
// none of them. Its error is about the declarations, such as a cycle; the report has the rest.
func Load(ctx context.Context, opts Options, components ...*Component) (config.Report, error) {
	p, err := newPlan(components, opts.Only)
	if err != nil {
		return config.Report{}, err
	}
	return config.Load(ctx, p.storeOptions(opts)), nil
}

// Open blocks while it reads the settings and opens the components that they select. The caller
// must close the runtime. The context bounds only this call. Wrong settings give a *[config.Error],
// and components that do not open an *[OpenError]; after any error nothing is left open.
func Open(ctx context.Context, opts Options, components ...*Component) (*Runtime, error) {
	p, err := newPlan(components, opts.Only)
	if err != nil {
		return nil, err
	}
	if opts.Timeout < 0 || opts.DrainTimeout < 0 {
		return nil, errors.New("the options Timeout and DrainTimeout cannot be negative")
	}
	rt := &Runtime{
		plan: p, indexes: map[*definition]int{}, log: baseLogger(opts.Logger), done: make(chan struct{}), dryRun: opts.DryRun,
		timeout: cmp.Or(opts.Timeout, 30*time.Second), drainTimeout: cmp.Or(opts.DrainTimeout, 5*time.Second),
	}
	rt.retirement.lingering = map[*view]struct{}{}
	rt.patience, rt.giveUp = context.WithCancel(context.WithoutCancel(ctx))
	rt.turn = make(chan struct{}, 1)
	rt.life, rt.end = context.WithCancel(context.Background())
	rt.state.Store(&state{selections: make([]selection, len(p.families))})
	for _, f := range p.families {
		rt.indexes[f.definition] = f.index
	}
	store := p.storeOptions(opts)
	store.Logger, store.Hooks.Prepare = &rt.log, rt.prepare
	store.Hooks.Defer = func(name string, next *config.Snapshot) bool { return p.needsRestart(rt.state.Load(), name, next) }
	if rt.store, err = config.Open(ctx, store); err != nil {
		rt.giveUp()
		rt.end()
		return nil, err
	}
	return rt, nil
}

// Snapshot returns the current settings, of every component whether selected or not.
// It takes no lock and allocates nothing.
func (rt *Runtime) Snapshot() *config.Snapshot { return rt.state.Load().snapshot }

// Components returns the state of every component, by framework and then by falling priority.
// It does not block.
func (rt *Runtime) Components() []Status { return rt.plan.statuses(rt.state.Load()) }

// Subscribe is as [config.Store.Subscribe]. An event comes after its modules are published.
func (rt *Runtime) Subscribe(notify func(config.Event)) (cancel func()) {
	return rt.store.Subscribe(func(event config.Event) {
		defer rt.awaited.join()()
		notify(event)
	})
}

// Stats is as [config.Store.Stats].
func (rt *Runtime) Stats() config.Stats { return rt.store.Stats() }

// Reload reads the sources afresh and swaps the modules that the changes touch. It blocks until
// then, and first waits for a reload in progress. From an open function or a hook, which run
// inside a reload, it is an error.
//
// If it fails, the old settings and modules still serve, but for any that closed for an exclusive
// swap and could not open again, as the error then says. If it succeeds, it waits up to a second for
// the replaced modules to close; one that a caller holds for longer closes when that call returns.
func (rt *Runtime) Reload(ctx context.Context) error { return rt.change(ctx, rt.store.Reload) }

// Set is as [config.Store.Set], and swaps modules as [Runtime.Reload] does.
func (rt *Runtime) Set(ctx context.Context, name, value string) error {
	return rt.change(ctx, func(ctx context.Context) error { return rt.store.Set(ctx, name, value) })
}

// Unset is as [config.Store.Unset], and swaps modules as [Runtime.Reload] does.
func (rt *Runtime) Unset(ctx context.Context, name string) error {
	return rt.change(ctx, func(ctx context.Context) error { return rt.store.Unset(ctx, name) })
}

// retiredKey holds, in a reload's context, where its caller wants the replaced views.
type retiredKey struct{ rt *Runtime }

func (rt *Runtime) change(ctx context.Context, reload func(context.Context) error) error {
	if rt.reloading.includeCaller() {
		return errNestedReload
	}
	var retired []*view
	err := reload(context.WithValue(ctx, retiredKey{rt}, &retired))
	if len(retired) == 0 || usesOnStack() > 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, v := range retired {
		select {
		case <-v.gone:
		case <-ctx.Done():
		}
	}
	return err
}

// Format prints the current snapshot, whatever the verb: the modules may hold secrets.
func (rt *Runtime) Format(f fmt.State, verb rune) { rt.Snapshot().Format(f, verb) }

// Close stops watching, waits for subscribers and for calls of Use, and closes every module,
// dependents first. It returns their errors, and later calls return the same.
//
// If ctx ends first, the error says what Close was waiting for, and the closing goes on; call
// Close again to wait for it. A context that has already ended, as one for a signal has, still
// allows DrainTimeout. So does a call from inside Use. From a subscriber, an open function, a
// hook or a closing step, Close starts the closing and returns an error at once.
func (rt *Runtime) Close(ctx context.Context) error {
	rt.closing.Do(func() { go rt.shutDown() })
	if rt.reloading.includeCaller() || rt.awaited.includeCaller() {
		return errNestedClose
	}
	if ended := ctx.Err() != nil; ended || usesOnStack() > 0 {
		if ended {
			ctx = context.WithoutCancel(ctx)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rt.drainTimeout)
		defer cancel()
	}
	defer rt.giveUp()
	select {
	case <-rt.done:
		return rt.closeErr
	case <-ctx.Done():
	}
	waits := []string{"a reload or a subscriber to return"}
	for i, v := range rt.retirement.views() {
		waits = append(waits[:i], v.holdUp())
	}
	return fmt.Errorf("closing still waits for %s: %w", strings.Join(waits, " and "), ctx.Err())
}

func (rt *Runtime) shutDown() {
	defer close(rt.done)
	storeErr := rt.store.Close()
	rt.end()
	rt.turn <- struct{}{} // for good
	last := *rt.state.Load()
	last.closed = true
	rt.state.Store(&last)
	var views []*view
	for _, chosen := range last.selections {
		if chosen.view != nil {
			views = append(views, chosen.view)
		}
	}
	rt.retirement.beginClosing()
	rt.retire(views)
	rt.closeErr = errors.Join(storeErr, rt.retirement.finish())
}
