package config

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/mca/mca/internal/printable"
)

// Snapshot holds the values of one load. It never changes, so it is safe for concurrent use,
// and the values read from it belong together. None of its methods blocks.
type Snapshot struct {
	// slots is an open-addressed table, indexed by a declaration's id and never full.
	slots []slot
	mask  uint

	schema   *schema
	values   []value // in the order of schema.params
	warnings []Problem
	files    []FileStatus
	secrets  *knownSecrets
}

// A slot's value points to a T of the Param[T] with that id.
type slot struct {
	id    uint
	value unsafe.Pointer
}

// value is a parameter's reading in one snapshot, with its history.
type value struct {
	reading
	origin   *Origin
	rank     int32 // of its source; 0 for the default
	invalid  bool
	shadowed []shadow
	pending  *value
}

var declaredOrigin = Origin{Kind: KindDefault}

// A shadow is an outranked value. Its text is not yet hidden, so that an edit to a secret shows.
type shadow struct {
	text   string
	origin Origin
}

func newSnapshot(s *schema, values []value) *Snapshot {
	size := uint(1) << bits.Len(uint(2*len(values)))
	snapshot := &Snapshot{slots: make([]slot, size), mask: size - 1, schema: s, values: values}
	for i, param := range s.params {
		at := param.id
		for snapshot.slots[at&snapshot.mask].id != 0 {
			at++
		}
		snapshot.slots[at&snapshot.mask] = slot{param.id, values[i].value.Addr().UnsafePointer()}
	}
	snapshot.secrets = newKnownSecrets(snapshot, nil, nil)
	return snapshot
}

func (s *Snapshot) valueOf(param Descriptor) *value {
	meaning, ok := s.schema.spellings[param.Name()]
	if !ok || s.schema.params[meaning.param] != param.declared() {
		panic(undeclaredError{param.declared()})
	}
	return &s.values[meaning.param]
}

// Setting is a parameter with its value, and the reason why that value won.
type Setting struct {
	Info
	// Value is spelled so that it reads back as itself: sizes in bytes, lists with commas,
	// enums by name, structured values as JSON. A secret is ***, and so is a password or
	// another setting's secret inside the value.
	Value string `json:"value"`
	// Hidden says that Value has *** in place of some or all of the value.
	Hidden bool   `json:"hidden,omitempty"`
	Source Origin `json:"source"`
	// Shadowed holds what weaker sources say, strongest first.
	Shadowed []Candidate `json:"shadowed"`
	// Pending is the value that a restart would bring, if that is another.
	Pending *Candidate `json:"pending,omitempty"`
}

// Candidate is a value that is not in effect.
type Candidate struct {
	Value  string `json:"value"`
	Source Origin `json:"source"`
}

func (s *Snapshot) setting(i int) Setting {
	d, v := s.schema.params[i], &s.values[i]
	setting := Setting{Info: d.info, Value: s.shown(d, v.text), Source: *v.origin, Shadowed: []Candidate{}}
	setting.Hidden = setting.Value != v.text && strings.Contains(setting.Value, hidden)
	setting.Default = s.shown(d, d.fallback.text)
	if s.schema.fixed[d] {
		setting.Applies = AppliesAtRestart
	} else if setting.Applies == AppliesByReopening && !s.schema.owned[d] {
		setting.Applies = AppliesLive
	}
	for _, lost := range v.shadowed {
		setting.Shadowed = append(setting.Shadowed, Candidate{s.shownOutranked(d, lost.text), lost.origin})
	}
	if v.pending != nil {
		setting.Pending = &Candidate{s.shown(d, v.pending.text), *v.pending.origin}
	}
	return setting
}

// Lookup finds a setting by any of its names, in any letter case, with dots or underscores.
// Its error wraps [ErrUnknown] and suggests the nearest name.
func (s *Snapshot) Lookup(name string) (Setting, error) {
	i, err := s.schema.indexOf(name)
	if err != nil {
		return Setting{}, err
	}
	return s.setting(i), nil
}

func flatName(name string) string { return strings.ReplaceAll(strings.ToLower(name), ".", "_") }

func (s *schema) indexOf(name string) (int, error) {
	meaning, ok := s.spellings[flatName(name)]
	if !ok {
		return 0, fmt.Errorf("%w %s%s", ErrUnknown, printable.Escape(printable.Name(name)), s.hint(flatName(name)))
	}
	return int(meaning.param), nil
}

// Settings returns every setting, sorted by name.
func (s *Snapshot) Settings() []Setting {
	settings := make([]Setting, len(s.values))
	for i := range settings {
		settings[i] = s.setting(i)
	}
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings
}

// Differs reports whether param has another value in s than in other, even if it is a secret.
// Like [Param.Get], it panics if either snapshot lacks the parameter.
func (s *Snapshot) Differs(other *Snapshot, param Descriptor) bool {
	return !s.valueOf(param).equal(other.valueOf(param).reading)
}

// Warnings returns the warnings of the load.
func (s *Snapshot) Warnings() []Problem { return slices.Clone(s.warnings) }

// FileStatus is a file or folder that a load looked for.
type FileStatus struct {
	Path  string `json:"path"`
	Kind  Kind   `json:"kind"`
	Found bool   `json:"found"`
}

// Files returns the files that the load looked for, strongest first.
func (s *Snapshot) Files() []FileStatus { return slices.Clone(s.files) }

// Format prints the values by name and without secrets, whatever the verb. Its receiver is a
// value so that a copy of a snapshot prints the same.
func (s Snapshot) Format(f fmt.State, _ rune) {
	var pairs []string
	if s.schema != nil {
		for _, setting := range s.Settings() {
			pairs = append(pairs, setting.Name+"="+printable.Quote(setting.Value))
		}
	}
	_, _ = fmt.Fprint(f, "{", strings.Join(pairs, " "), "}")
}
