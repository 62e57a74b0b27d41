package config

import (
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
)

// Size is a number of bytes. Users write it as 4096, 32k or "1.5 GiB": every unit is a
// power of 1024. It prints in the largest unit that divides it, such as 64MiB.
type Size = codec.Size

// Units of [Size].
const (
	KiB = codec.KiB
	MiB = codec.MiB
	GiB = codec.GiB
)

// AutoBool is a switch that can also be left to the program.
type AutoBool = codec.AutoBool

// The positions of an [AutoBool].
const (
	Auto  = codec.Auto
	False = codec.False
	True  = codec.True
)

// Verbosity says how much to log, from -1 (nothing) to 100, with Open MPI's names for
// some of the numbers.
type Verbosity = codec.Verbosity

// Content is a parameter's type for a file: the setting gives its Path, and the snapshot holds its Bytes
// too. A watching store follows the file, and reads all such files together. One that is missing, is over
// 8 MiB or has become empty rejects the change. An empty path gives no bytes.
type Content = codec.Content

// Filter is a list that includes the names in its field Names or, if Exclude is set, excludes them.
// Its method Allows reports whether a name passes. An empty filter lets all through.
type Filter = codec.Filter

// NewFilter declares a parameter that chooses among names; aliases maps other spellings to
// them. Users set name to "a,b" or "^a,b", or give a list to name_include, name_exclude,
// name_base_include or name_base_exclude. Including an unknown name is an error, and
// excluding one draws a warning.
func NewFilter(name, help string, names []string, aliases map[string]string) *Param[Filter] {
	p := New(name, Filter{}, help)
	d := param.Amend(p)
	d.Codec, d.Place = codec.ForFilter(names, aliases), param.CallerPlace(0)
	return p
}
