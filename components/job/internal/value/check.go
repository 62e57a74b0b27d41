package value

import (
	"cmp"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
)

// maxDepth counts pointers, fields and elements. Gob recurses on each, and Go allows the stack for this many.
const maxDepth = 100_000

var errTooDeep = fmt.Errorf("it has a cycle, or is nested more than %d deep", maxDepth)

// checkWhole fails if gob would leave a part of v out, or never finish.
func checkWhole(v reflect.Value, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if !v.IsValid() || isFlat(v.Type()) || encodesItself(v.Type()) {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return checkWhole(v.Elem(), depth+1)
	case reflect.Struct:
		return checkFields(v, depth+1)
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			if err := checkWhole(v.Index(i), depth+1); err != nil {
				return err
			}
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			if err := cmp.Or(checkWhole(key, depth+1), checkWhole(element, depth+1)); err != nil {
				return err
			}
		}
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		if !v.IsNil() {
			return fmt.Errorf("a %v means nothing to another process", v.Type())
		}
	}
	return nil
}

func checkFields(v reflect.Value, depth int) error {
	for i := range v.NumField() {
		field := v.Field(i)
		if !field.CanInterface() {
			if field.IsZero() {
				continue
			}
			return fieldError(v, i, "is not exported, and would be lost")
		}
		if err := checkWhole(field, depth); err != nil {
			return err
		}
		if field.Kind() == reflect.Pointer && isOmitted(target(field)) {
			return fieldError(v, i, "points to a zero value, and would arrive as nil")
		}
	}
	return nil
}

func fieldError(v reflect.Value, field int, problem string) error {
	return fmt.Errorf("the field %s of %v %s; change the field, or give the type GobEncode and GobDecode methods",
		v.Type().Field(field).Name, v.Type(), problem)
}

// isOmitted reports whether gob leaves out a field that points to v.
func isOmitted(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Invalid, reflect.Struct, reflect.Array:
		return false
	case reflect.Slice:
		return v.Len() == 0 && !encodesItself(v.Type())
	}
	return v.IsZero() && !encodesItself(v.Type())
}

// isFlat reports whether t is a number, a bool or a string, or a list of those.
func isFlat(t reflect.Type) bool {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		t = t.Elem()
	}
	return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
}

func encodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[gob.GobEncoder]()) || pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}
