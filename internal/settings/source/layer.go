package source

import (
	"slices"
	"time"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// An Entry is one setting as a source gave it.
type Entry struct {
	Name   string // flat, in the user's letter case
	Raw    any    // text, or whatever the parser made of the value
	Origin problem.Origin
	// Variable is the whole name of the variable that gave it, if one did.
	Variable string
	// Fault, unless it is nil, says why there is no value.
	Fault *Fault
	// LineOf, unless it is nil, returns the line of a part of a table or array, or 0.
	LineOf func(path []string) int
	// TableBytes is how much of the name of a TOML key comes from its tables.
	TableBytes uint16
	// Incidental marks a name that need not be a setting at all, such as a flag of the program.
	Incidental bool

	order int32 // among those of its source
}

// A Subtable is a table directly inside that of a component with instances.
type Subtable struct {
	param.InstanceName
	// Written is the name in the letter case of the source.
	Written string
	Origin  problem.Origin
}

// A Fault completes the phrase "name ...". Detailed may be empty, and is not shown for a secret.
type Fault struct{ Discreet, Detailed string }

// FileStatus is a file or folder that a load looked for.
type FileStatus struct {
	Path  string       `json:"path"`
	Kind  problem.Kind `json:"kind"`
	Found bool         `json:"found"`
	// Main marks the file that a dry run replaces: the strongest ordinary settings file that exists, or else that could.
	Main bool `json:"main,omitempty"`
	// Expands says that ${NAME} in one of its values stands for a variable.
	Expands bool `json:"expands,omitempty"`
}

// A Layer is one reading of one source. It does not change once it is built.
type Layer struct {
	Entries []Entry
	// Subtables are the tables that may name instances, even if they are empty.
	Subtables []Subtable
	Problems  []problem.Problem
	// Notices are warnings about the state of the source, such as that its entries are the last
	// ones known. Even a strict store only warns of them.
	Notices []problem.Problem

	// Shared says that other programs read the source too, so it may hold their names.
	Shared bool
	// TOML says that the names come from a TOML file.
	TOML bool
	// LastWins says that a name may be repeated, and its last value counts.
	LastWins bool

	// Environ holds all the variables of an environment, and Prefix starts those that are entries.
	Environ map[string]string
	Prefix  string
	// EnvironFaults says why some of the variables have no value.
	EnvironFaults map[string]*Fault
	// SkipsEmpty says that an empty variable counts as not set.
	SkipsEmpty bool

	File FileStatus
	// Folder says that File is a folder with one value per file.
	Folder bool
	// CanBeMain is as [Source.CanBeMain].
	CanBeMain bool
	// Content is what was parsed, and ReadAt is when. They tell a new save from a repeated event.
	Content []byte
	ReadAt  time.Time

	// parts are the layers of the files that match a pattern. Entries has those of them all.
	parts []*Layer
	// unread is why the source gave no answer, as opposed to a wrong one.
	unread error
	// blank says that the source answered with nothing, not even a comment.
	blank bool
	// emptyFiles holds the names of a folder's files that have no bytes.
	emptyFiles map[string]bool
	// versioned says that a folder is published as a whole, so a file that it lacks was removed on purpose.
	versioned bool
}

func (l *Layer) fail(at problem.Origin, message string) {
	l.Problems = append(l.Problems, problem.New(problem.SeverityError, "", at, message))
}

func (l *Layer) warn(at problem.Origin, message string) {
	l.Problems = append(l.Problems, problem.New(problem.SeverityWarning, "", at, message))
}

// MainLayer returns the layer of the main file, or nil. Later layers are stronger.
func MainLayer(layers []*Layer) (main *Layer) {
	for _, l := range layers {
		if l.CanBeMain && (main == nil || l.File.Found || !main.File.Found) {
			main = l
		}
	}
	return main
}

// Broken reports whether some of the source's settings may be missing from the layer.
func (l *Layer) Broken() bool {
	isError := func(p problem.Problem) bool { return p.Severity == problem.SeverityError }
	return slices.ContainsFunc(l.Problems, isError) || slices.ContainsFunc(l.parts, (*Layer).Broken)
}

// Unreadable reports whether a source that exists, and must answer, gave no answer.
func (l *Layer) Unreadable() bool {
	return l.unread != nil && l.Broken() && !isMissing(l.unread)
}

// A Setting is what an entry sets. It is the same for all of a parameter's synonyms.
type Setting struct {
	Index   int32 // of the parameter
	exclude bool
	part    string
}

// Settings returns an entry for each declared setting that the layer gives, under any of its names.
func (l *Layer) Settings(schema *param.Schema) map[Setting]*Entry {
	settings := make(map[Setting]*Entry, len(l.Entries))
	for i := range l.Entries {
		if setting, known := l.Entries[i].Setting(schema); known {
			settings[setting] = &l.Entries[i]
		}
	}
	return settings
}

// Setting returns what the entry sets.
func (e *Entry) Setting(schema *param.Schema) (Setting, bool) {
	if meaning, known := schema.MeaningOf(e.Name); known {
		return Setting{Index: meaning.Index, exclude: meaning.Role == param.RoleExclude}, true
	}
	meaning, part, isPart := schema.PartOf(e.Name)
	return Setting{Index: meaning.Index, part: part}, isPart
}
