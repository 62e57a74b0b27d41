// Package param holds what a program declares: its parameters, and the names by which users set them.
package param

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
)

// A Declaration is a parameter without its static type. It does not change once a [Builder] has completed it.
type Declaration struct {
	// ID lets a snapshot find the value without hashing the name. It is never 0.
	ID    uint32
	Info  Info
	Codec *codec.Codec
	// Default is shared. [Declaration.CopyOfDefault] gives one that a program may be handed.
	Default     Reading
	Least, Most reflect.Value
	Checks      []func(reflect.Value) error
	// HasContent says that the value names files, whose bytes it gets.
	HasContent bool
	// Converters are for some of the deprecated names.
	Converters map[string]*Converter
	// Advice, unless it is empty, says that the name is retired, and what to do instead.
	Advice string
	// Unlisted keeps it out of listings unless a source sets it.
	Unlisted bool
	// Place is the file and line of the declaration.
	Place string
	// Prefix is the start of its names that a program gave to its library, with the underscore, or "".
	Prefix string
	// Template, for the parameter of an instance, is the one that it is a copy of.
	Template *Declaration
	// Member is its place in a bound struct, or nil.
	Member *Member

	newValue     func() reflect.Value // an addressable zero
	secretFields map[string]bool      // of a structured value, by [codec.FieldKey]
}

// Type returns the Go type of the parameter's values.
func (d *Declaration) Type() reflect.Type { return d.Default.Value.Type() }

// Structured reports whether the parameter takes a whole table.
func (d *Declaration) Structured() bool { return d.Codec.Name == codec.StructuredType }

// IsFilter reports whether the parameter is a list that includes or excludes names.
func (d *Declaration) IsFilter() bool { return d.Codec.Name == codec.FilterType }

// A Reading is a value together with its one spelling.
type Reading struct {
	Value reflect.Value // addressable
	Text  string
	// given is what the source said, kept for types that print themselves and so may hide a difference.
	given string
}

// Equal reports whether two readings of one parameter hold the same value.
func (r Reading) Equal(other Reading) bool {
	if r.given == other.given {
		return r.given != "" || r.Text == other.Text
	}
	return r.Text == other.Text && reflect.DeepEqual(r.Value.Interface(), other.Value.Interface())
}

// Empty reports whether the value is blank text, or a list or map with no items.
func (r Reading) Empty() bool {
	kind := r.Value.Kind()
	return strings.TrimSpace(r.Text) == "" || kind == reflect.Pointer && r.Value.IsNil() || (kind == reflect.Slice || kind == reflect.Map) && r.Value.Len() == 0
}

// CopyOfDefault returns the default for one snapshot. It is a copy, so that a program that
// changes a list or a map from one store changes neither the declaration nor another store.
func (d *Declaration) CopyOfDefault() Reading {
	r := d.Default
	switch r.Value.Kind() {
	case reflect.Slice, reflect.Map, reflect.Struct, reflect.Pointer, reflect.Array:
		r.Value = codec.DeepCopy(r.Value)
	default:
	}
	return r
}

// WithFingerprint returns a reading that equals another only if the fingerprint or the whole value does.
// It is for a value that holds more than its text shows.
func (r Reading) WithFingerprint(fingerprint string) Reading {
	r.given = "#" + fingerprint + r.given
	return r
}

// Parse reads a value from a source into an empty r. [Declaration.Explain] words its error.
func (d *Declaration) Parse(raw any, r *Reading) error {
	r.Value = d.newValue()
	if err := limit.Check(raw); err != nil {
		return codec.DiscreetRefusal("has " + err.Error())
	}
	err := d.Codec.Parse(raw, r.Value)
	if err == nil && !d.Info.Secret {
		err = codec.ExpandHomes(d.Codec, r.Value)
	}
	if err == nil {
		err = d.checkBounds(r.Value)
	}
	if err != nil {
		return err
	}
	r.Text = d.Codec.Format(r.Value)
	if d.Codec.Opaque {
		r.given = "=" + codec.Spell(raw) // never empty, as a default's is
	}
	if d.Codec.Unprintable {
		r.Text = codec.Spell(raw)
	}
	return nil
}

// Check runs the program's checks on a whole value. [Declaration.Explain] words its error.
func (d *Declaration) Check(r Reading) error {
	if d.Info.ReadOnly && r.Text != d.Default.Text {
		return codec.DiscreetRefusal(fmt.Sprintf("cannot be set: it is the constant %q", d.Info.Default))
	}
	for _, check := range d.Checks {
		if err := check(r.Value); err != nil {
			var secrets Secrets
			secrets.AddReading(d, r)
			return codec.DiscreetRefusal("is refused: " + printable.Excerpt(mask.Hide(err.Error(), mask.NewSet(secrets.InMessages))))
		}
	}
	return nil
}

func (d *Declaration) checkBounds(v reflect.Value) error {
	v = reflect.Indirect(v)
	if !v.IsValid() {
		return nil
	}
	// NaN compares as less than every number, so a maximum alone would let it in.
	isNaN := v.CanFloat() && v.Float() != v.Float()
	tooSmall := d.Least.IsValid() && codec.CompareNumbers(v, d.Least) < 0
	tooLarge := d.Most.IsValid() && (isNaN || codec.CompareNumbers(v, d.Most) > 0)
	if tooSmall || tooLarge {
		return scalar.ErrRange
	}
	return nil
}

// Explain words an error of Parse or Check so that it completes the phrase "name = value ...". A parser's
// details could quote a secret, so they are left out for one.
func (d *Declaration) Explain(err error) string {
	if d.Confidential() {
		if discreet, ok := errors.AsType[codec.DiscreetRefusal](err); ok {
			return discreet.Error()
		}
		err = scalar.ErrSyntax
	}
	return codec.WithAdvice(err, d.Info.Accepts)
}
