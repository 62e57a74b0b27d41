package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/screen"
)

// A log puts a runtime's log on a command's standard error. Warnings about settings get the
// form that they have in every command, and reloads are left for watch to report.
type log struct {
	out io.Writer

	mu      sync.Mutex
	opening bool
	held    [][]byte // the warnings about settings, while opening
}

func newLog(out io.Writer) *log { return &log{out: out, opening: true} }

func (l *log) logger() *zerolog.Logger {
	return new(zerolog.New(l).With().Timestamp().Logger())
}

// release prints what was held while the runtime opened.
func (l *log) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opening = false
	for _, entry := range l.held {
		_ = l.print(entry) // there is nowhere else to say it
	}
	l.held = nil
}

func (l *log) Write(entry []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(entry), l.print(entry)
}

func (l *log) print(entry []byte) error {
	var fields map[string]any
	if err := json.Unmarshal(entry, &fields); err != nil {
		return err
	}
	p := newPage(l.out)
	message, _ := fields[zerolog.MessageFieldName].(string)
	switch kind := fields[config.LogKindField]; {
	case fields["component"] != nil: // its fields are its own
	case kind == "reload":
		return nil
	case kind != nil && l.opening:
		l.held = append(l.held, bytes.Clone(entry))
		return nil
	case kind == "count":
		p.Line(screen.Escape(message))
		return p.Flush()
	case kind == "warning":
		warning := config.Problem{Severity: config.SeverityWarning, Source: config.Origin{Kind: config.KindDefault}, Message: message}
		if place, ok := fields[config.LogPlaceField].(string); ok {
			warning.Source, warning.Message = config.Origin{Name: place}, strings.TrimPrefix(message, place+": ")
		}
		p.Problem(warning)
		return p.Flush()
	}
	var text bytes.Buffer
	console := zerolog.ConsoleWriter{Out: &text, NoColor: true, TimeFormat: time.TimeOnly}
	if fields["component"] == nil {
		console.FieldsExclude = []string{config.LogKindField}
	}
	if _, err := console.Write(entry); err != nil {
		return err
	}
	p.Line(screen.Escape(string(bytes.TrimSuffix(text.Bytes(), []byte("\n")))))
	return p.Flush()
}
