package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

// A log puts a runtime's log on a command's standard error. Warnings about settings get the
// form that they have in every command, and reloads are left for watch to report.
type log struct {
	out io.Writer

	mu       sync.Mutex
	held     [][]byte
	warnings func() []config.Problem // nil while the runtime opens
}

var (
	reloadMessage = regexp.MustCompile(`^settings (applied|pending restart|outranked|rejected, nothing changed): `)
	countMessage  = regexp.MustCompile(`^and \d+ more warnings$`)
)

func newLog(out io.Writer) *log { return &log{out: out} }

func (l *log) logger() *zerolog.Logger {
	return new(zerolog.New(l).With().Timestamp().Logger())
}

// release prints what was held while the runtime opened. Warnings gives those in effect.
func (l *log) release(warnings func() []config.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.warnings = warnings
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
		case l.warnings == nil:
			// Only the runtime can tell which of these are about settings.
			l.held = append(l.held, bytes.Clone(entry))
			return nil
		case countMessage.MatchString(message):
			p.line(message)
			return p.flush()
		default:
			for _, warning := range l.warnings() {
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
