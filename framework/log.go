package framework

import (
	"slices"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
)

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
	component *componentEntry
	snapshot  func() *config.Snapshot
}

func (l liveLevel) Sample(level zerolog.Level) bool {
	return level >= levelOf(l.component.verbosity(l.snapshot()))
}

// Run holds the level where sampling is off: by zerolog.DisableSampling, or in a child with a
// sampler of its own.
func (l liveLevel) Run(event *zerolog.Event, level zerolog.Level, _ string) {
	if !l.Sample(level) {
		event.Discard()
	}
}

func (c *componentEntry) verbosity(s *config.Snapshot) config.Verbosity {
	if own := resolve.Value[config.Verbosity](resolved(s), c.verbose); own != 0 {
		return own
	}
	return c.framework.verbose.Get(s)
}

// logger returns the component's logger under the settings that snapshot gives.
func (c *componentEntry) logger(base zerolog.Logger, snapshot func() *config.Snapshot) zerolog.Logger {
	if base.GetLevel() == zerolog.Disabled {
		return base
	}
	level := liveLevel{c, snapshot}
	return base.With().Str("component", c.String()).Logger().Level(zerolog.TraceLevel).Sample(level).Hook(level)
}

// withoutLogLevels drops the parameters that the component's logger reads. They are not the component's own concern.
func (c *componentEntry) withoutLogLevels(params []*param.Declaration) []*param.Declaration {
	own, base := c.verbose.ID, param.Of(c.framework.verbose).ID
	return slices.DeleteFunc(params, func(d *param.Declaration) bool { return d.ID == own || d.ID == base })
}
