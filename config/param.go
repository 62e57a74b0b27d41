package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Param declares a parameter of type T. It holds no value: [Param.Get] reads one from a snapshot.
//
// The methods that return a *Param complete the declaration in place and return it for
// chaining. Call them before the parameter is first used; they panic afterwards, and on a
// declaration that makes no sense. A complete declaration is safe for concurrent use.
type Param[T any] struct{ declaration }

// New declares a parameter. Its name is made of lower-case letters, digits and underscores.
//
// T is a bool, integer, float or string type, [Size], [AutoBool], [Verbosity], time.Duration,
// fs.FileMode, []byte, an encoding.TextUnmarshaler, or a slice of one of these. Any other struct, map or slice
// makes the parameter structured: it takes a whole table of a file, or JSON from a variable.
func New[T any](name string, def T, help string) *Param[T] {
	p := &Param[T]{}
	p.fresh = func() reflect.Value { return reflect.ValueOf(new(T)).Elem() }
	p.declare(name, reflect.ValueOf(&def).Elem(), help)
	return p
}

// Get returns the parameter's value in s. It takes no lock and allocates nothing. Slices and
// maps in the value are shared with every other reader, so do not change them.
// Get panics if s was not opened with the parameter.
func (p *Param[T]) Get(s *Snapshot) T {
	for i := p.id; ; i++ {
		slot := &s.slots[i&s.mask]
		if slot.id == p.id {
			return *(*T)(slot.value)
		}
		if slot.id == 0 {
			panic(undeclaredError{&p.declaration})
		}
	}
}

// Min refuses values below least. T must be a number.
func (p *Param[T]) Min(least T) *Param[T] {
	p.info.Min, p.least = p.bound(reflect.ValueOf(least))
	return p
}

// Max refuses values above most. T must be a number.
func (p *Param[T]) Max(most T) *Param[T] {
	p.info.Max, p.most = p.bound(reflect.ValueOf(most))
	return p
}

// Choices refuses all but the given values, which users may write in any letter case.
// For a list, the items of the given lists are the choices for each item.
func (p *Param[T]) Choices(values ...T) *Param[T] {
	p.require(p.codec.name != structuredType && len(values) > 0, "choices need values of a plain type")
	if p.codec.name == bytesType { // with choices, its items are numbers
		p.codec = listCodec(codecOf(p.def.Type().Elem()))
	}
	var members []namedValue
	for _, value := range values {
		v := reflect.ValueOf(value)
		if p.codec.item == nil {
			members = append(members, namedValue{p.codec.format(v), v})
			continue
		}
		for _, item := range v.Seq2() {
			members = append(members, namedValue{p.codec.item.format(item), item})
		}
	}
	if p.codec.item == nil {
		p.codec = enumCodec(p.codec, members)
	} else {
		p.codec = listCodec(enumCodec(p.codec.item, members))
	}
	return p
}

// Enum refuses all but the given values. Users give one by its name, in any letter case,
// or by the value itself. It prints as its name.
func (p *Param[T]) Enum(values map[string]T) *Param[T] {
	p.require(p.codec.name != structuredType && p.codec.item == nil && len(values) > 0, "an enum needs values of a plain type")
	p.codec = enumCodec(p.codec, sortedNames(values))
	return p
}

// Flags makes an integer a set of named bits, which users give as a list of names or masks.
func (p *Param[T]) Flags(bits map[string]T) *Param[T] {
	p.require((p.def.CanInt() || p.def.CanUint()) && len(bits) > 0, "flags need bits of an integer type")
	p.codec = flagsCodec(sortedNames(bits))
	return p
}

// AsNumber prints a [Verbosity] as its number. Users can still give it by name.
func (p *Param[T]) AsNumber() *Param[T] {
	p.require(p.codec.name == "verbosity", "only a verbosity can choose to print as a number")
	p.codec = new(*p.codec)
	p.codec.format = formatInt
	return p
}

// Check refuses the values for which check returns an error, which should say what would be
// accepted. It runs on every load, for each value that a source gives; the default is trusted.
func (p *Param[T]) Check(check func(T) error) *Param[T] {
	p.require(check != nil, "the check is nil")
	p.checks = append(p.checks, func(v reflect.Value) error { return check(*v.Addr().Interface().(*T)) })
	return p
}

// Level says who the parameter is for, as in Open MPI: 1 to 3 users, 4 to 6 tuners, 7 to 9
// developers, each from basic to detailed. It only filters listings. The default is 1.
func (p *Param[T]) Level(level int) *Param[T] {
	p.require(level >= 1 && level <= 9, "the level must be from 1 to 9")
	p.info.Level = level
	return p
}

// Required makes a load fail unless some source sets the parameter.
func (p *Param[T]) Required() *Param[T] {
	p.require(!p.info.ReadOnly, "a constant cannot be required")
	p.info.Required = true
	return p
}

// Secret keeps the value out of every message, log and listing. Only Get returns it.
func (p *Param[T]) Secret() *Param[T] {
	p.amend().Secret = true
	return p
}

// ReadOnly makes the parameter a constant: it is listed, and any other value is an error.
func (p *Param[T]) ReadOnly() *Param[T] {
	p.require(!p.info.Required, "a constant cannot be required")
	p.info.ReadOnly = true
	return p
}

// Synonym adds other names for the parameter.
func (p *Param[T]) Synonym(names ...string) *Param[T] {
	p.info.Synonyms = append(p.amend().Synonyms, names...)
	return p
}

// Deprecated adds old names for the parameter, which work and draw a warning.
func (p *Param[T]) Deprecated(names ...string) *Param[T] {
	p.info.Deprecated = append(p.amend().Deprecated, names...)
	return p
}

// FromEnv names environment variables, without any prefix, to fall back on when no source
// sets the parameter. The first one that is set wins. They are taken from the environment
// of an [Env] source.
func (p *Param[T]) FromEnv(variables ...string) *Param[T] {
	p.info.Variables = append(p.amend().Variables, variables...)
	return p
}

// Live says that a component reads the parameter in place, so that a change does not reopen it.
func (p *Param[T]) Live() *Param[T] {
	p.require(p.info.Applies != AppliesAtRestart, "it cannot be both live and fixed")
	p.info.Applies = AppliesLive
	return p
}

// Fixed keeps the parameter's first value for the life of a store. An edit is checked, and
// shows as pending restart.
func (p *Param[T]) Fixed() *Param[T] {
	p.require(p.info.Applies != AppliesLive, "it cannot be both live and fixed")
	p.info.Applies = AppliesAtRestart
	return p
}

// undeclaredError is Get's panic. Building it makes no call, so that Get stays inlinable.
type undeclaredError struct{ param *declaration }

func (e undeclaredError) Error() string {
	return fmt.Sprintf("config: %s is not declared in this snapshot: add it to Params", e.param.info.Name)
}

func validName(name string) bool {
	return name != "" && !slices.ContainsFunc([]byte(name), func(c byte) bool {
		return (c < 'a' || c > 'z') && !strings.ContainsRune("0123456789_", rune(c))
	})
}
