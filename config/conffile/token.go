// Package conffile reads and writes Open MPI's parameter and tune files.
//
//	# a comment, as are // this and /* this */
//	btl = self,tcp
//	--mca pml ob1 -x LD_LIBRARY_PATH
//
// Open MPI makes quotes, trailing comments and carriage returns part of a value.
// This package leaves them out, and refuses a line that could mean two things.
// There are no escapes, continuation lines or sections.
//
// [Parser] plugs the syntax into koanf. [Lex] also gives lines, comments and the
// values as Open MPI would take them.
package conffile

import "strconv"

// Kind says what a [Token] is.
type Kind int

// The kinds of token.
const (
	Invalid Kind = iota // the rest of a line that cannot be read
	Setting             // name = value
	Option              // --mca name value, or -mca name value
	Export              // -x NAME, or -x NAME=value
	Comment             // on its own, or after another token of its line
)

// String returns the kind's name in lower case.
func (k Kind) String() string {
	names := [...]string{"invalid", "setting", "option", "export", "comment"}
	if k < 0 || int(k) >= len(names) {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return names[k]
}

// Token is one item of a file.
type Token struct {
	Kind Kind
	// Line is the line on which the token starts, counted from 1.
	Line int
	// Name is the name as written. An Invalid token has one if only its value is at fault.
	Name string
	// Value is the value without quotes, comment and line end, or a comment's text
	// without its markers.
	Value string
	// Raw is the value as Open MPI would take it, or a comment with its markers.
	// For an Export it is empty only if no value is given.
	Raw string
	// Err says why an Invalid token is refused. It quotes nothing from the file.
	Err error
}
