// Package conflex splits the syntax of package conffile into tokens, as its writer meant them.
package conflex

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

// Token is one item of a file.
type Token struct {
	Kind Kind
	// Line is the line on which the token starts, counted from 1.
	Line int
	// Name is the name as written. An Invalid token has one if only its value is at fault.
	Name string
	// Value is the value without quotes, comment and line end, or a comment with its markers.
	Value string
	// Err says why an Invalid token is refused. It quotes nothing from the file.
	Err error
}
