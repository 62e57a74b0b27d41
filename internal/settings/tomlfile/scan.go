package tomlfile

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/mca/mca/internal/settings/limit"
)

// The parser keeps all the nodes of an expression, at 56 bytes each, and makes at most
// a few for each of the marks. Showing it only so many marks at a time bounds its memory.
const (
	marks       = ",.=[{#"
	windowMarks = 256 << 10
)

// scanner feeds a document to go-toml's parser, a window at a time.
type scanner struct {
	outline
	parser unstable.Parser
	text   []byte
	source string // text, of which names are substrings
	base   int    // offset of the window

	line    int // the line of the offset counted
	counted int
}

// scan lists the tables and keys of text, or refuses it for its syntax or a limit.
func scan(text []byte) (outline, *Error) {
	s := scanner{text: text, source: string(text), line: 1}
	s.outline = newOutline(bytes.Count(text, []byte("=")) + bytes.Count(text, []byte("[")))
	s.parser.KeepComments = true // so that a window of comments makes progress
	for s.base < len(text) {
		if err := s.scanWindow(); err != nil {
			return outline{}, err
		}
	}
	return s.outline, nil
}

// scanWindow reads the expressions that fit in a window, and moves base past them.
func (s *scanner) scanWindow() *Error {
	window := firstWindow(s.text[s.base:])
	s.parser.Reset(window)
	read := -1 // an offset in the last line of the last whole expression
	for s.parser.NextExpression() {
		end, err := s.expression(s.parser.Expression())
		if err != nil {
			return &Error{Line: s.line, Message: err.Error()}
		}
		read = s.base + int(end.Offset+end.Length)
	}
	next := s.base
	if read >= 0 {
		line, _, _ := strings.Cut(s.source[read:], "\n")
		next = min(read+len(line)+1, len(s.source))
	}
	partial := s.base+len(window) < len(s.text)
	if partial && read >= 0 {
		s.base = next
		return nil
	}
	failure, failed := errors.AsType[*unstable.ParserError](s.parser.Error())
	if !failed {
		s.base += len(window)
		return nil
	}

	at := s.parser.Range(failure.Highlight)
	start := len(s.source) - len(strings.TrimLeft(s.source[next:], " \t\r\n"))
	offset := s.base + int(at.Offset)
	startLine := s.lineAt(min(start, offset))
	switch cutShort := partial && int(at.Offset+at.Length) == len(window); {
	case strings.Contains(failure.Message, "nested more than"),
		cutShort && strings.HasPrefix(failure.Message, "expected key") && window[len(window)-1] == '.':
		return &Error{Line: startLine, Message: limit.ErrDepth.Error()}
	case cutShort:
		return &Error{Line: startLine, Message: limit.ErrValue.Error()}
	}
	return syntaxError(failure.Message, s.source, offset, startLine, s.lineAt(offset))
}

// firstWindow returns text up to its last mark that fits in a window.
func firstWindow(text []byte) []byte {
	if len(text) <= windowMarks {
		return text
	}
	seen := 0
	for i, c := range text {
		if strings.IndexByte(marks, c) >= 0 {
			seen++
			if seen == windowMarks {
				return text[:i+1]
			}
		}
	}
	return text
}

// lineAt returns the line of an offset that is not before the one last asked for.
func (s *scanner) lineAt(offset int) int {
	s.line += strings.Count(s.source[s.counted:offset], "\n")
	s.counted = offset
	return s.line
}

// expression records a top-level node, and returns a range that ends on its last line.
func (s *scanner) expression(node *unstable.Node) (unstable.Range, error) {
	switch node.Kind {
	case unstable.KeyValue:
		_, err := s.keyValue(s.current, node, false)
		return node.Raw, err
	case unstable.Table, unstable.ArrayTable:
		return node.Child().Raw, s.header(node)
	default:
		return node.Raw, nil
	}
}

func (s *scanner) header(node *unstable.Node) error {
	last, err := s.key(root, node, false)
	if err != nil {
		return err
	}
	if node.Kind == unstable.ArrayTable {
		s.current, err = s.appendTable(last)
	} else {
		s.current, err = s.table(last)
	}
	return err
}

// key records the tables that a dotted key passes through, and returns its last part.
func (s *scanner) key(parent int32, node *unstable.Node, inline bool) (entry, error) {
	for parts := node.Key(); ; {
		parts.Next()
		part := parts.Node()
		offset := s.base + int(part.Raw.Offset)
		e := entry{parent: parent, line: int32(s.lineAt(offset)), inline: inline}
		if len(part.Data) == int(part.Raw.Length) {
			e.name = s.source[offset : offset+len(part.Data)]
		} else {
			e.name = string(part.Data)
		}
		if parts.IsLast() {
			return e, nil
		}
		var err error
		if parent, err = s.table(e); err != nil {
			return e, err
		}
	}
}

// keyValue records a key and its value, and returns their size.
func (s *scanner) keyValue(parent int32, node *unstable.Node, inline bool) (int, error) {
	e, err := s.key(parent, node, inline)
	if err != nil {
		return 0, err
	}
	var id int32
	if node.Value().Kind == unstable.InlineTable {
		id, err = s.table(e)
	} else {
		id, err = s.add(e, valueEntry)
	}
	if err != nil {
		return 0, err
	}
	size, err := s.value(id, node.Value())
	return len(e.name) + size, err
}

// value records what is inside the value of an entry. It returns the value's size,
// which for an array is that of its items with commas between them.
func (s *scanner) value(id int32, node *unstable.Node) (size int, err error) {
	size = len(node.Data)
	s.noteSpelling(node)
	for child, first := node.Child(), true; child != nil; child = child.Next() {
		inner := len(child.Data)
		switch child.Kind {
		case unstable.Comment:
			continue
		case unstable.KeyValue:
			inner, err = s.keyValue(id, child, true)
		case unstable.Array, unstable.InlineTable:
			var element int32
			if element, err = s.add(entry{parent: id, inline: true}, elementEntry); err == nil {
				inner, err = s.value(element, child)
			}
		default:
			s.noteSpelling(child)
		}
		if err != nil {
			return 0, err
		}
		size += inner
		if !first {
			size++
		}
		first = false
	}
	if size > limit.ValueBytes && node.Kind != unstable.InlineTable {
		return 0, limit.ErrValue
	}
	return size, nil
}

// noteSpelling looks for a bare value other than a switch or a plain whole number.
func (s *scanner) noteSpelling(node *unstable.Node) {
	switch node.Kind {
	case unstable.String, unstable.Bool, unstable.Array, unstable.InlineTable:
	default:
		s.mayRespell = s.mayRespell || bytes.ContainsFunc(node.Data, func(r rune) bool { return r < '0' || r > '9' })
	}
}
