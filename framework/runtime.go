package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/live"
)

// Options says where a runtime's settings come from, and how it opens its components.
// Use keyed fields.
type Options struct {
	_ struct{}

	// Params and Checks are the program's own, which belong to no component.
	Params []config.Descriptor
	Checks []config.Check
	// Defaults replaces the defaults of parameters, such as a library's, by name. The values are spelled as
	// in a variable. They rank, print and explain as defaults, and a wrong one is an error.
	Defaults map[string]string
	// Sources are ranked in order: later ones win. Nil means those of Standard.
	Sources  []config.Source
	Standard config.Standard
	// Watch reloads whenever a file, a folder or a provider that can watch changes.
	Watch bool
	// ReloadOnSIGHUP reloads whenever the process gets that signal, as "systemctl reload" sends it.
	ReloadOnSIGHUP bool
	// Strict makes every warning an error.
	Strict bool
	// Lenient passes over names that may be another program's in silence.
	Lenient bool
	// Logger gets the warnings, and one line for each reload. It is the parent of each component's
	// logger, whose level is the component's verbosity. Nil means standard error.
	Logger *zerolog.Logger
	// Quiet leaves the warnings about settings, and the line for each reload, out of the log. It is
	// for a program that reports them itself, from Snapshot().Warnings() and [Runtime.Subscribe].
	// A reload that only brings a new warning is then an event too.
	Quiet bool

	// Only names the frameworks to open. Empty means all. Any other opens when a component that
	// needs it is tried, or through [Runtime.Require].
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
	state    atomic.Pointer[state]
	registry *registry
	settings *live.Store

	log                   zerolog.Logger
	timeout, drainTimeout time.Duration
	dryRun, quiet         bool
	supervisor            *supervisor
	logLimit              logLimit
	retirement            retirement
	// reconciling holds the goroutine that reconciles, and awaited those that run a subscriber or a closing step.
	reconciling, awaited goroutines

	closing sync.Once
	// closeWait ends when a caller of Close stops waiting, which hurries the closing steps.
	closeWait                 context.Context
	stopWaiting               context.CancelFunc
	idleModulesClosed, closed chan struct{}
	closeErr                  error
}

// Load blocks while it reads and checks the components' settings, as [config.Load] does, and opens
// none of them. Its error is about the declarations, such as a cycle; the report has the rest.
func Load(ctx context.Context, opts Options, components ...*Component) (config.Report, error) {
	r, requested, err := newRegistry(opts, components)
	if err != nil {
		return config.Report{}, err
	}
	report := live.Load(ctx, r.settingsOptions(opts))
	nothingOpen := r.newState((*config.Snapshot)(report.Snapshot), requested)
	report = report.With(r.unfit(nothingOpen, requested, nothingOpen.snapshot))
	return config.Report{Snapshot: r.labelled(nothingOpen), Problems: report.Problems, Checked: report.Checked, Unknown: report.Unknown}, nil
}

// Open blocks while it reads the settings and opens the components that they select. The caller
// must close the runtime. The context bounds only this call. Wrong settings give a *[config.Error],
// and components that do not open an *[OpenError]; after any error nothing is left open.
func Open(ctx context.Context, opts Options, components ...*Component) (*Runtime, error) {
	r, requested, err := newRegistry(opts, components)
	if err != nil {
		return nil, err
	}
	if opts.Timeout < 0 || opts.DrainTimeout < 0 {
		return nil, errors.New("the options Timeout and DrainTimeout cannot be negative")
	}
	settings := r.settingsOptions(opts)
	rt := &Runtime{
		registry: r, settings: live.New(settings), log: settings.Log, dryRun: opts.DryRun, quiet: opts.Quiet,
		timeout: cmp.Or(opts.Timeout, 30*time.Second), drainTimeout: cmp.Or(opts.DrainTimeout, 5*time.Second),
		idleModulesClosed: make(chan struct{}), closed: make(chan struct{}),
	}
	rt.supervisor = newSupervisor(rt)
	rt.retirement.lingering, rt.retirement.leftovers = map[*view]struct{}{}, map[*frameworkEntry]*state{}
	rt.closeWait, rt.stopWaiting = context.WithCancel(context.WithoutCancel(ctx))
	rt.state.Store(r.newState(nil, requested))
	err = rt.settings.Start(ctx, func(ctx context.Context, settings live.Request) error {
		_, err := rt.reconcile(ctx, request{settings: settings})
		return err
	})
	if err != nil {
		rt.stopWaiting()
		rt.retirement.workers.Wait()
		return nil, err
	}
	rt.supervisor.start(ctx)
	return rt, nil
}

// Snapshot returns the current settings, of every component whether selected or not.
// It takes no lock and allocates nothing.
func (rt *Runtime) Snapshot() *config.Snapshot { return rt.state.Load().snapshot }

// Components returns the state of every component, by framework and then by falling priority.
// It does not block.
func (rt *Runtime) Components() []Status { return rt.statuses(rt.state.Load()) }

// Subscribe is as [config.Store.Subscribe]. An event comes after its modules are published.
func (rt *Runtime) Subscribe(notify func(config.Event)) (cancel func()) {
	return (*config.Store)(rt.settings).Subscribe(func(event config.Event) {
		defer rt.awaited.join()()
		notify(event)
	})
}

// Stats is as [config.Store.Stats].
func (rt *Runtime) Stats() config.Stats { return rt.settings.Stats() }

// Reload reads the sources afresh and swaps the modules that the changes touch. It also tries again what
// has declined or failed, which does not fail the reload if it does so again. It blocks until
// then, and first waits for a reload in progress. From an open function or a hook, which run
// inside a reload, it is an error.
//
// If it fails, the old settings and modules still serve, but for any that closed for an exclusive
// swap and could not open again, as the error then says. If it succeeds, it waits up to a second for
// the replaced modules to close; one that a caller holds for longer closes when that call returns.
func (rt *Runtime) Reload(ctx context.Context) error {
	return rt.change(ctx, request{settings: live.Reload()})
}

// Set is as [config.Store.Set], and swaps modules as [Runtime.Reload] does.
func (rt *Runtime) Set(ctx context.Context, name, value string) error {
	return rt.change(ctx, request{settings: live.Assign(map[string]*string{name: &value})})
}

// SetAll is as [config.Store.SetAll], and swaps modules as [Runtime.Reload] does.
func (rt *Runtime) SetAll(ctx context.Context, values map[string]string) error {
	return rt.change(ctx, request{settings: live.AssignAll(values)})
}

// Unset is as [config.Store.Unset], and swaps modules as [Runtime.Reload] does.
func (rt *Runtime) Unset(ctx context.Context, name string) error {
	return rt.change(ctx, request{settings: live.Assign(map[string]*string{name: nil})})
}

// Require opens a framework that [Options.Only] left out, and those that it needs, under the
// current settings. From then on it is like any other. If it was asked for before, Require does nothing.
//
// It blocks while a reload runs and while the modules open, each for at most Options.Timeout.
// Components that do not open give an *[OpenError]; the runtime is then as it was, and the call may
// be repeated. From an open function or a hook it is an error.
func (rt *Runtime) Require(ctx context.Context, framework Framework) error {
	f := rt.registry.byDefinition[framework.defined()]
	if f == nil {
		return fmt.Errorf("%s is %w: the runtime has no component of it", framework.Name(), ErrUnavailable)
	}
	if st := rt.state.Load(); st.requested[f.index] && !st.closed {
		return nil
	}
	return rt.change(ctx, request{require: f})
}

// Format prints the current snapshot, whatever the verb: the modules may hold secrets.
func (rt *Runtime) Format(f fmt.State, verb rune) { rt.Snapshot().Format(f, verb) }
