package param

import "github.com/mca/mca/internal/settings/codec"

// Applies says how a change of a parameter takes effect.
type Applies string

// The ways in which a change takes effect.
const (
	AppliesByReopening Applies = "reopen"  // the component that owns the parameter is opened again
	AppliesLive        Applies = "live"    // the next read gets the new value
	AppliesAtRestart   Applies = "restart" // the value stays until the program starts again
)

// Info describes a parameter. Its slices are shared, so do not change them.
type Info struct {
	Name string `json:"name"`
	// Instance names the instance of a component to which the parameter belongs, if it belongs to one.
	Instance string `json:"instance,omitempty"`
	// Type is bool, auto-bool, int, unsigned, float, size, duration, mode, string, bytes, content, text,
	// list, enum, flags, verbosity, filter or structured.
	Type string `json:"type"`
	Help string `json:"help"`
	// Default, Min and Max are spelled as a setting's value is.
	Default string `json:"default"`
	Min     string `json:"min,omitempty"`
	Max     string `json:"max,omitempty"`
	// DefaultUnknown says that Default is empty only because it is not known, as for a parameter
	// that was read from Open MPI's dump after a file had set it.
	DefaultUnknown bool `json:"default_unknown,omitempty"`
	// Accepts says in words which values are allowed.
	Accepts  string         `json:"accepts"`
	Choices  []codec.Choice `json:"choices,omitempty"`
	Level    int            `json:"level"`
	Applies  Applies        `json:"applies"`
	Required bool           `json:"required,omitempty"`
	Secret   bool           `json:"secret,omitempty"`
	Merge    bool           `json:"merge,omitempty"`
	// Nullable says that the type is a pointer, which an empty value makes nil.
	Nullable   bool     `json:"optional,omitempty"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	Synonyms   []string `json:"synonyms,omitempty"`
	Deprecated []string `json:"deprecated,omitempty"`
	// Variables are those without the prefix that the parameter falls back on.
	Variables []string `json:"variables,omitempty"`
}
