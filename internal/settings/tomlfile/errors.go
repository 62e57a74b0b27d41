package tomlfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/internal/printable"
)

// Error says why a document is refused.
type Error struct {
	Line int
	// Message holds no part of a value and no control character.
	Message string
	// Clash is the path of a key that is used both as a value and as a table, if that is the fault.
	Clash []string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// ListHint goes on the message of an error whose Clash is a framework's list.
func (e *Error) ListHint() string {
	return fmt.Sprintf(`; to choose components beside their tables, write include = ["a", "b"] or exclude = [...] under [%s]`,
		printable.Cut(strings.Join(e.Clash, ".")))
}

// decodeError words what only the real parse finds: keys that conflict, and numbers
// and dates that are out of range.
func decodeError(err error, entries []entry) *Error {
	failure, placed := errors.AsType[*toml.DecodeError](err)
	if !placed {
		return &Error{Line: 1, Message: "invalid TOML"}
	}
	line, _ := failure.Position()
	message := strings.TrimPrefix(failure.Error(), "toml: ")
	if len(failure.Key()) == 0 {
		return &Error{Line: line, Message: "invalid TOML: " + withoutValue(message)}
	}
	if refusal := conflict(entries, line); refusal != nil {
		return refusal
	}
	// The parser's own message can name a key from inside the value.
	format := "%s repeats a key, or adds to a table that was defined in another way"
	if strings.HasPrefix(message, "table ") {
		format = "table %s is already defined; keep its keys together in one place"
	}
	return &Error{Line: line, Message: "invalid TOML: " + fmt.Sprintf(format, showKey(failure.Key()))}
}

// conflict looks on the given line for a key whose name was already taken.
func conflict(entries []entry, line int) *Error {
	seen := map[place]entry{}
	for _, e := range entries {
		if e.kind == elementEntry {
			continue
		}
		first, taken := seen[place{e.parent, e.name}]
		if !taken {
			seen[place{e.parent, e.name}] = e
			continue
		}
		if int(e.line) != line || e.inline {
			continue
		}
		path := pathOf(entries, e)
		refusal := &Error{Line: line}
		fault := "is already defined"
		if (first.kind == valueEntry) != (e.kind == valueEntry) {
			refusal.Clash, fault = path, "cannot be both a value and a table"
		}
		refusal.Message = fmt.Sprintf("invalid TOML: %s %s (see line %d)", showKey(path), fault, first.line)
		return refusal
	}
	return nil
}

// showKey quotes a key, cut to a readable length.
func showKey(path []string) string {
	const shown = 60
	key := strings.Join(path, ".")
	if utf8.RuneCountInString(key) > shown {
		return fmt.Sprintf("%.*q...", shown, key)
	}
	return fmt.Sprintf("%q", key)
}

// withoutValue removes what go-toml's messages tell of the text: a character, a number,
// or the keyword that a bare word starts like.
func withoutValue(message string) string {
	if strings.HasPrefix(message, "expected keyword") || strings.HasPrefix(message, `expected "`) ||
		strings.HasSuffix(message, "at start of value") || message == "strings must be quoted" {
		return "expected a value"
	}
	if strings.HasPrefix(message, "unable to parse float") {
		return "the number is out of range"
	}
	message, _, _ = strings.Cut(message, " U+")
	return strings.TrimSuffix(strings.TrimSuffix(message, " but got"), ":")
}

// syntaxError words a failure at an offset of source, in an expression that starts on startLine.
func syntaxError(message, source string, offset, startLine, line int) *Error {
	if strings.HasSuffix(message, "is incomplete") || strings.Contains(message, "not terminated by") {
		// The end of the file is no help in finding what was left open.
		return &Error{Line: startLine, Message: "invalid TOML: " + message}
	}
	text := "invalid TOML: " + withoutValue(message)
	if startLine < line {
		text += fmt.Sprintf(" (the setting starts on line %d)", startLine)
	}
	if advice := hint(message, source, offset); advice != "" {
		text += "; " + advice
	}
	return &Error{Line: line, Message: text}
}

// hint names the usual cause of a failure, if there is one.
func hint(message, source string, offset int) string {
	before := source[strings.LastIndexByte(source[:offset], '\n')+1 : offset]
	after, _, _ := strings.Cut(source[offset:], "\n")
	line := source[offset-len(before) : offset+len(after)]
	r, size := utf8.DecodeRuneInString(after)
	_, value, _ := strings.Cut(line, "=")
	value = strings.TrimSpace(value)
	word, _, _ := strings.Cut(value, "#")
	word = strings.ToLower(strings.TrimSpace(word))
	inValue := strings.Contains(before, "=")

	switch {
	case strings.Contains(line, "\x00"):
		return "the file has NUL bytes, as UTF-16 without a byte order mark does: save it as UTF-8"
	case r == utf8.RuneError && size == 1:
		return "save the file as UTF-8"
	case r == '\r' && !strings.HasPrefix(source[offset:], "\r\n"):
		return "end lines with LF or CRLF, not with a carriage return alone"
	case curly(r), strings.Contains(message, "string") && strings.ContainsFunc(value, curly):
		return "use straight quotes, not curly ones"
	case r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)):
		return "remove the non-breaking space or other invisible character"
	case strings.Contains(message, "escape"):
		return "put text with backslashes, such as a Windows path, in single quotes"
	case strings.HasSuffix(message, "cannot have new lines"), strings.HasPrefix(message, "unterminated"):
		return "the closing quote is missing"
	case r == ';', strings.HasPrefix(after, "//") && !strings.HasSuffix(before, ":") && !strings.HasPrefix(value, "//"):
		return "comments start with #"
	case !inValue && strings.HasPrefix(after, "```"):
		return "remove the ``` lines, which belong to Markdown"
	case !inValue && strings.HasPrefix(message, "expected '='"):
		return "write name = value"
	case !inValue:
		return ""
	case word == "":
		return `write "" for an empty value`
	case word == "true", word == "false":
		return "booleans are written in lower case"
	case strings.Contains(message, "leading zero"):
		return "drop the zero, or write 0o for octal"
	case !strings.ContainsAny(value[:1], `"'[{`), withoutValue(message) == "expected a value":
		return "text, sizes and durations need quotes"
	}
	return ""
}

func curly(r rune) bool { return '‘' <= r && r <= '‟' }
