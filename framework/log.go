package framework

import (
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

func baseLogger(given *zerolog.Logger) zerolog.Logger {
	if given != nil {
		return *given
	}
	return zerolog.New(zerolog.ConsoleWriter{
		Out: os.Stderr, NoColor: true, TimeFormat: time.TimeOnly, FieldsExclude: []string{config.LogKindField, config.LogPlaceField},
	}).With().Timestamp().Logger()
}

// levelOf returns the least level that a verbosity lets through.
func levelOf(v config.Verbosity) zerolog.Level {
	switch {
	case v < 0:
		return zerolog.Disabled
	case v == 0:
		return zerolog.WarnLevel
	case v < 60:
		return zerolog.InfoLevel
	case v < 80:
		return zerolog.DebugLevel
	}
	return zerolog.TraceLevel
}

// liveLevel is a zerolog sampler. A logger's own level is copied into its children and cannot
// change, but its sampler is asked for every event, before any field is built.
type liveLevel struct {
	member   *member
	snapshot func() *config.Snapshot
}

func (l liveLevel) Sample(level zerolog.Level) bool {
	return level >= levelOf(l.member.verbosity(l.snapshot()))
}

// Run holds the level where sampling is off: by zerolog.DisableSampling, or in a child with a
// sampler of its own.
func (l liveLevel) Run(event *zerolog.Event, level zerolog.Level, _ string) {
	if !l.Sample(level) {
		event.Discard()
	}
}

func (m *member) verbosity(s *config.Snapshot) config.Verbosity {
	if own := m.verbose.Get(s); own != 0 {
		return own
	}
	return m.family.verbose.Get(s)
}

// logger returns the component's logger under the settings that snapshot gives.
func (m *member) logger(base zerolog.Logger, snapshot func() *config.Snapshot) zerolog.Logger {
	if base.GetLevel() == zerolog.Disabled {
		return base
	}
	level := liveLevel{m, snapshot}
	return base.With().Str("component", m.String()).Logger().Level(zerolog.TraceLevel).Sample(level).Hook(level)
}
