package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/framework"
)

// A log puts a runtime's log on a command's standard error. Warnings about settings get the
// form that they have in every command, and reloads are left for watch to report.
type log struct {
	out io.Writer

	mu      sync.Mutex
	opening bool
	held    [][]byte
	rt      *framework.Runtime
}

var (
	reloadMessage = regexp.MustCompile(`^settings (applied|pending restart|outranked|rejected, nothing changed): `)
	countMessage  = regexp.MustCompile(`^and \d+ more warnings$`)
)

func newLog(out io.Writer) *log { return &log{out: out, opening: true} }

func (l *log) logger() *zerolog.Logger {
	return new(zerolog.New(l).With().Timestamp().Logger())
}

// opened prints what waited for the runtime, which is nil if it did not open.
func (l *log) opened(rt *framework.Runtime) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opening, l.rt = false, rt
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
	if message, _ := fields[zerolog.MessageFieldName].(string); fields["component"] == nil {
		switch {
		case reloadMessage.MatchString(message):
			return nil
		case l.opening:
			// Only the runtime can tell which of these are about settings.
			l.held = append(l.held, bytes.Clone(entry))
			return nil
		case countMessage.MatchString(message):
			p.line(message)
			return p.flush()
		case l.rt != nil:
			for _, warning := range l.rt.Snapshot().Warnings() {
				if message == warning.Source.String()+": "+warning.Message {
					p.problem(warning)
					return p.flush()
				}
			}
		}
	}
	var text bytes.Buffer
	if _, err := (zerolog.ConsoleWriter{Out: &text, NoColor: true, TimeFormat: time.TimeOnly}).Write(entry); err != nil {
		return err
	}
	p.line(escape(string(bytes.TrimSuffix(text.Bytes(), []byte("\n")))))
	return p.flush()
}
