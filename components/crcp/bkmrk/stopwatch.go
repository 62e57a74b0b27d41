package bkmrk

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/framework"
)

type stopwatch struct {
	start, last time.Time
	phases      []string
	times       []time.Duration
}

func startStopwatch() *stopwatch {
	now := time.Now()
	return &stopwatch{start: now, last: now}
}

func (s *stopwatch) lap(phase string) {
	now := time.Now()
	s.phases, s.times, s.last = append(s.phases, phase), append(s.times, now.Sub(s.last)), now
}

// log only names a level, and so passes the filter: the user asked for this line, whatever the verbosity.
func (s *stopwatch) log(h *framework.Host) {
	event := h.Logger().Log().Stringer(zerolog.LevelFieldName, zerolog.InfoLevel)
	for i, phase := range s.phases {
		event.Float64(phase, s.times[i].Round(time.Microsecond).Seconds())
	}
	event.Float64("total", s.last.Sub(s.start).Round(time.Microsecond).Seconds()).Msg("timing, in seconds")
}
