package source

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mca/mca/config"
)

// Silence is the lines of one file whose findings the comment mca:ignore turns off.
type Silence struct {
	file  string
	lines map[int]bool
}

// Covers reports whether a place is one of the lines.
func (s Silence) Covers(at config.Origin) bool { return at.Name == s.file && s.lines[at.Line] }

const silencer = "mca:ignore"

var silencingComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:#|--)[ \t]*` + silencer + `\b`) })

// SilenceIn finds the comments of a file. One on a line of its own covers the next line, and one after
// other text covers its own, but only if trailing: Open MPI's files would keep it in the value.
// Lines that a backslash joins count as one.
func SilenceIn(file, text string, trailing bool) Silence {
	s := Silence{file, map[int]bool{}}
	if !strings.Contains(strings.ToLower(text), silencer) {
		return s
	}
	number, first, silent := 0, 1, false
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		line = strings.TrimSpace(line)
		at := silencingComment().FindStringIndex(line)
		silent = silent || at != nil && (at[0] == 0 || trailing)
		if at != nil && at[0] == 0 || strings.HasSuffix(line, `\`) {
			continue
		}
		for ; first <= number; first++ {
			if silent {
				s.lines[first] = true
			}
		}
		silent = false
	}
	return s
}
