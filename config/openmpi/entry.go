package openmpi

import (
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/config/internal/printable"
)

const variablePrefix = "OMPI_MCA_"

// A syntax is the way in which a setting was written.
type syntax uint8

const (
	syntaxLine   syntax = iota // name = value, in a file
	syntaxOption               // --mca name value, in a file or as a flag
	syntaxVariable
	syntaxTOML
)

// An entry is one setting as a source gives it.
type entry struct {
	key    string // the name as written
	raw    string // the value as it reaches Open MPI
	clean  string // the same without the quotes, comment and CR that its file left in it
	origin config.Origin
	syntax syntax
	// doubtful marks a value in which a quote or a comment marker could mean two things.
	doubtful bool

	// The rest is set by a load.
	name    *name // nil if the catalog lacks key
	verdict verdict
	rank    int  // of its source; the strongest has 0
	ours    bool // it reaches Open MPI only through us, so we have spelled raw
	dropped bool // ours, and without a meaning to spell
}

// written returns a setting in the syntax of e's source.
func (e *entry) written(key, value string) string {
	switch e.syntax {
	case syntaxOption:
		return "--mca " + key + " " + shellWord(value)
	case syntaxVariable:
		return variablePrefix + key + "=" + shellWord(value)
	case syntaxTOML:
		return key + " = " + printable.Quote(value)
	}
	return strings.TrimRight(key+" = "+value, " ")
}

func shellWord(value string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/=@%^"
	if value != "" && strings.Trim(value, plain) == "" {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// String shows the setting at the start of a message.
func (e *entry) String() string { return printable.Cut(e.key) + " = " + printable.Quote(e.raw) }

func (e *entry) problem(severity config.Severity, message string) config.Problem {
	return newProblem(severity, e.key, e.origin, message)
}

func newProblem(severity config.Severity, key string, at config.Origin, message string) config.Problem {
	return config.Problem{Severity: severity, Name: printable.Escape(printable.Cut(key)), Source: at, Message: printable.Escape(message)}
}
