package param

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mca/mca/internal/printable"
)

const (
	// SharedPrefix starts the variables that Open MPI and every program built on this library read.
	SharedPrefix = "OMPI_MCA_"
	// FileListName is the variable or flag that replaces the ordinary settings files.
	FileListName = "mca_base_param_files"
)

// ErrUnknown is wrapped by the error for a name that no parameter has.
var ErrUnknown = errors.New("unknown setting")

// IndexOf finds a parameter by a name that a caller gave, with dots or underscores.
func (s *Schema) IndexOf(name string) (int, error) {
	meaning, known := s.MeaningOf(FlatName(name))
	if !known {
		hint, _ := s.Hint(name)
		return 0, fmt.Errorf("%w %s%s", ErrUnknown, printable.Escape(printable.Name(name)), hint)
	}
	return int(meaning.Index), nil
}

// Hint says what an unknown name was probably meant to be, as the end of a message, and whether
// it is a near miss of a known name. It compares the name with every known one.
func (s *Schema) Hint(name string) (hint string, nearMiss bool) {
	// Too many words are one slip away from a name of one or two letters.
	const shortestMissed = 3
	if FlatName(name) == FileListName {
		return ": it chooses the files, so it works only as a variable or a flag", false
	}
	plain := PlainName(name)
	if s.Find(plain) != nil {
		return "; did you mean " + plain + "?", true
	}
	if s.named[plain] != nil {
		return "; each instance is a table with a name of its own, not a value or an item of [[...]]", false
	}
	// A runtime without that prefix may share the source.
	if prefixed := s.withLostPrefix(plain); prefixed != "" {
		return "; did you mean " + prefixed + "?", false
	}
	if near := s.suggestions().Nearest(plain); near != "" {
		hint = "; did you mean " + near + "?"
		// The names of instances are often alike, as disk1 and disk2 are.
		if d := s.Find(near); d != nil && d.Template != nil {
			if absent := s.absentInstance(plain); absent != "" {
				hint = absent + hint
			}
		}
		return hint, len(near) >= shortestMissed
	}
	if hint := s.absentInstance(plain); hint != "" {
		return hint, false
	}
	if prefix := s.mistypedNamespace(plain); prefix != "" {
		return "; did you mean the table " + prefix + "?", true
	}
	if len(s.structured) == 0 {
		return "", false
	}
	for table := range TablesOf(plain) {
		if d := s.Find(table); d != nil && d.Structured() {
			return "; " + d.Info.Name + " has no such part: it is " + d.Info.Accepts, false
		}
	}
	// The keys of a structured value under a mistyped table resemble no name, but the table does.
	for table := range TablesOf(plain) {
		if d := s.Find(s.suggestions().Nearest(table)); d != nil && d.Structured() {
			return "; did you mean the table " + d.Info.Name + "?", len(d.Info.Name) >= shortestMissed
		}
	}
	return "", false
}

// PlainName mends the spellings that people carry over from variables and flags.
func PlainName(name string) string {
	return Normal(strings.TrimPrefix(FlatName(name), strings.ToLower(SharedPrefix)))
}
