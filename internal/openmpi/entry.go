package openmpi

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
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
	key    string // the name as Open MPI gets it
	name   *name  // nil if the catalog lacks key
	raw    string // the value as Open MPI gets it
	clean  string // the same without the quotes, comment and CR that its file left in it
	origin config.Origin
	syntax syntax
	rank   int // of its source; the strongest has 0

	// moved is the variable of PRRTE or PMIx that stands for key, if any. Several keys can share one.
	moved string
	// doubt says why the value could mean two things, if it could.
	doubt error
	// ours marks a setting that reaches Open MPI only through us, so that we have spelled raw.
	ours bool
	// side is "include" or "exclude" for a framework's list that was given by one of those names.
	side string
	// lost marks a setting that Open MPI never gets: its line cannot be read, or ours has no spelling.
	lost bool

	verdict verdict
}

// subject is the same for all entries that set one thing.
func (e *entry) subject() string {
	if e.name != nil {
		return e.name.param.name
	}
	return cmp.Or(e.moved, e.key)
}

// written returns a setting in the syntax of e's source.
func (e *entry) written(key, value string) string {
	switch {
	case e.syntax == syntaxOption && e.origin.Kind == config.KindFlag:
		return "--mca " + key + " " + shellWord(value)
	// In a file, quotes need a blank after them that nobody would see or copy.
	case e.syntax == syntaxOption && value != "" && !strings.ContainsAny(value, cBlanks+`"'`):
		return "--mca " + key + " " + value
	case e.syntax == syntaxVariable:
		return variablePrefix + key + "=" + shellWord(value)
	case e.side != "":
		return e.side + ` = ["` + strings.ReplaceAll(strings.TrimLeft(value, "^"), ",", `", "`) + `"]`
	case e.syntax == syntaxTOML:
		return key + " = " + printable.Quote(value)
	}
	return strings.TrimRight(key+" = "+value, " ")
}

// renamed returns e's setting under a name of p's, with a value that p reads as it was meant.
func (e *entry) renamed(key string, p *param) string {
	value := e.clean
	if meant, err := p.mean(value); err == nil {
		used, ok := p.read(value)
		if right, _ := p.read(meant); !ok || used != right {
			value = meant
		}
	}
	return e.written(key, printable.Excerpt(value))
}

// shellWord quotes a value for a message, if a shell would need that.
func shellWord(value string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/=@%^"
	if value != "" && strings.Trim(value, plain) == "" {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// String shows the setting at the start of a message.
func (e *entry) String() string { return printable.Cut(e.key) + " = " + printable.Quote(e.raw) }

// placeFrom names other's place in a message about e.
func placeFrom(e, other *entry) string {
	if other.origin.Line > 0 && other.origin.Name == e.origin.Name {
		return "line " + strconv.Itoa(other.origin.Line)
	}
	return other.origin.String()
}

func newProblem(severity config.Severity, key string, at config.Origin, message string) config.Problem {
	return config.Problem{Severity: severity, Name: printable.Escape(printable.Cut(key)), Source: at, Message: printable.Escape(message)}
}
