package openmpi

import (
	"errors"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
)

// This file compares what a parameter file means with what Open MPI finds in it.

// mostBadLines is where a file is taken for something other than a parameter file.
const mostBadLines = 1000

var errJunk = errors.New("more than 1,000 lines are no settings, so this is no parameter file")

// A confLine is both readings of one line.
type confLine struct {
	at    config.Origin
	text  string
	meant []conflex.Token // its settings
	bad   conflex.Token   // has an Err if the line cannot be read to its end
	seen  []sighting
	// complaint says that Open MPI prints a parse error.
	complaint bool
	// unended says that the file ends without a line end here.
	unended bool
}

// parseConf returns the settings of a file in Open MPI's syntax, or an error if it is refused whole.
func (l *load) parseConf(file config.Origin, data []byte) ([]*entry, error) {
	text, err := scalar.Decode(data)
	if err != nil {
		return nil, err
	}
	tokens, err := lexSettings(text)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(string(data), string(text)) {
		l.report(config.SeverityError, "", file, "the file is in UTF-16, of which Open MPI reads nothing; save it as UTF-8")
		return l.allLost(file, tokens), nil
	}
	found := scanFile(string(data))
	if len(found.settings) > limit.Settings {
		return nil, limit.ErrSettings
	}
	var entries []*entry
	var harmless []confLine
	for source := range strings.Lines(string(data)) {
		file.Line++
		line := confLine{at: file, text: strings.TrimRight(source, "\r\n"), unended: !strings.HasSuffix(source, "\n")}
		line.meant = takeWhile(&tokens, func(t conflex.Token) bool { return t.Line == file.Line })
		if n := len(line.meant); n > 0 && line.meant[n-1].Err != nil {
			line.meant, line.bad = line.meant[:n-1], line.meant[n-1]
		}
		line.seen = takeWhile(&found.settings, func(s sighting) bool { return s.line == file.Line })
		line.complaint = len(takeWhile(&found.complaints, func(n int) bool { return n == file.Line })) > 0
		if slices.ContainsFunc(line.seen, func(s sighting) bool { return len(s.raw) > limit.ValueBytes }) {
			return nil, limit.ErrValue
		}
		before := len(l.problems)
		entries = append(entries, l.compare(line)...)
		if line.complaint && len(l.problems) == before {
			harmless = append(harmless, line)
		}
	}
	l.reportComplaints(harmless)
	return entries, nil
}

func lexSettings(text []byte) ([]conflex.Token, error) {
	var tokens []conflex.Token
	bad := 0
	for token := range conflex.Lex(text) {
		if token.Err != nil {
			bad++
		}
		switch {
		case errors.Is(token.Err, limit.ErrSettings) || errors.Is(token.Err, limit.ErrValue):
			return nil, token.Err
		case bad > mostBadLines:
			return nil, errJunk
		case token.Kind != conflex.Comment && token.Kind != conflex.Export:
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

func takeWhile[T any](queue *[]T, take func(T) bool) []T {
	n := 0
	for n < len(*queue) && take((*queue)[n]) {
		n++
	}
	taken := (*queue)[:n]
	*queue = (*queue)[n:]
	return taken
}

func (l *load) allLost(at config.Origin, tokens []conflex.Token) []*entry {
	var entries []*entry
	for _, token := range tokens {
		if at.Line = token.Line; token.Err == nil {
			entries = append(entries, l.lostEntry(token.Name, token.Value, at))
		}
	}
	return entries
}

func (l *load) lostEntry(key, value string, at config.Origin) *entry {
	return &entry{key: key, name: l.find(key), raw: value, clean: value, origin: at, lost: true}
}

// compare returns a line's settings, and reports where its two readings part.
func (l *load) compare(line confLine) (entries []*entry) {
	meant := line.meant
	for _, s := range line.seen {
		e := &entry{key: s.key, name: l.find(s.key), raw: s.raw, clean: s.raw, origin: line.at, syntax: s.syntax}
		if i := slices.IndexFunc(meant, func(t conflex.Token) bool { return t.Name == s.key }); i >= 0 {
			entries = append(entries, l.swallowed(line, meant[:i])...)
			e.clean, meant = meant[i].Value, meant[i+1:]
		} else if line.bad.Name == s.key {
			e.doubt, e.clean = line.bad.Err, strings.TrimRight(s.raw, cBlanks)
		} else {
			e.clean, meant = strings.TrimRight(s.raw, cBlanks), nil
			l.report(config.SeverityError, e.key, e.origin, line.stray(e))
		}
		entries = append(entries, e)
	}
	entries = append(entries, l.swallowed(line, meant)...)
	// Open MPI reads some forms of -x that we do not, and they set no parameter.
	export := !line.complaint && strings.HasPrefix(strings.TrimLeft(line.text, lineBlanks+"-"), "x")
	if line.bad.Err == nil || export || len(line.seen) > len(line.meant) {
		return entries
	}
	outcome := "Open MPI prints a parse error and sets nothing: "
	switch {
	case errors.Is(line.bad.Err, conflex.ErrOpenBlock):
		outcome = "Open MPI ignores the rest of the file: "
	case len(line.seen) > 0:
		outcome = "Open MPI cannot read the line to its end: "
	case !line.complaint:
		outcome = "Open MPI sets nothing here: "
	}
	if e := l.guess(line); e != nil && len(entries) == 0 {
		l.report(config.SeverityError, e.key, line.at, outcome+"write "+e.written(e.key, printable.Excerpt(e.raw)))
		return []*entry{e}
	}
	l.report(config.SeverityError, line.bad.Name, line.at, outcome+line.bad.Err.Error())
	return entries
}

// stray explains a setting that Open MPI finds where none was meant.
func (line confLine) stray(e *entry) string {
	applies := "Open MPI prints a parse error and then applies " + e.String()
	switch {
	case line.bad.Err != nil && line.complaint:
		return applies + ": " + line.bad.Err.Error()
	case line.bad.Err != nil:
		return "Open MPI applies " + e.String() + ": " + line.bad.Err.Error()
	case line.unended && line.complaint:
		return applies + ", since a comment needs a line end; add one at the end of the file"
	}
	return "Open MPI applies " + e.String() + " from inside a quoted value; give each --mca a line of its own, with a blank after a closing quote"
}

func (l *load) swallowed(line confLine, tokens []conflex.Token) []*entry {
	entries := l.allLost(line.at, tokens)
	for _, e := range entries {
		e.syntax = syntaxOption
		l.report(config.SeverityError, e.key, e.origin, "Open MPI never sees "+e.String()+", since a quoted value runs to the last quote of its line; write "+
			e.written(printable.Cut(e.key), printable.Excerpt(e.raw))+" on a line of its own")
	}
	return entries
}

// guess returns the setting that a line in some other syntax stands for, or nil.
func (l *load) guess(line confLine) *entry {
	text := line.text
	for _, noise := range []string{"\ufeff", "export ", "setenv ", "--mca ", "-mca ", variablePrefix} {
		text = strings.TrimPrefix(strings.TrimSpace(text), noise)
	}
	key, value := conflex.CutName(strings.TrimSpace(text))
	value = strings.TrimSpace(value)
	if strings.HasPrefix(value, "=") || strings.HasPrefix(value, ":") {
		value = value[1:]
	}
	for token := range conflex.Lex([]byte(key + "=" + value)) {
		if token.Err == nil && token.Value != "" && l.find(key) != nil {
			return l.lostEntry(key, token.Value, line.at)
		}
		break
	}
	return nil
}

// reportComplaints warns of parse errors that change no value, once for each cause.
func (l *load) reportComplaints(lines []confLine) {
	said := map[string]bool{}
	for _, line := range lines {
		cause := "this line; put a blank after a closing quote"
		switch {
		case strings.HasPrefix(line.text, "\ufeff"):
			cause = "the byte order mark; save the file as UTF-8 without one"
		case line.unended:
			cause = "a last line without a line end; add one"
		case !strings.ContainsAny(line.text, `"'`):
			cause = "the carriage return; save the file with LF line ends, not CRLF"
		}
		if !said[cause] {
			said[cause] = true
			l.report(config.SeverityWarning, "", line.at, "every process prints a parse error for "+cause)
		}
	}
}
