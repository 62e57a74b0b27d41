package openmpi

import (
	"strings"

	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
)

// This file reads a parameter file as Open MPI does. That reader resumes in mid-line after a
// parse error, and so finds settings where nobody wrote one.

// A sighting is a setting that Open MPI finds in a file.
type sighting struct {
	key, raw string
	syntax   syntax
	line     int
}

// A scan is what Open MPI makes of a file.
type scan struct {
	settings []sighting
	// complaints are the first 10,000 lines at which it prints a parse error, in order.
	complaints []int
}

type symbol uint8

const (
	symbolBreak symbol = iota // a line's end, or a comment
	symbolWord
	symbolValue // an = with the rest of its line
	symbolOption
	symbolExport
	symbolStray
)

const lineBlanks = " \t\f\v"

type scanner struct {
	scan
	rest string
	line int
	// unended is the length of a last line without a line end, in which # and // start no comment.
	unended int
	// closers holds, for each kind of quote, how much text follows the last one that can end a
	// value on this line. Searching once a line keeps a line of many options linear.
	closers map[byte]int
}

func scanFile(text string) scan {
	s := scanner{rest: text, line: 1, unended: len(text) - 1 - strings.LastIndexByte(text, '\n'), closers: map[byte]int{}}
	inOptions := false
	for s.rest != "" && len(s.settings) <= limit.Settings {
		line := s.line
		found, key, raw := s.next()
		switch {
		case found == symbolOption:
			s.settings = append(s.settings, sighting{key, raw, syntaxOption, line})
		case found == symbolBreak || found == symbolExport:
		case found != symbolWord || inOptions:
			s.complain(line)
		default:
			if then, _, raw := s.next(); then == symbolValue {
				s.settings = append(s.settings, sighting{key, raw, syntaxLine, line})
			} else {
				s.complain(line)
			}
		}
		inOptions = found == symbolOption || found == symbolExport
	}
	return s.scan
}

func (s *scanner) complain(line int) {
	if n := len(s.complaints); n == 0 || s.complaints[n-1] != line && n < limit.Settings {
		s.complaints = append(s.complaints, line)
	}
}

func (s *scanner) next() (found symbol, key, raw string) {
	s.rest = strings.TrimLeft(s.rest, lineBlanks)
	switch {
	case s.rest == "":
		return symbolBreak, "", ""
	case len(s.rest) > s.unended && (s.rest[0] == '\n' || s.rest[0] == '#' || strings.HasPrefix(s.rest, "//")):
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
		return symbolStray, "", ""
	}
	s.rest = after
	key, after = conflex.CutName(strings.TrimLeft(after, lineBlanks))
	value := strings.TrimLeft(after, lineBlanks)
	switch {
	case key == "":
	case (word == "--mca" || word == "-mca") && value != after:
		s.rest = value
		if raw = s.optionValue(); raw == "" {
			return symbolStray, "", ""
		}
		return symbolOption, key, withoutQuotes(raw)
	case word == "--x" || word == "-x":
		if s.rest = value; strings.HasPrefix(value, "=") {
			s.rest = strings.TrimLeft(value[1:], lineBlanks)
			s.optionValue()
		}
		return symbolExport, "", ""
	}
	return symbolWord, word, ""
}

func (s *scanner) advance(lines int, rest string) {
	if s.line, s.rest = s.line+lines, rest; lines > 0 {
		clear(s.closers)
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
		if _, known := s.closers[quote[0]]; !known {
			line, _, _ := strings.Cut(s.rest, "\n")
			s.closers[quote[0]] = len(s.rest) - 1 - max(strings.LastIndex(line, quote+" "), strings.LastIndex(line, quote+"\t"))
		}
		end = max(end, len(s.rest)-s.closers[quote[0]])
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
		value = strings.Trim(strings.TrimPrefix(value, quote), cBlanks)
		value = strings.TrimRight(strings.TrimSuffix(value, quote), cBlanks)
	}
	return value
}
