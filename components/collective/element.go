package collective

import (
	"fmt"
	"hash/crc32"
	"reflect"
)

// digests remembers the last element type and operation of a group's calls, which are slow to look at.
type digests struct {
	elementType        reflect.Type
	operationName      string
	element, operation uint32
}

func digest(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

func (d *digests) checkElement(t reflect.Type) error {
	if t == nil || t == d.elementType {
		return nil
	}
	if err := checkElement(t); err != nil {
		return err
	}
	d.elementType, d.element = t, digest(fmt.Sprint(t, t.Size()))
	return nil
}

// of takes a call whose element type has passed checkElement.
func (d *digests) of(c *Call) (element, operation uint32) {
	if c.Element != nil {
		element = d.element
	}
	if c.Operation == "" {
		return element, 0
	}
	if c.Operation != d.operationName {
		d.operationName, d.operation = c.Operation, digest(c.Operation)
	}
	return element, d.operation
}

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
