package collective

import (
	"fmt"
	"hash/crc32"
	"reflect"
)

// digests remembers the element types and operations of a group's calls, which are slow to look at.
type digests struct {
	elements   memo[reflect.Type, element]
	operations memo[string, uint32]
}

type element struct {
	digest uint32
	// pointers is the result of checkElement.
	pointers error
}

func digest(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

func (d *digests) element(t reflect.Type) element {
	return d.elements.get(t, func() element { return element{digest(fmt.Sprint(t, t.Size())), checkElement(t)} })
}

func (d *digests) operation(name string) uint32 {
	return d.operations.get(name, func() uint32 { return digest(name) })
}

// A memo keeps the results of a function. That of the zero key is zero.
type memo[K comparable, V any] struct {
	lastKey K
	last    V
	all     map[K]V
}

func (m *memo[K, V]) get(key K, compute func() V) (value V) {
	var none K
	switch key {
	case none:
		return value
	case m.lastKey:
		return m.last
	}
	value, found := m.all[key]
	if !found {
		if m.all == nil {
			m.all = map[K]V{}
		}
		value = compute()
		m.all[key] = value
	}
	m.lastKey, m.last = key, value
	return value
}

// checkElement refuses a type that holds Go pointers, which mean nothing to another process and
// which the garbage collector would not see.
func checkElement(t reflect.Type) error {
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
