package main

import (
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/framework"
)

// An Input takes records from clients. A record is one line, without its line break.
type Input interface {
	// URL is where clients reach it.
	URL() string
}

// A Filter returns a record as it should go on, or false to drop it. It is safe for concurrent use.
type Filter func(record string) (string, bool)

// A Sink keeps lines. It is safe for concurrent use.
type Sink interface {
	// Write takes whole lines. Once it has returned nil, they survive a crash of the relay.
	Write(lines []byte) error
}

var (
	inputs  = framework.NewMany[Input]("input", "takes records from clients")
	filters = framework.NewMany[Filter]("filter", "changes or drops records, in the order of its list").Ordered()
	sinks   = framework.NewMany[Sink]("sink", "keeps every record that passes the filters")
)

// errNotStored is all that a client learns. The cause names files and servers, so it goes to the log.
var errNotStored = errors.New("not stored; try again later")

// A pipeline is an input's way to the current filters and sinks. An input that holds one stays open,
// with its connections, while they are swapped.
type pipeline struct {
	filters framework.Ref[[]Filter]
	sinks   framework.Ref[[]Sink]
	log     zerolog.Logger
}

func newPipeline(h *framework.Host) *pipeline {
	oncePerSecond := &zerolog.BurstSampler{Burst: 1, Period: time.Second}
	return &pipeline{filters: filters.Ref(h), sinks: sinks.Ref(h), log: h.Logger().Sample(oncePerSecond)}
}

// deliver returns nil once every sink has the records that pass the filters.
func (p *pipeline) deliver(records []string) error {
	var lines []byte
	err := p.filters.Use(func(chain []Filter) error {
		lines = applyChain(chain, records)
		return nil
	})
	if err == nil && len(lines) > 0 {
		err = p.sinks.Use(func(open []Sink) error { return writeAll(open, lines) })
	}
	if err != nil {
		p.log.Error().Err(err).Msg("refusing records")
		return errNotStored
	}
	return nil
}

func applyChain(chain []Filter, records []string) (lines []byte) {
nextRecord:
	for _, record := range records {
		for _, filter := range chain {
			changed, keep := filter(record)
			if !keep {
				continue nextRecord
			}
			record = changed
		}
		lines = append(append(lines, record...), '\n')
	}
	return lines
}

func writeAll(open []Sink, lines []byte) error {
	for _, sink := range open {
		if err := sink.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

// recordOf takes the line break, LF or CRLF, off a line.
func recordOf(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}
