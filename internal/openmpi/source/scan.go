package source

import (
	"strings"

	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
)

// This file reads a parameter file as Open MPI does. That reader resumes in mid-line after a
// parse error, and so finds settings where nobody wrote one.

// A scannedSetting is a setting that Open MPI finds in a file.
type scannedSetting struct {
	key, raw string
	syntax   Syntax
	line     int
}

// A scan is what Open MPI makes of a file.
type scan struct {
	settings []scannedSetting
	// errorLines are the first 10,000 lines at which it prints a parse error, in order.
	errorLines []int
}

type symbol uint8

const (
	symbolBreak symbol = iota // a line's end, or a comment
	symbolWord
	symbolValue // an = with the rest of its line
	symbolOption
	symbolExport
	symbolInvalid
)

const lineBlanks = " \t\f\v"

type scanner struct {
	scan
	rest string
	line int
	// lastLine is the length of a last line without a line end, in which # and // start no comment.
	lastLine int
	// afterLastQuote holds, for each kind of quote, how much text follows the last one that can end a
	// value on this line. Searching once a line keeps a line of many options linear.
	afterLastQuote map[byte]int
}

// ReadsBack reports whether Open MPI finds just the given setting in a line of a file.
func ReadsBack(line, key, raw string) bool {
	found := scanFile(line + "\n").settings
	return len(found) == 1 && found[0].key == key && found[0].raw == raw
}

func scanFile(text string) scan {
	s := scanner{rest: text, line: 1, lastLine: len(text) - 1 - strings.LastIndexByte(text, '\n'), afterLastQuote: map[byte]int{}}
	inOptions := false
	for s.rest != "" && len(s.settings) <= limit.Settings {
		line := s.line
		found, key, raw := s.next()
		switch {
		case found == symbolOption:
			s.settings = append(s.settings, scannedSetting{key, raw, Option, line})
		case found == symbolBreak || found == symbolExport:
		case found != symbolWord || inOptions:
			s.parseError(line)
		default:
			then, _, raw := s.next()
			if then == symbolValue {
				s.settings = append(s.settings, scannedSetting{key, raw, Line, line})
			} else {
				s.parseError(line)
			}
		}
		inOptions = found == symbolOption || found == symbolExport
	}
	return s.scan
}

func (s *scanner) parseError(line int) {
	if n := len(s.errorLines); n == 0 || s.errorLines[n-1] != line && n < limit.Settings {
		s.errorLines = append(s.errorLines, line)
	}
}

func (s *scanner) next() (found symbol, key, raw string) {
	s.rest = strings.TrimLeft(s.rest, lineBlanks)
	switch {
	case s.rest == "":
		return symbolBreak, "", ""
	case len(s.rest) > s.lastLine && (s.rest[0] == '\n' || s.rest[0] == '#' || strings.HasPrefix(s.rest, "//")):
		_, after, _ := strings.Cut(s.rest, "\n")
		s.advance(1, after)
		return symbolBreak, "", ""
	case strings.HasPrefix(s.rest, "/*"):
		body, after, _ := strings.Cut(s.rest[2:], "*/")
		s.advance(strings.Count(body, "\n"), after)
		return symbolBreak, "", ""
	case s.rest[0] == '=':
		raw, _, _ = strings.Cut(s.rest[1:], "\n")
		s.rest = s.rest[1+len(raw):]
		return symbolValue, "", strings.TrimRight(strings.TrimLeft(raw, lineBlanks), " \t")
	}
	word, after := conflex.CutName(s.rest)
	if word == "" {
		s.rest = s.rest[1:]
		return symbolInvalid, "", ""
	}
	s.rest = after
	key, after = conflex.CutName(strings.TrimLeft(after, lineBlanks))
	value := strings.TrimLeft(after, lineBlanks)
	switch {
	case key == "":
	case (word == "--mca" || word == "-mca") && value != after:
		s.rest = value
		raw = s.optionValue()
		if raw == "" {
			return symbolInvalid, "", ""
		}
		return symbolOption, key, withoutQuotes(raw)
	case word == "--x" || word == "-x":
		s.rest = value
		if strings.HasPrefix(value, "=") {
			s.rest = strings.TrimLeft(value[1:], lineBlanks)
			s.optionValue()
		}
		return symbolExport, "", ""
	}
	return symbolWord, word, ""
}

func (s *scanner) advance(lines int, rest string) {
	s.line, s.rest = s.line+lines, rest
	if lines > 0 {
		clear(s.afterLastQuote)
	}
}

// optionValue takes one word or, after a quote, all up to the line's last one that a blank follows.
func (s *scanner) optionValue() string {
	end := strings.IndexAny(s.rest, " \t\n")
	if end < 0 {
		end = len(s.rest)
	}
	if end > 0 && (s.rest[0] == '"' || s.rest[0] == '\'') {
		quote := s.rest[:1]
		if _, known := s.afterLastQuote[quote[0]]; !known {
			line, _, _ := strings.Cut(s.rest, "\n")
			s.afterLastQuote[quote[0]] = len(s.rest) - 1 - max(strings.LastIndex(line, quote+" "), strings.LastIndex(line, quote+"\t"))
		}
		end = max(end, len(s.rest)-s.afterLastQuote[quote[0]])
	}
	value := s.rest[:end]
	s.rest = s.rest[end:]
	return value
}

func withoutQuotes(value string) string {
	if value[0] != '"' && value[0] != '\'' {
		return value
	}
	for _, quote := range []string{"'", `"`} {
		value = strings.Trim(strings.TrimPrefix(value, quote), params.Blanks)
		value = strings.TrimRight(strings.TrimSuffix(value, quote), params.Blanks)
	}
	return value
}
