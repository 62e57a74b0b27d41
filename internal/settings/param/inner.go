package param

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/codec"
)

// innerRules are the tags of the structs inside one field of a bound struct: behind a pointer, or in a map or a list.
type innerRules map[reflect.Type][]innerField

type innerField struct {
	codec.Field
	rules *Declaration
}

// collect panics on a wrong tag.
func (rules innerRules) collect(t reflect.Type) {
	if _, seen := rules[t]; seen || codec.For(t) != nil {
		return
	}
	rules[t] = nil
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		rules.collect(t.Elem())
	case reflect.Struct:
		for _, f := range codec.Fields(t) {
			rules.collect(f.Type)
			d := &Declaration{Codec: codec.For(f.Type), newValue: func() reflect.Value { return reflect.New(f.Type).Elem() }}
			d.Info.Name, d.Default.Value = f.Key, d.newValue()
			if d.Codec == nil {
				d.Codec = codec.Structured(d.Default.Value)
			}
			d.applyTags(f.Tag, "")
			for _, option := range f.Options() {
				d.applyOption(option)
			}
			d.describe()
			rules[t] = append(rules[t], innerField{f, d})
		}
	default:
	}
}

// check returns the first fault in a value, and calls the Validate methods of its structs.
func (rules innerRules) check(v reflect.Value, path []string) error {
	if _, has := rules[v.Type()]; !has {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return rules.check(v.Elem(), path)
		}
	case reflect.Struct:
		return rules.checkStruct(v, path)
	case reflect.Slice, reflect.Array, reflect.Map:
		// The least message, so that a map gives the same one each time.
		var first error
		for key, item := range v.Seq2() {
			err := rules.check(item, append(slices.Clip(path), fmt.Sprint(key)))
			if err != nil && (first == nil || err.Error() < first.Error()) {
				first = err
			}
		}
		return first
	default:
	}
	return nil
}

func (rules innerRules) checkStruct(v reflect.Value, path []string) error {
	for _, f := range rules[v.Type()] {
		field, err := v.FieldByIndexErr(f.Index)
		if err != nil { // behind an embedded pointer that is nil
			continue
		}
		inner, d := append(slices.Clip(path), f.Key), f.rules
		unknownChoice := len(d.Codec.Choices) > 0 && !field.IsZero() && d.Codec.Parse(d.Codec.Format(field), d.newValue()) != nil
		switch {
		case d.Info.Required && field.IsZero():
			return fmt.Errorf("%s is required", strings.Join(inner, "."))
		case d.checkBounds(field) != nil || unknownChoice:
			return fmt.Errorf("%s is not valid; want %s", strings.Join(inner, "."), d.Info.Accepts)
		}
		if err := rules.check(field, inner); err != nil {
			return err
		}
	}
	if _, validates := reflect.New(v.Type()).Interface().(validating); !validates {
		return nil
	}
	err := Validator{}.Validate(v)
	if err != nil && len(path) > 0 {
		return fmt.Errorf("%s: %w", strings.Join(path, "."), err)
	}
	return err
}
