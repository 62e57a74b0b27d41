package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
)

// Descriptor is a *[Param] of any type.
type Descriptor interface {
	// Name returns the parameter's name.
	Name() string
	// Info describes the parameter, and completes its declaration.
	Info() Info

	declared() *declaration
}

// Applies says how a change of a parameter takes effect.
type Applies string

// The ways in which a change takes effect.
const (
	AppliesByReopening Applies = "reopen"  // the component that owns the parameter is opened again
	AppliesLive        Applies = "live"    // see [Param.Live] and [Hooks.Owned]
	AppliesAtRestart   Applies = "restart" // see [Param.Fixed]
)

// Info describes a parameter. Its slices are shared, so do not change them.
type Info struct {
	Name string `json:"name"`
	// Type is bool, auto-bool, int, unsigned, float, size, duration, mode, string, bytes, text,
	// list, enum, flags, verbosity, filter or structured.
	Type string `json:"type"`
	Help string `json:"help"`
	// Default, Min and Max are spelled as [Setting.Value] is.
	Default string `json:"default"`
	Min     string `json:"min,omitempty"`
	Max     string `json:"max,omitempty"`
	// DefaultUnknown says that Default is empty only because it is not known, as for a parameter
	// that was read from Open MPI's dump after a file had set it.
	DefaultUnknown bool `json:"default_unknown,omitempty"`
	// Accepts says in words which values are allowed.
	Accepts    string   `json:"accepts"`
	Choices    []Choice `json:"choices,omitempty"`
	Level      int      `json:"level"`
	Applies    Applies  `json:"applies"`
	Required   bool     `json:"required,omitempty"`
	Secret     bool     `json:"secret,omitempty"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	Synonyms   []string `json:"synonyms,omitempty"`
	Deprecated []string `json:"deprecated,omitempty"`
	// Variables are those given to [Param.FromEnv].
	Variables []string `json:"variables,omitempty"`
}

// Choice is a named value of a parameter, or of an item of its list.
type Choice struct {
	Name string `json:"name"`
	// Number is the integer that the name stands for, if there is one.
	Number string `json:"number,omitempty"`
}

// declaration is the part of a Param that does not depend on its type.
type declaration struct {
	id          uint
	info        Info
	def         reflect.Value
	fresh       func() reflect.Value // an addressable zero
	codec       *codec
	least, most reflect.Value
	checks      []func(reflect.Value) error
	members     *members // of a filter

	sealing  sync.Once
	sealed   bool
	fault    string // why the declaration is wrong
	fallback reading
}

// lastID numbers declarations, which lets Get find a value without hashing its name.
var lastID atomic.Uint32

func (d *declaration) declare(name string, def reflect.Value, help string) {
	d.id = uint(lastID.Add(1))
	d.info = Info{Name: name, Help: help, Level: 1, Applies: AppliesByReopening}
	d.def = deepCopy(def)
	d.require(validName(name), "a name is made of lower-case letters, digits and underscores")
	if d.codec = codecOf(def.Type()); d.codec == nil {
		kinds := []reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice}
		d.require(slices.Contains(kinds, def.Kind()), "no setting can have the type "+def.Type().String())
		d.codec = structuredCodec(d.def)
	}
}

func (d *declaration) amend() *Info {
	if d.sealed {
		d.reject("it is already in use, so its declaration cannot change")
	}
	return &d.info
}

func (d *declaration) require(ok bool, otherwise string) {
	if d.amend(); !ok {
		d.reject(otherwise)
	}
}

func (d *declaration) reject(why string) {
	panic(fmt.Sprintf("config: parameter %q: %s", d.info.Name, why))
}

func (d *declaration) bound(v reflect.Value) (string, reflect.Value) {
	d.require(v.CanInt() || v.CanUint() || v.CanFloat(), "only a number can have bounds")
	return d.codec.format(v), v
}

// Name returns the parameter's name.
func (d *declaration) Name() string { return d.info.Name }

// Format prints the parameter's name, whatever the verb: its default may be a secret.
func (d *declaration) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, d.info.Name) }

// Info describes the parameter, and completes its declaration.
func (d *declaration) Info() Info { return d.declared().info }

func (d *declaration) declared() *declaration {
	d.sealing.Do(d.seal)
	if d.fault != "" {
		d.reject(d.fault)
	}
	return d
}

func (d *declaration) seal() {
	d.sealed = true
	d.findMasks()
	d.fallback = reading{value: d.def, text: d.codec.format(d.def)}
	d.info.Type, d.info.Choices = d.codec.name, d.codec.choices
	d.info.Default = d.shownValue(d.fallback.text)
	d.info.Accepts = d.codec.accepts
	switch {
	case d.least.IsValid() && d.most.IsValid():
		d.info.Accepts += fmt.Sprintf(", from %v to %v", d.least, d.most)
	case d.least.IsValid():
		d.info.Accepts += fmt.Sprintf(", at least %v", d.least)
	case d.most.IsValid():
		d.info.Accepts += fmt.Sprintf(", at most %v", d.most)
	}
	for _, name := range slices.Concat(d.info.Synonyms, d.info.Deprecated) {
		if !validName(name) {
			d.fault = fmt.Sprintf("the synonym %q is no valid name", name)
		}
	}
	if d.info.Required {
		return
	}
	err := d.inBounds(d.def)
	if err == nil && len(d.codec.choices) > 0 {
		err = d.codec.parse(d.fallback.text, reflect.New(d.def.Type()).Elem())
	}
	if err != nil {
		d.fault = "its default " + withAdvice(err, d.info.Accepts)
	}
}

// defaultReading returns the default for one snapshot. It is a copy, so that a program that
// changes a list or a map from one store changes neither the declaration nor another store.
func (d *declaration) defaultReading() reading {
	r := d.fallback
	switch r.value.Kind() {
	case reflect.Slice, reflect.Map, reflect.Struct, reflect.Pointer, reflect.Array:
		r.value = deepCopy(r.value)
	default:
	}
	return r
}

func (d *declaration) inBounds(v reflect.Value) error {
	// NaN compares as less than every number, so a maximum alone would let it in.
	isNaN := v.CanFloat() && v.Float() != v.Float()
	if d.least.IsValid() && compareNumbers(v, d.least) < 0 || d.most.IsValid() && (isNaN || compareNumbers(v, d.most) > 0) {
		return scalar.ErrRange
	}
	return nil
}

// A reading is a value together with its one spelling.
type reading struct {
	value reflect.Value // addressable
	text  string
	// given is what the source said, kept for types that print themselves and so may hide a difference.
	given string
}

func (r reading) equal(other reading) bool {
	if r.given == other.given {
		return r.given != "" || r.text == other.text
	}
	return r.text == other.text && reflect.DeepEqual(r.value.Interface(), other.value.Interface())
}

// read parses and checks a value from a source into an empty r. Its error completes the phrase "name = value ...".
func (d *declaration) read(raw any, r *reading) error {
	r.value = d.fresh()
	if err := limit.Check(raw); err != nil {
		return discreetError{refusal("has " + err.Error())}
	}
	err := d.codec.parse(raw, r.value)
	if err == nil && !d.info.Secret {
		err = expandHomes(d.codec, r.value)
	}
	if err == nil {
		err = d.inBounds(r.value)
	}
	if err != nil {
		return err
	}
	r.text = d.codec.format(r.value)
	if d.codec.opaque {
		r.given = spell(raw)
	}
	if d.codec.mute {
		r.text = r.given
	}
	if d.info.ReadOnly && r.text != d.fallback.text {
		return discreetError{refusal(fmt.Sprintf("cannot be set: it is the constant %q", d.info.Default))}
	}
	for _, check := range d.checks {
		if err := check(r.value); err != nil {
			return discreetError{refusal("is refused: " + printable.Excerpt(redact(err.Error(), d.secretsIn(*r))))}
		}
	}
	return nil
}

// A discreetError is known to be free of the secret.
type discreetError struct{ error }

func (e discreetError) Unwrap() error { return e.error }

// complaint words an error of read. A parser's details could quote a secret, so they are left out for one.
func (d *declaration) complaint(err error) string {
	if d.confidential() && !errors.As(err, new(discreetError)) {
		for _, cause := range []error{errLostDigits, errRespelt, errNotText, errByteList} {
			if errors.Is(err, cause) {
				return cause.Error()
			}
		}
		err = scalar.ErrSyntax
	}
	return withAdvice(err, d.info.Accepts)
}
