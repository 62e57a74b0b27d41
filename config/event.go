package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/difference"
)

// Event is the outcome of a reload that changed something, or was rejected.
// Its slices are shared between subscribers, so do not change them.
type Event struct {
	Time time.Time
	// Snapshot holds the values in effect after the reload.
	Snapshot *Snapshot
	// Changes are the values that changed.
	Changes []Change
	// Pending are edits that wait for a restart. One that was taken back has New equal to Old.
	Pending []Change
	// Outranked are edits without effect. Old stays, and Source is the stronger source that sets it.
	Outranked []Change
	// Err is why the reload was rejected, or nil.
	Err error

	before *Snapshot
}

// Change is a parameter's step from one value to another, spelled as [Setting.Value] is.
// If only a hidden part changed, Old and New read alike.
type Change struct {
	Name   string `json:"name"`
	Old    string `json:"old"`
	New    string `json:"new"`
	Source Origin `json:"source"`
}

func eventBetween(before, after *Snapshot) Event {
	event := Event{Time: time.Now(), Snapshot: after, before: before}
	if before == nil {
		return event
	}
	for i, d := range after.schema.params {
		was, is := &before.values[i], &after.values[i]
		change := func(text string, at Origin) Change {
			return Change{Name: d.info.Name, Old: event.shown(d, was.text), New: event.shown(d, text), Source: at}
		}
		switch wanted := is.afterRestart(); {
		case !was.equal(is.reading):
			event.Changes = append(event.Changes, change(is.text, *is.origin))
		case !was.afterRestart().equal(wanted.reading):
			event.Pending = append(event.Pending, change(wanted.text, *wanted.origin))
		default:
			for _, lost := range wanted.shadowed {
				if lost.text != is.text && !was.afterRestart().lists(lost) {
					edit := change(lost.text, *wanted.origin)
					if d.confidential() { // the text need not be valid, so its secret fields cannot be told
						edit.New = d.shown(lost.text)
					}
					event.Outranked = append(event.Outranked, edit)
				}
			}
		}
	}
	return event
}

// shown hides the secrets from both before and after the event in a value of d.
func (e Event) shown(d *declaration, text string) string {
	if text == d.fallback.text {
		return e.Snapshot.shown(d, text)
	}
	return d.shownValue(text, e.before.secrets.inValues(), e.Snapshot.secrets.inValues())
}

func (v *value) afterRestart() *value {
	if v.pending != nil {
		return v.pending
	}
	return v
}

// lists reports whether the same source already gave that value, on whichever line.
func (v *value) lists(candidate shadow) bool {
	return slices.ContainsFunc(v.shadowed, func(s shadow) bool {
		return s.text == candidate.text && s.origin.Name == candidate.origin.Name
	})
}

func (e Event) empty() bool {
	return len(e.Changes)+len(e.Pending)+len(e.Outranked) == 0 && e.Err == nil
}

// String describes the event on one line, without secrets or control characters. Of a
// structured value it gives the parts that changed.
func (e Event) String() string {
	var parts []string
	list := func(heading string, changes []Change, describe func(c Change, from, to string) string) {
		var items []string
		rest := 0
		for _, c := range changes {
			for _, step := range difference.Steps(c.Name, c.Old, c.New) {
				if c.Name = step.Path; len(items) < shownProblems {
					items = append(items, describe(c, step.From, step.To))
				} else {
					rest++
				}
			}
		}
		if rest > 0 {
			items = append(items, fmt.Sprintf("and %d more", rest))
		}
		if len(items) > 0 {
			parts = append(parts, heading+": "+strings.Join(items, ", "))
		}
	}
	list("applied", e.Changes, func(c Change, from, to string) string { return c.Name + " " + from + " -> " + to })
	list("pending restart", e.Pending, func(c Change, from, to string) string {
		if c.Old == c.New && !strings.Contains(c.Old, hidden) {
			return c.Name + " no longer"
		}
		return c.Name + " " + from + " -> " + to
	})
	list("outranked", e.Outranked, func(c Change, from, to string) string {
		return fmt.Sprintf("%s = %s (%s keeps it at %s)", c.Name, to, c.Source, from)
	})
	if e.Err != nil {
		parts = append(parts, "rejected, the old values stay: "+printable.Escape(strings.ReplaceAll(e.Err.Error(), "\n", "; ")))
	}
	return strings.Join(parts, "; ")
}

// Fields of a store's log entries, for code that sorts them: the wording of a message may change.
const (
	// LogKindField is "reload" for an [Event], "recovery" when rejected sources are valid again,
	// "warning" for a [Problem], and "count" for the number of warnings that were left out.
	LogKindField = "settings"
	// LogPlaceField is the [Origin] of a warning, unless that is a default.
	LogPlaceField = "place"
)

// announce counts, logs and delivers the outcome of a reload. The sources' own error, if any, is standing.
func (s *Store) announce(event Event, err, standing error) {
	stats := s.Stats()
	recovered := stats.Err != nil && standing == nil
	stats.Err = standing
	if err != nil {
		if s.life.Err() != nil {
			return // closing cut it short
		}
		event = Event{Time: time.Now(), Snapshot: s.Snapshot(), Err: err, before: s.Snapshot()}
		stats.Rejected++
	} else {
		if !event.empty() {
			stats.Applied++
		}
		if standing == nil {
			stats.LastSuccess = event.Time
		}
		s.logWarnings(newWarnings(event.before, event.Snapshot))
	}
	s.stats.Store(&stats)
	switch {
	case err != nil:
		s.log.Error().Str(LogKindField, "reload").Msg("settings " + event.String())
	case len(event.Pending)+len(event.Outranked) > 0:
		s.log.Warn().Str(LogKindField, "reload").Msg("settings " + event.String())
	case len(event.Changes) > 0:
		s.log.Info().Str(LogKindField, "reload").Msg("settings " + event.String())
	case recovered:
		s.log.Info().Str(LogKindField, "recovery").Msg("settings are valid again, and unchanged")
	}
	if !event.empty() {
		s.subscribers.publish(event)
	}
}

// newWarnings leaves out what was said before, even if its line has moved.
func newWarnings(before, after *Snapshot) []Problem {
	said := map[[2]string]bool{}
	for _, w := range before.warnings {
		said[[2]string{w.Source.Name, w.Message}] = true
	}
	return slices.DeleteFunc(after.Warnings(), func(w Problem) bool { return said[[2]string{w.Source.Name, w.Message}] })
}

func (s *Store) logWarnings(warnings []Problem) {
	for i, w := range warnings {
		if i == shownProblems {
			s.log.Warn().Str(LogKindField, "count").Msgf("and %d more warnings", len(warnings)-i)
			return
		}
		if entry := s.log.Warn().Str(LogKindField, "warning"); w.Source.Kind == KindDefault {
			entry.Msg(w.Message)
		} else {
			entry.Stringer(LogPlaceField, w.Source).Msg(w.Source.String() + ": " + w.Message)
		}
	}
}
