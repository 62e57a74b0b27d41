package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
)

// Descriptor is a *[Param] of any type.
type Descriptor interface {
	// Name returns the parameter's name.
	Name() string
	// Info describes the parameter, and completes its declaration.
	Info() Info

	param.Holder
}

// Info describes a parameter: its Name, Type, Help and Default, what it Accepts, how a change
// Applies, and the other options of its declaration. Its slices are shared, so do not change them.
type Info = param.Info

// Choice is a named value of a parameter, or of an item of its list.
type Choice = codec.Choice

// Applies says how a change of a parameter takes effect.
type Applies = param.Applies

// The ways in which a change takes effect.
const (
	AppliesByReopening = param.AppliesByReopening // the component that reads the parameter is opened again
	AppliesLive        = param.AppliesLive        // see [Param.Live]
	AppliesAtRestart   = param.AppliesAtRestart   // see [Param.Fixed]
)

// Param declares a parameter of type T. It holds no value: [Param.Get] reads one from a snapshot.
//
// The methods that return a *Param complete the declaration in place and return it for
// chaining. Call them before the parameter is first used; they panic afterwards, and on a
// declaration that makes no sense. A complete declaration is safe for concurrent use.
type Param[T any] struct {
	id uint32
	builder
}

type builder = param.Builder

// New declares a parameter. Its name is made of lower-case letters, digits and underscores.
//
// T is a bool, integer, float or string type, a type of this package such as [Size], a common type of
// the standard library such as time.Duration or url.URL, an encoding.TextUnmarshaler, or a pointer to
// or a slice of one of these. Any other struct, map or slice makes the parameter structured: it takes
// a whole table of a file, or JSON from a variable.
func New[T any](name string, def T, help string) *Param[T] {
	p := &Param[T]{}
	p.id = param.Declare(p, name, def, help)
	param.Amend(p).Place = param.CallerPlace(0)
	return p
}

// Retired declares a name that no longer does anything, so that files which still have it go on loading.
// A source that sets it, or a key in a table of that name, draws a warning with the advice.
func Retired(name, advice string) Descriptor {
	p := New(name, "", "")
	d := param.Amend(p)
	d.Require(advice != "", "a retired name needs advice on what to do instead")
	d.Advice, d.Unlisted, d.Place = advice, true, param.CallerPlace(0)
	return p
}

// Get returns the parameter's value in s. It takes no lock and allocates nothing. Slices and
// maps in the value are shared with every other reader, so do not change them.
// Get panics if s was not opened with the parameter.
func (p *Param[T]) Get(s *Snapshot) T {
	return *(*T)((*resolve.Snapshot)(s).Pointer(p.id, &p.builder))
}

// Name returns the parameter's name.
func (p *Param[T]) Name() string { return param.NameOf(p) }

// Info describes the parameter, and completes its declaration.
func (p *Param[T]) Info() Info { return param.Of(p).Info }

// Format prints the parameter's name, whatever the verb: its default may be a secret.
func (p *Param[T]) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprint(f, p.Name())
}

// Min refuses values below least. T must be a number.
func (p *Param[T]) Min(least T) *Param[T] {
	param.Amend(p).SetMin(reflect.ValueOf(least))
	return p
}

// Max refuses values above most. T must be a number.
func (p *Param[T]) Max(most T) *Param[T] {
	param.Amend(p).SetMax(reflect.ValueOf(most))
	return p
}

// Choices refuses all but the given values, which users may write in any letter case.
// For a list, the items of the given lists are the choices for each item.
func (p *Param[T]) Choices(values ...T) *Param[T] {
	param.Amend(p).SetChoices(reflect.ValueOf(values))
	return p
}

// Enum refuses all but the given values. Users give one by its name, in any letter case,
// or by the value itself. It prints as its name.
func (p *Param[T]) Enum(values map[string]T) *Param[T] {
	d := param.Amend(p)
	d.Require(!d.Structured() && d.Codec.Item == nil && len(values) > 0, "an enum needs values of a plain type")
	d.Codec = codec.Enum(d.Codec, codec.SortedNames(values))
	return p
}

// Flags makes an integer a set of named bits, which users give as a list of names or masks.
func (p *Param[T]) Flags(bits map[string]T) *Param[T] {
	d := param.Amend(p)
	d.Require((d.Default.Value.CanInt() || d.Default.Value.CanUint()) && len(bits) > 0, "flags need bits of an integer type")
	d.Codec = codec.Flags(codec.SortedNames(bits))
	return p
}

// AsNumber prints a [Verbosity] as its number. Users can still give it by name.
func (p *Param[T]) AsNumber() *Param[T] {
	d := param.Amend(p)
	d.Require(d.Codec.Name == "verbosity", "only a verbosity can choose to print as a number")
	d.Codec = d.Codec.AsNumber()
	return p
}

// Check refuses the values for which check returns an error, which should say what would be
// accepted. It runs on every load, for each value that a source gives; the default is trusted.
func (p *Param[T]) Check(check func(T) error) *Param[T] {
	d := param.Amend(p)
	d.Require(check != nil, "the check is nil")
	d.Checks = append(d.Checks, func(v reflect.Value) error { return check(*v.Addr().Interface().(*T)) })
	return p
}

// Level says who the parameter is for, as in Open MPI: 1 to 3 users, 4 to 6 tuners, 7 to 9
// developers, each from basic to detailed. It only filters listings. The default is 1.
func (p *Param[T]) Level(level int) *Param[T] {
	param.Amend(p).SetLevel(level)
	return p
}

// Required makes a load fail unless some source gives the parameter a value that is not empty. If only
// components read the parameter, that holds when one of them is about to open.
func (p *Param[T]) Required() *Param[T] {
	d := param.Amend(p)
	d.Require(!d.Info.ReadOnly, "a constant cannot be required")
	d.Info.Required = true
	return p
}

// Secret keeps the value out of every message, log and listing. Only Get returns it.
func (p *Param[T]) Secret() *Param[T] {
	param.Amend(p).Info.Secret = true
	return p
}

// ReadOnly makes the parameter a constant: it is listed, and any other value is an error.
func (p *Param[T]) ReadOnly() *Param[T] {
	d := param.Amend(p)
	d.Require(!d.Info.Required, "a constant cannot be required")
	d.Info.ReadOnly = true
	return p
}

// Synonym adds other names for the parameter.
func (p *Param[T]) Synonym(names ...string) *Param[T] {
	d := param.Amend(p)
	d.Info.Synonyms = append(d.Info.Synonyms, names...)
	return p
}

// Deprecated adds old names for the parameter, which work and draw a warning.
func (p *Param[T]) Deprecated(names ...string) *Param[T] {
	d := param.Amend(p)
	d.Info.Deprecated = append(d.Info.Deprecated, names...)
	return p
}

// DeprecatedAs adds an old name whose values were spelled in another way, as when the unit has changed.
// Convert turns such a value's text into the parameter's, and the warning gives the line to write.
func (p *Param[T]) DeprecatedAs(name string, convert func(string) (string, error)) *Param[T] {
	d := param.Amend(p)
	d.Require(convert != nil, "the converter is nil")
	if d.Converters == nil {
		d.Converters = map[string]*param.Converter{}
	}
	d.Converters[strings.ReplaceAll(name, "-", "_")] = (*param.Converter)(&convert)
	return p.Deprecated(name)
}

// FromEnv names environment variables, without any prefix, to fall back on when no source
// sets the parameter. The first one that is set wins. They are taken from the environment
// of an [Env] source.
func (p *Param[T]) FromEnv(variables ...string) *Param[T] {
	d := param.Amend(p)
	d.Info.Variables = append(d.Info.Variables, variables...)
	return p
}

// Live says that a component reads the parameter in place, so that a change does not reopen it.
func (p *Param[T]) Live() *Param[T] {
	param.Amend(p).SetApplies(AppliesLive)
	return p
}

// Fixed keeps the parameter's first value for the life of a store. An edit is checked, and
// shows as pending restart.
func (p *Param[T]) Fixed() *Param[T] {
	param.Amend(p).SetApplies(AppliesAtRestart)
	return p
}

// Merge combines the tables that the sources and the default give, key by key. Without it, the strongest
// source's table replaces the others. T must be a struct or a map. A list inside it is still replaced whole.
func (p *Param[T]) Merge() *Param[T] {
	param.Amend(p).Info.Merge = true
	return p
}
