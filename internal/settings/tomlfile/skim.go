package tomlfile

import (
	"strings"

	"github.com/mca/mca/internal/settings/limit"
)

// skim is scan at a fraction of its cost, for the usual file: bare keys, and a line for each
// setting. It gives up on any other, and on one past a limit. It judges no syntax, so its
// entries count only once the parser has accepted the text.
func skim(text []byte) (entries []entry, ok bool) {
	source := string(text)
	o := newOutline(strings.Count(source, "=") + strings.Count(source, "["))
	var number int32
	for line := range strings.Lines(source) {
		number++
		if line = skipBlanks(line); line == "" || line[0] == '#' || line[0] == '\r' || line[0] == '\n' {
			continue
		}
		e := entry{parent: o.current, line: number}
		line, isHeader := strings.CutPrefix(line, "[")
		if isHeader {
			e.parent = root
		}
		var err error
		for e.name, line = cutBareKey(line); e.name != "" && strings.HasPrefix(line, "."); e.name, line = cutBareKey(line[1:]) {
			if e.parent, err = o.table(e); err != nil {
				return nil, false
			}
		}
		switch {
		case e.name == "":
			return nil, false
		case isHeader:
			o.current, err = o.table(e)
		case strings.HasPrefix(line, "=") && endsOnItsLine(skipBlanks(line[1:])):
			_, err = o.add(e, valueEntry)
		default:
			return nil, false
		}
		if err != nil {
			return nil, false
		}
	}
	return o.entries, true
}

func skipBlanks(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

func cutBareKey(text string) (key, rest string) {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-':
		default:
			return text[:i], skipBlanks(text[i:])
		}
	}
	return text, ""
}

// endsOnItsLine reports whether a value, if it is valid, is a scalar or a flat array that cannot
// go on in the next line.
func endsOnItsLine(value string) bool {
	if value == "" || len(value) > limit.ValueBytes {
		return false
	}
	switch value[0] {
	case '{':
		return false
	case '[':
		items, closed := strings.CutSuffix(strings.TrimSpace(value[1:]), "]")
		return closed && !strings.ContainsAny(items, "[{#") && !strings.Contains(items, `"""`) && !strings.Contains(items, "'''")
	}
	return !strings.HasPrefix(value, `"""`) && !strings.HasPrefix(value, "'''")
}
