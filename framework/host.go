package framework

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

// Host is what a runtime gives to one module. The module may keep it until it is closed.
// Its methods are safe for concurrent use and do not block.
type Host struct {
	rt       *Runtime
	module   *module
	snapshot atomic.Pointer[config.Snapshot]
	previous atomic.Pointer[handover]
	log      zerolog.Logger

	mu    sync.Mutex
	hooks hooks
}

type hooks struct {
	closers               []func(context.Context) error
	vetoes                []func(*config.Snapshot) error
	changes               []func(*config.Snapshot)
	setVetoes, setChanges []setHook
}

// A setHook follows the active set of a retained framework.
type setHook struct {
	framework *frameworkEntry
	call      func(set any) error
}

// Snapshot returns the settings that the module runs under: those that it is opened with, and
// then those of each reload that keeps it. It takes no lock and allocates nothing.
func (h *Host) Snapshot() *config.Snapshot { return h.snapshot.Load() }

// Logger returns the component's logger, whose level follows its verbosity parameter.
func (h *Host) Logger() *zerolog.Logger { return &h.log }

// Verbosity returns the level that the logger follows now: the component's own, or else its framework's.
// It is for a line that belongs between two of the logger's levels.
func (h *Host) Verbosity() config.Verbosity { return h.module.component.verbosity(h.Snapshot()) }

// Priority returns the component's priority, as the settings give it.
func (h *Host) Priority() int { return h.module.component.priorityIn(h.Snapshot()) }

// Instance returns the name of the instance that the module is, or "" if it is none. See [Component.Named].
func (h *Host) Instance() string { return h.module.component.info.Instance }

// Go runs a function in a goroutine that the module owns. Its context ends when the module closes, and
// it must then return. The wait for that is a closing step, which the first call of Go adds. If the function
// returns an error or panics before that, the module has failed: see [Host.Fail].
//
// Closing steps run last first. So add a step that ends the function, such as closing its listener, after
// calling Go; added before, it runs only once the wait has taken DrainTimeout.
//
// Go can be called at any time. It does nothing in a dry run, or once the module is closing.
func (h *Host) Go(run func(context.Context) error) { h.module.startGoroutine(run) }

// Fail says that the module cannot serve any more. It is soon taken out of service and closed, and has
// the state [Failed]. It opens again through [Component.Retry], [Runtime.Reopen], [Runtime.Reload] or a
// change to one of its parameters. A module that must stay until a restart closes only with the runtime.
func (h *Host) Fail(cause error) { h.module.fail(cmp.Or(cause, errors.New("no cause was given"))) }

// DryRun reports whether the module is opened only to see that it opens, as the commands
// components and watch do. The program itself may be running beside it, so the open function
// should not take its ports or change its data.
func (h *Host) DryRun() bool { return h.rt.dryRun }

// OnClose adds a step to closing the module. The steps run once, last first, after its last
// caller and its dependents have gone. They also run if the open function fails.
func (h *Host) OnClose(step func(context.Context) error) {
	h.register(func(hooks *hooks) { hooks.closers = append(hooks.closers, step) })
}

// OnVeto adds a function that sees each new snapshot in which a live parameter of the module
// differs, before it applies. Its error rejects the reload. It must change nothing.
// A reload from it is an error.
func (h *Host) OnVeto(veto func(next *config.Snapshot) error) {
	h.register(func(hooks *hooks) { hooks.vetoes = append(hooks.vetoes, veto) })
}

// OnChange adds a function that is called when a live parameter of the module has changed,
// before the reload returns and while callers use the module. A reload from it is an error.
func (h *Host) OnChange(changed func(now *config.Snapshot)) {
	h.register(func(hooks *hooks) { hooks.changes = append(hooks.changes, changed) })
}

func (h *Host) register(add func(*hooks)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	add(&h.hooks)
}

func (h *Host) registered() hooks {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.hooks
}
