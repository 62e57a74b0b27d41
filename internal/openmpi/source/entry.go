package source

import (
	"cmp"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
)

// Prefix starts the name of each variable that sets a parameter.
const Prefix = "OMPI_MCA_"

// Syntax is the way in which a setting was written.
type Syntax uint8

// The syntaxes.
const (
	Line     Syntax = iota // name = value, in a file
	Option                 // --mca name value, in a file
	Flag                   // the same on a command line
	Variable               // OMPI_MCA_name=value
	TOML
	Tune // name=value, in a tune file of version 5
)

// The ranks of the sources, from the strongest. Each file has one of its own, from RankFiles on.
const (
	RankOverride = iota
	RankFlags
	RankVariables
	RankFiles
)

// Entry is one setting as a source gives it.
type Entry struct {
	Key   string        // the name as Open MPI gets it
	Name  *params.Name  // nil if the catalog lacks Key
	Param *params.Param // says how the value is read, and is never nil
	// MovedTo is the variable that stands for Key since version 5, if any. Several keys can share one.
	MovedTo string
	// Launcher is the prefix of PRRTE or PMIx, if the setting is theirs. Name and Param are then from their catalog.
	Launcher string

	Raw      string // the value as Open MPI gets it
	Intended string // Raw without the quotes, comment and carriage return that its file left in it
	Used     string // the value that Open MPI takes Raw for, as ompi_info prints it; Raw if Refused
	// Refused says that Open MPI can make no value of Raw: it keeps its default, or stops.
	Refused bool
	// Ambiguous says that the line does not show where the value was meant to end.
	Ambiguous bool
	// Dropped says that Open MPI never gets the setting: its line cannot be read, or it has an Err.
	Dropped bool

	Origin config.Origin
	Syntax Syntax
	Rank   int
	// InOldList marks the files that only [params.OldParamFiles] lists.
	InOldList bool
	// Forwarded marks a line that the job gets as a variable, from version 5's mpirun.
	Forwarded bool

	// Translated marks a setting that Open MPI gets only as an exported variable. It was read by
	// package config's rules, and Key and Raw are its spelling for Open MPI.
	Translated bool
	// Side is "include" or "exclude" for a framework's list that was translated from such a name.
	Side string
	// Err says why the value cannot be translated.
	Err error
}

func newEntry(c *params.Catalog, key, raw string, at config.Origin, syntax Syntax) *Entry {
	e := &Entry{Key: key, Name: c.Find(key), Param: c.ParamFor(key), MovedTo: c.MovedTo(key), Raw: raw, Intended: raw, Origin: at, Syntax: syntax}
	used, ok := e.Param.Read(raw)
	crashes := e.Param.Kind == params.Float && raw == "" && (syntax == Line || syntax == Option)
	if !ok || crashes {
		used, e.Refused = raw, true
	}
	e.Used = used
	return e
}

// Target is the same for all entries that set one thing. For a known parameter it is the real name.
func (e *Entry) Target() string {
	if e.Name != nil {
		return e.Param.Name
	}
	return cmp.Or(e.MovedTo, e.Key)
}

// Identity is Target, but tells the launcher's parameters from the library's.
func (e *Entry) Identity() string { return e.Launcher + e.Target() }

// TooLate reports whether e is in a file, but sets what Open MPI needs before it reads one.
func (e *Entry) TooLate() bool {
	return e.Rank != RankFlags && e.Rank != RankVariables && params.ReadBeforeFiles(e.Target())
}

// SetsConstant reports whether e names a parameter that no setting changes.
func (e *Entry) SetsConstant() bool { return e.Name != nil && params.IsConstant(e.Target()) }

// Ignored reports whether e changes nothing, whatever its value and the other settings.
func (e *Entry) Ignored() bool { return e.TooLate() || e.SetsConstant() }

// Competes reports whether e takes part in ranking. One that cannot be translated does, so
// that no weaker value is exported in its place.
func (e *Entry) Competes() bool { return (!e.Dropped || e.Translated) && !e.Ignored() }

// String shows the setting at the start of a message.
func (e *Entry) String() string { return printable.Cut(e.Key) + " = " + printable.Quote(e.Raw) }

// Spell returns a setting in the syntax of e's source, for a message that says what to write.
func (e *Entry) Spell(key, value string) string {
	key, value = printable.Cut(key), printable.Excerpt(value)
	switch {
	case e.Syntax == Flag && e.Launcher != "":
		return "--" + strings.ToLower(strings.ReplaceAll(e.Launcher, "_", "")) + " " + key + " " + printable.ShellWord(value)
	case e.Syntax == Tune:
		return key + "=" + value
	case e.Syntax == Flag:
		return "--mca " + key + " " + printable.ShellWord(value)
	// In a file, quotes need a blank after them that nobody would see or copy.
	case e.Syntax == Option && value != "" && !strings.ContainsAny(value, params.Blanks+`"'`):
		return "--mca " + key + " " + value
	case e.Syntax == Variable:
		return cmp.Or(e.Launcher, Prefix) + key + "=" + printable.ShellWord(value)
	case e.Side != "":
		return e.Side + ` = ["` + strings.ReplaceAll(strings.TrimLeft(value, "^"), ",", `", "`) + `"]`
	case e.Syntax == TOML:
		return key + " = " + printable.Quote(value)
	}
	return strings.TrimRight(key+" = "+value, " ")
}

// Problem returns a problem at e's place, whose message starts with the setting.
func (e *Entry) Problem(severity config.Severity, message string) config.Problem {
	return problem.New(severity, e.Key, e.Origin, e.String()+": "+message)
}
