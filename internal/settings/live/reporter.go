package live

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
)

// The fields of a store's log entries.
const (
	LogKindField  = "settings"
	LogPlaceField = "place"
)

// Stats counts a store's reloads, and its calls of Set and Unset. One that changes nothing counts
// as neither applied nor rejected.
type Stats struct {
	// Applied includes the edits that were valid, but are outranked or wait for a restart.
	Applied, Rejected uint64
	// Generation is 1 at the start, and grows by one with each change of the values in effect.
	Generation uint64
	// LastSuccess is when the sources were last found valid, which may have been at the start.
	LastSuccess time.Time
	// Err is why the sources are rejected as they stand, and nil when they are in effect.
	Err error
}

// A reporter counts, logs and delivers the outcome of each change.
type reporter struct {
	stats       atomic.Pointer[Stats]
	subscribers subscribers
	log         zerolog.Logger
	quiet       bool
	outcomes    zerolog.Logger // the same, unless quiet
}

func newReporter(opts Options) *reporter {
	r := &reporter{log: opts.Log, quiet: opts.Quiet, outcomes: opts.Log}
	if opts.Quiet {
		r.outcomes = zerolog.Nop()
	}
	r.stats.Store(&Stats{})
	return r
}

func (c *Candidate) readSources() bool {
	return c.request.kind != assign && c.request.kind != readNothing
}

func (r *reporter) applied(c *Candidate, modules []ModuleChange) {
	if c.before == nil {
		r.stats.Store(&Stats{Generation: 1, LastSuccess: time.Now()})
		return
	}
	if c.request.IsZero() {
		r.subscribers.publish(Event{Time: time.Now(), Snapshot: c.Snapshot, Modules: modules, before: c.before})
		return
	}
	event := newEvent(c.before, c.Snapshot)
	event.Modules = modules
	stats := *r.stats.Load()
	recovered := stats.Err != nil && c.readSources()
	if recovered {
		stats.Err = nil
	}
	if stats.Err == nil {
		stats.LastSuccess = event.Time
	}
	if event.changesSettings() || len(modules) > 0 {
		stats.Applied++
	}
	if len(event.Changes) > 0 {
		stats.Generation++
	}
	r.stats.Store(&stats)

	r.logWarnings(event.Warnings)
	switch {
	case len(event.Pending)+len(event.Outranked) > 0:
		r.outcomes.Warn().Str(LogKindField, "reload").Msg("settings " + event.String())
	case len(event.Changes) > 0:
		r.outcomes.Info().Str(LogKindField, "reload").Msg("settings " + event.String())
	case len(modules) > 0:
		r.outcomes.Info().Str(LogKindField, "reload").Msg(event.String())
	case recovered:
		r.outcomes.Info().Str(LogKindField, "recovery").Msg("settings are valid again, and unchanged")
	}
	// A quiet store has no other way to tell of a new warning.
	if event.changesSettings() || len(modules) > 0 || r.quiet && len(event.Warnings) > 0 {
		r.subscribers.publish(event)
	}
}

func (r *reporter) rejected(c *Candidate, err error) {
	stats := *r.stats.Load()
	alreadySaid := c.repeated && stats.Err != nil && stats.Err.Error() == err.Error()
	if alreadySaid || c.request.kind == readNothing {
		return
	}
	stats.Rejected++
	if c.readSources() {
		stats.Err = err
	}
	r.stats.Store(&stats)
	event := Event{Time: time.Now(), Snapshot: c.before, Err: err, before: c.before}
	r.outcomes.Error().Str(LogKindField, "reload").Msg("settings " + event.String())
	r.subscribers.publish(event)
}

func (r *reporter) logWarnings(warnings []problem.Problem) {
	for i, w := range warnings {
		if i == problem.Shown {
			r.outcomes.Warn().Str(LogKindField, "count").Msgf("and %d more warnings", len(warnings)-i)
			return
		}
		entry := r.outcomes.Warn().Str(LogKindField, "warning")
		if w.Source.Kind == problem.KindDefault {
			entry.Msg(w.Message)
		} else {
			entry.Stringer(LogPlaceField, w.Source).Msg(w.Source.String() + ": " + w.Message)
		}
	}
}

func (r *reporter) subscribe(notify func(Event)) (cancel func()) {
	return r.subscribers.add(func(event Event) {
		defer func() {
			if cause := recover(); cause != nil {
				text := resolve.Redact(fmt.Sprint(cause), event.Snapshot, event.before)
				r.log.Error().Str("panic", printable.Escape(text)).Msg("a subscriber to the settings panicked")
			}
		}()
		notify(event)
	})
}
