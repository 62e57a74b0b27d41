package config

import (
	"reflect"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
)

// Binding is a struct of type T whose fields are parameters. Like a [Param], it holds no value and is
// safe for concurrent use.
type Binding[T any] struct {
	id     uint32
	first  *param.Builder // names the binding in the panic of Get
	params []Descriptor
}

// Bind declares a parameter for each field of a struct, with the default that the field has in
// defaults. The field MaxConns of the inner struct DB becomes db_max_conns, after the prefix if there
// is one. The tags mapstructure, koanf, toml, json and yaml rename a field, and these add options:
//
//	help:"port to listen on" min:"1" max:"65535" choices:"a,b" level:"4"
//	synonym:"other_name" deprecated:"old_name" fromenv:"PORT"
//	config:"secret,required,live,fixed,merge"
//
// The tags config and level of an inner struct hold for all its fields, and config:"-" leaves a field
// out. A method Validate() error of any of the structs is a check. Bind panics on a wrong tag.
func Bind[T any](prefix string, defaults T) *Binding[T] {
	bound := param.Bind(prefix, reflect.ValueOf(&defaults).Elem(), param.CallerPlace(0))
	if len(bound.Fields) == 0 {
		panic("config: Bind needs a struct with an exported field")
	}
	b := &Binding[T]{id: bound.ID, first: bound.Fields[0]}
	for _, field := range bound.Fields {
		b.params = append(b.params, boundField{field})
	}
	return b
}

// Params returns the parameters, for [Options] or a component.
func (b *Binding[T]) Params() []Descriptor { return append([]Descriptor{}, b.params...) }

// Get returns the struct with the values of s. It takes no lock and allocates nothing. Slices and
// maps in it are shared with every other reader, so do not change them. Get panics if s was not
// opened with the parameters.
func (b *Binding[T]) Get(s *Snapshot) T {
	return *(*T)((*resolve.Snapshot)(s).Pointer(b.id, b.first))
}

type boundField struct{ *builder }

func (f boundField) Name() string   { return param.NameOf(f) }
func (f boundField) Info() Info     { return param.Of(f).Info }
func (f boundField) String() string { return f.Name() }
