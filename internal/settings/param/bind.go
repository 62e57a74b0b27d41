package param

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/settings/codec"
)

// A Struct is a Go struct whose fields are parameters. A snapshot holds one filled copy of it.
type Struct struct {
	// ID is drawn from the same numbers as a parameter's.
	ID uint32
	// Default gives the fields that are no parameters.
	Default reflect.Value
	Fields  []*Builder
	// Validators are the struct and the structs inside it that have a method Validate.
	Validators []Validator

	// Prefix, unless it is empty, is the first part of its fields' names.
	Prefix string

	place string
}

// A Member is a parameter's place in a [Struct].
type Member struct {
	Struct *Struct
	// Keys are the names that the tags give to the field and to the structs around it.
	Keys []string
	path []codec.Field
}

// GoKeys is Keys with the Go name, in lower case, of each field that no tag names.
func (m *Member) GoKeys() []string {
	keys := slices.Clone(m.Keys)
	for i, f := range m.path {
		if f.Key == codec.SnakeCase(f.Name) {
			keys[i] = strings.ToLower(f.Name)
		}
	}
	return keys
}

// In returns the member's field of a value of the struct.
func (m *Member) In(v reflect.Value) reflect.Value { return follow(v, m.path) }

func follow(v reflect.Value, path []codec.Field) reflect.Value {
	for _, f := range path {
		v = f.In(v)
	}
	return v
}

// A Validator is a struct with the method Validate, and the parameters inside it.
type Validator struct {
	Fields []*Builder
	path   []codec.Field
}

type validating interface{ Validate() error }

// Validate calls the method on a copy of its part of a value of the whole struct.
func (v Validator) Validate(whole reflect.Value) error {
	part := follow(whole, v.path)
	copied := reflect.New(part.Type())
	copied.Elem().Set(part)
	return copied.Interface().(validating).Validate()
}

// Bind declares a parameter for each field of a struct, and for those of the structs inside it.
// It panics on a wrong tag.
func Bind(prefix string, defaults reflect.Value, place string) *Struct {
	if defaults.Kind() != reflect.Struct || codec.For(defaults.Type()) != nil {
		panic("config: Bind needs a struct of settings, not a " + defaults.Type().String())
	}
	s := &Struct{ID: lastID.Add(1), Default: codec.DeepCopy(defaults), Prefix: strings.TrimSuffix(prefix, "_"), place: place}
	s.bindFields(binding{name: s.Prefix, goName: defaults.Type().Name()}, s.Default)
	return s
}

// A binding is what a field inherits from the structs around it.
type binding struct {
	name, goName string
	path         []codec.Field
	options      []string
	level        string
}

func (b binding) to(f codec.Field) binding {
	b.name, b.goName = b.nameOf(f.Key), strings.TrimPrefix(b.goName+"."+f.Name, ".")
	b.path, b.options = append(slices.Clip(b.path), f), slices.Concat(b.options, f.Options())
	if level, ok := f.Tag.Lookup("level"); ok {
		b.level = level
	}
	return b
}

func (b binding) nameOf(key string) string {
	return strings.TrimPrefix(b.name+"_"+Normal(FlatName(codec.SnakeCase(key))), "_")
}

func (s *Struct) bindFields(outer binding, v reflect.Value) {
	first := len(s.Fields)
	for _, f := range codec.Fields(v.Type()) {
		inner := outer.to(f)
		if f.Type.Kind() == reflect.Struct && codec.For(f.Type) == nil && !codec.MaskingOf(f.Type).Whole {
			inner.refuseTags(f, "min", "max", "choices", "synonym", "deprecated", "fromenv")
			s.bindFields(inner, f.In(v))
		} else {
			s.bindLeaf(outer, inner, f, f.In(v))
		}
	}
	if _, validates := v.Addr().Interface().(validating); validates && len(s.Fields) > first {
		s.Validators = append(s.Validators, Validator{Fields: s.Fields[first:len(s.Fields):len(s.Fields)], path: outer.path})
	}
}

func (b binding) refuseTags(f codec.Field, tags ...string) {
	for _, tag := range tags {
		if _, has := f.Tag.Lookup(tag); has {
			panic(fmt.Sprintf("config: field %s: the tag %s does not fit a struct; put it on a field inside", b.goName, tag))
		}
	}
}

func (s *Struct) bindLeaf(outer, b binding, f codec.Field, def reflect.Value) {
	// The declaration's own panics know the parameter, and a programmer looks for the field.
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("config: field %s: %s", b.goName, strings.TrimPrefix(fmt.Sprint(cause), "config: ")))
		}
	}()
	builder := &Builder{}
	declare(builder, b.name, def, f.Tag.Get("help"), func() reflect.Value { return reflect.New(f.Type).Elem() })
	d := Amend(builder)
	d.Member = &Member{Struct: s, path: b.path}
	for _, step := range b.path {
		d.Member.Keys = append(d.Member.Keys, step.Key)
	}
	for _, other := range f.Names[1:] {
		if name := outer.nameOf(other); name != b.name && !slices.Contains(d.Info.Synonyms, name) {
			d.Info.Synonyms = append(d.Info.Synonyms, name)
		}
	}
	d.Place = s.place
	d.applyTags(f.Tag, b.level)
	if d.Structured() {
		rules := innerRules{}
		rules.collect(f.Type)
		d.Checks = append(d.Checks, func(v reflect.Value) error { return rules.check(v, nil) })
	}
	for _, option := range b.options {
		// An outer struct's merge is for the tables among its fields.
		if option != "merge" || f.HasOption("merge") || f.Type.Kind() == reflect.Map {
			d.applyOption(option)
		}
	}
	Of(builder)
	s.Fields = append(s.Fields, builder)
}

func (d *Declaration) applyTags(tag reflect.StructTag, level string) {
	list := func(name string) []string {
		return strings.FieldsFunc(tag.Get(name), func(r rune) bool { return r == ',' || r == ' ' })
	}
	d.Info.Synonyms = append(d.Info.Synonyms, list("synonym")...)
	d.Info.Deprecated, d.Info.Variables = list("deprecated"), list("fromenv")
	if level != "" {
		n, _ := strconv.Atoi(level) // 0 is refused
		d.SetLevel(n)
	}
	if text, has := tag.Lookup("min"); has {
		d.SetMin(d.valueOfTag("min", text))
	}
	if text, has := tag.Lookup("max"); has {
		d.SetMax(d.valueOfTag("max", text))
	}
	if text, has := tag.Lookup("choices"); has {
		values := reflect.New(reflect.SliceOf(d.Type())).Elem()
		for choice := range strings.SplitSeq(text, ",") {
			values = reflect.Append(values, d.valueOfTag("choices", strings.TrimSpace(choice)))
		}
		d.SetChoices(values)
	}
	// Other libraries take a default from these, and ignoring one would give a zero in silence.
	for _, name := range []string{"default", "envDefault"} {
		text, has := tag.Lookup(name)
		fits := !has || !d.Default.Value.IsZero() || d.valueOfTag(name, text).IsZero()
		d.Require(fits, "the tag "+name+" is not read; put the default into the struct that Bind gets")
	}
}

func (d *Declaration) valueOfTag(tag, text string) reflect.Value {
	value := d.newValue()
	if err := d.Codec.Parse(text, value); err != nil {
		d.Require(false, fmt.Sprintf("the tag %s:%q %s", tag, text, codec.WithAdvice(err, d.Codec.Accepts)))
	}
	return value
}

func (d *Declaration) applyOption(option string) {
	switch option {
	case "secret":
		d.Info.Secret = true
	case "required":
		d.Info.Required = true
	case "merge":
		d.Info.Merge = true
	case "live":
		d.SetApplies(AppliesLive)
	case "fixed":
		d.SetApplies(AppliesAtRestart)
	default:
		d.Require(false, fmt.Sprintf("the tag config has the unknown option %q; want secret, required, live, fixed or merge", option))
	}
}
