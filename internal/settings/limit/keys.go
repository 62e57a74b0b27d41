package limit

import (
	"bytes"
	"regexp"
	"sync"
)

// CheckText refuses YAML or JSON that is too large or has too many keys, before it is parsed:
// the time that YAML's parser takes grows with the square of the keys in a table.
func CheckText(text []byte) error {
	if len(text) > FileBytes {
		return ErrFile
	}
	if bytes.Count(text, []byte(":")) <= Settings {
		return nil
	}
	var settings, tables int
	blockIndent := -1 // of the line that opened a block of text
	for line := range bytes.Lines(text) {
		content := bytes.TrimSpace(line)
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		if len(content) == 0 || blockIndent >= 0 && indent > blockIndent {
			continue
		}
		content = withoutStrings(content)
		blockIndent = -1
		if bytes.ContainsAny(content, "|>") && opensBlock().Match(content) {
			blockIndent = len(line) - len(bytes.TrimLeft(line, " -"))
			if !bytes.Contains(content, []byte(":")) {
				blockIndent = indent
			}
		}
		moreSettings, moreTables := countKeys(content)
		settings, tables = settings+moreSettings, tables+moreTables
		if settings > Settings || settings+tables > 2*Settings {
			return ErrSettings
		}
	}
	return nil
}

var opensBlock = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s[|>][-+\d]*\s*$`) })

// withoutStrings returns a line without its comment, and with "" for each quoted string.
func withoutStrings(line []byte) []byte {
	var kept []byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		startsWord := i == 0 || bytes.IndexByte([]byte(" \t[{,:"), line[i-1]) >= 0
		switch {
		case startsWord && c == '#':
			return kept
		case startsWord && (c == '"' || c == '\''):
			for i++; i < len(line) && line[i] != c; i++ {
				if c == '"' && line[i] == '\\' {
					i++
				}
			}
			kept = append(kept, `""`...)
		default:
			kept = append(kept, c)
		}
	}
	return kept
}

// countKeys counts the keys of a line that have a value, and those that may open a table.
func countKeys(line []byte) (settings, tables int) {
	for i, c := range line {
		if c != ':' {
			continue
		}
		rest := bytes.TrimLeft(line[i+1:], " \t")
		switch afterQuote, beforeBlank := i > 0 && line[i-1] == '"', len(rest) < len(line)-i-1; {
		case len(rest) == 0, (afterQuote || beforeBlank) && (rest[0] == '{' || rest[0] == '&'):
			tables++
		case afterQuote || beforeBlank:
			settings++
		}
	}
	return settings, tables
}
