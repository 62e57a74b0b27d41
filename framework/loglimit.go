package framework

import (
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// A logLimit keeps a module that fails again and again from flooding the log.
type logLimit struct {
	mu    sync.Mutex
	since time.Time
	lines map[string]int // on each subject since then
}

// admit returns the entry, or nil, which logs nothing, if its subject has had its lines for this minute.
func (l *logLimit) admit(entry *zerolog.Event, subject string) *zerolog.Event {
	const linesPerMinute = 6
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > time.Minute {
		l.since, l.lines = time.Now(), map[string]int{}
	}
	l.lines[subject]++
	switch {
	case l.lines[subject] < linesPerMinute:
		return entry
	case l.lines[subject] == linesPerMinute:
		return entry.Str("limit", "more lines like this are left out for up to a minute")
	}
	return nil
}

// limited is admit for one kind of line about the module.
func (m *module) limited(entry *zerolog.Event, kind string) *zerolog.Event {
	return m.host.rt.logLimit.admit(entry, kind+" of "+m.component.String())
}
