package value

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

const (
	// maxDepth counts pointers, fields and elements. Gob recurses on each, and Go allows the stack for this many.
	maxDepth = 100_000
	// cycleDepth is where the search for a cycle begins, so that a usual value does not pay for it.
	cycleDepth = 32
)

var (
	errTooDeep = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errCycle   = errors.New("it has a cycle")
)

// A checker walks one value. Its zero value is ready.
type checker struct {
	// path has the pointers, slices and maps that lead to the part being checked, from cycleDepth on.
	path map[reference]bool
}

type reference struct {
	typ     reflect.Type
	address uintptr
	length  int
}

// check fails if gob would leave a part of v out, or never finish.
func (c *checker) check(v reflect.Value, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if !v.IsValid() || isAlwaysWhole(v.Type()) {
		return nil
	}
	kind := v.Kind()
	if depth < cycleDepth || kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map {
		return c.checkParts(v, depth+1)
	}
	here := reference{typ: v.Type(), address: v.Pointer()}
	if kind == reflect.Slice {
		here.length = v.Len()
	}
	if c.path[here] {
		return errCycle
	}
	if c.path == nil {
		c.path = map[reference]bool{}
	}
	c.path[here] = true
	defer delete(c.path, here)
	return c.checkParts(v, depth+1)
}

func (c *checker) checkParts(v reflect.Value, depth int) error {
	switch v.Kind() {
	case reflect.Pointer:
		return c.check(v.Elem(), depth)
	case reflect.Interface:
		return c.checkElement(v.Elem(), depth)
	case reflect.Struct:
		if encodesItself(v.Type()) {
			return checkPromoted(v)
		}
		return c.checkFields(v, depth)
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			if err := c.checkElement(v.Index(i), depth); err != nil {
				return err
			}
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			if err := cmp.Or(c.checkElement(key, depth), c.checkElement(element, depth)); err != nil {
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

// checkElement refuses a nil pointer, which gob can leave out of a struct but has no other way to send. It may panic on one.
func (c *checker) checkElement(v reflect.Value, depth int) error {
	if err := c.check(v, depth); err != nil {
		return err
	}
	if v.Kind() == reflect.Pointer && !target(v).IsValid() {
		return fmt.Errorf("it has a nil %v in a slice, an array, a map or an interface", v.Type())
	}
	return nil
}

func (c *checker) checkFields(v reflect.Value, depth int) error {
	for i := range v.NumField() {
		field := v.Field(i)
		if !field.CanInterface() {
			if field.IsZero() {
				continue
			}
			return fieldError(v, i, "is not exported, and would be lost")
		}
		if err := c.check(field, depth); err != nil {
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

// alwaysWhole has a bool for each type so far, as looking at a type takes far longer than encoding a value of it.
var alwaysWhole sync.Map

// isAlwaysWhole reports whether gob sends all of any value of the type, which then needs no walk.
func isAlwaysWhole(t reflect.Type) bool {
	whole, known := alwaysWhole.Load(t)
	if !known {
		whole = inspect(t, nil)
		alwaysWhole.Store(t, whole)
	}
	return whole.(bool)
}

// inspect takes the types that hold t. A type that holds itself can have a cycle.
func inspect(t reflect.Type, holders []reflect.Type) bool {
	if t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String {
		return true
	}
	if encodesItself(t) {
		return embeddedEncoder(t) < 0
	}
	if slices.Contains(holders, t) {
		return false
	}
	holders = append(holders, t)
	switch t.Kind() {
	case reflect.Array, reflect.Slice:
		return inspect(t.Elem(), holders)
	case reflect.Map:
		return inspect(t.Key(), holders) && inspect(t.Elem(), holders)
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() || !inspect(field.Type, holders) {
				return false
			}
		}
		return true
	}
	return false
}
