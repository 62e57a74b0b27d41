package collective

import (
	"fmt"
	"reflect"
)

// checkElement refuses a type that holds Go pointers, which mean nothing to another process and
// which the garbage collector would not see. It accepts nil.
func checkElement(t reflect.Type) error {
	if t == nil {
		return nil
	}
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
