// Package element judges the types of a symmetric array's elements.
package element

import (
	"fmt"
	"hash/crc32"
	"reflect"
)

// Check refuses a type that holds Go pointers, which mean nothing to another process and which the
// collector would not see.
func Check(t reflect.Type) error {
	switch part := pointerIn(t); part {
	case nil:
		return nil
	case t:
		return fmt.Errorf("the element type %v holds Go pointers", t)
	default:
		return fmt.Errorf("the element type %v holds Go pointers, in a %v", t, part)
	}
}

func pointerIn(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Array:
		if t.Len() > 0 {
			return pointerIn(t.Elem())
		}
	case reflect.Struct:
		for field := range t.Fields() {
			if part := pointerIn(field.Type); part != nil {
				return part
			}
		}
	case reflect.Chan, reflect.Func, reflect.Interface, reflect.Map, reflect.Pointer, reflect.Slice, reflect.String, reflect.UnsafePointer:
		return t
	}
	return nil
}

// Digest stands for a type's name and size, alike in every process.
func Digest(t reflect.Type) int { return int(crc32.ChecksumIEEE(fmt.Append(nil, t, t.Size()))) }
