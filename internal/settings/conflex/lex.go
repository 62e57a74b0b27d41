package conflex

import (
	"iter"
	"strings"

	"github.com/mca/mca/internal/settings/limit"
)

const (
	blanks  = " \t\f\v"
	padding = blanks + "\r"
)

// Lex returns the tokens of text, which is UTF-8 without a byte order mark, in
// order and in linear time. After an Invalid token it goes on with the next line.
// A value longer than 64 KiB is Invalid. So is the 10,001st token that is not a
// comment, and the sequence ends there.
//
// Lex copies text and does not block. The sequence can be used again, and concurrently.
func Lex(text []byte) iter.Seq[Token] {
	source := string(text)
	return func(yield func(Token) bool) {
		l := lexer{source: source, yield: yield, end: -1}
		for !l.stopped && l.end < len(source) {
			err := l.enterLine(l.end + 1)
			for err == nil && !l.stopped && l.skipPadding() {
				err = l.item()
			}
			if err != nil {
				l.emit(Token{Kind: Invalid, Name: l.name, Err: err})
			}
		}
	}
}

type lexer struct {
	source  string
	yield   func(Token) bool
	stopped bool
	count   int // tokens other than comments

	line      int
	end       int    // offset of the line's end in source
	rest      string // what is unread of the line
	name      string // the name whose value is being read
	inOptions bool   // the line has had an option
}

func (l *lexer) emit(t Token) {
	t.Line = l.line
	if t.Kind != Comment {
		l.count++
	}
	if l.count > limit.Settings {
		t = Token{Kind: Invalid, Line: l.line, Err: limit.ErrSettings}
	}
	l.stopped = l.stopped || !l.yield(t) || l.count > limit.Settings
	l.name = ""
}

// enterLine moves to the next line, from the given offset in source.
func (l *lexer) enterLine(start int) error {
	l.rest, _, _ = strings.Cut(l.source[start:], "\n")
	l.end = start + len(l.rest)
	l.line++
	l.inOptions = false
	return checkLine(l.rest)
}

// skipPadding reports whether the line has more to read.
func (l *lexer) skipPadding() bool {
	l.rest = strings.TrimLeft(l.rest, padding)
	return l.rest != ""
}

func (l *lexer) item() error {
	switch {
	case strings.HasPrefix(l.rest, "/*"):
		return l.blockComment()
	case commentMarker(l.rest) != "":
		l.emit(comment(l.rest))
		l.rest = ""
		return nil
	case l.inOptions || l.rest[0] == '-':
		l.inOptions = true
		return l.option()
	}
	return l.setting()
}

func (l *lexer) blockComment() error {
	start := l.end - len(l.rest)
	body, _, closed := strings.Cut(l.source[start+len("/*"):], "*/")
	if !closed {
		l.end = len(l.source)
		return ErrOpenBlock
	}
	after := start + len("/*") + len(body) + len("*/")
	l.emit(comment(l.source[start:after]))
	if after <= l.end {
		l.rest = l.source[after:l.end]
		return nil
	}
	l.line += strings.Count(body, "\n") - 1
	return l.enterLine(after)
}

func (l *lexer) setting() error {
	name, rest := CutName(l.rest)
	rest, found := strings.CutPrefix(strings.TrimLeft(rest, blanks), "=")
	if name == "" || !found {
		return notASetting(name, rest)
	}
	l.name, l.rest = name, ""
	rest = strings.TrimLeft(rest, blanks)
	value, remark, err := settingValue(strings.TrimRight(rest, padding))
	if err != nil {
		return err
	}
	l.emit(Token{Kind: Setting, Name: name, Value: value})
	if remark != "" {
		l.emit(comment(remark))
	}
	return nil
}

// notASetting names the other syntax that a line seems to be written in.
func notASetting(name, rest string) error {
	switch {
	case name == "" && strings.HasPrefix(rest, "["):
		return errSection
	case name == "" && strings.HasPrefix(rest, ";"):
		return errSemicolon
	case name == "":
		return unexpected(rest, errName)
	case name == "export":
		return errShell
	case strings.HasPrefix(rest, ":"):
		return errColon
	}
	return unexpected(rest, errNoEquals)
}

// CutName splits text after the characters that a name can have.
func CutName(text string) (name, rest string) {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-', c == '.':
		default:
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// commentMarker returns the marker that text starts with, if any.
func commentMarker(text string) string {
	for _, marker := range [...]string{"#", "//", "/*"} {
		if strings.HasPrefix(text, marker) {
			return marker
		}
	}
	return ""
}

func comment(text string) Token { return Token{Kind: Comment, Value: strings.TrimRight(text, padding)} }
