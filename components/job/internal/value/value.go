// Package value turns Go values into messages, with encoding/gob. Gob alone would convert between
// types, drop unexported fields and overflow the stack on a cycle. Here each of those is an error.
package value

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
)

// A message is magic, the name of the type, a line break, and then a gob stream unless the value is a nil pointer or interface.
// Checkpoints hold such messages, so this must not change.
const magic = "gob:"

// nameOf leaves pointers out, as gob does.
func nameOf(t reflect.Type) string {
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	if t.PkgPath() != "" {
		return t.PkgPath() + "." + t.Name()
	}
	return t.String()
}

// Encode returns the message for v.
func Encode[T any](v T) ([]byte, error) {
	name := nameOf(reflect.TypeFor[T]())
	message := bytes.NewBufferString(magic + name + "\n")
	err := new(checker).check(reflect.ValueOf(&v), 0)
	if err == nil && !isNil(reflect.ValueOf(&v)) {
		// Gob panics on two pointers to a type that encodes itself.
		err = gob.NewEncoder(message).EncodeValue(target(reflect.ValueOf(&v)).Addr())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot send a value of type %s: %w", name, err)
	}
	return message.Bytes(), nil
}

// isNil reports whether v leads to a nil pointer or interface.
func isNil(v reflect.Value) bool {
	v = target(v)
	return !v.IsValid() || v.Kind() == reflect.Interface && v.IsNil()
}

// target follows pointers, which must not form a cycle. A nil one gives the zero Value.
func target(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// Decode returns the value in a message, which must have been encoded as a T or a pointer to one.
func Decode[T any](message []byte) (T, error) {
	var v, none T
	want := nameOf(reflect.TypeFor[T]())
	rest, isValue := bytes.CutPrefix(message, []byte(magic))
	name, stream, hasName := bytes.Cut(rest, []byte("\n"))
	switch {
	case !isValue || !hasName:
		return none, errors.New("the message was not sent as a value")
	case string(name) != want:
		return none, fmt.Errorf("the message holds a value of type %s, not %s", name, want)
	case len(stream) == 0 && isNil(reflect.ValueOf(&v)):
		return none, nil
	case len(stream) == 0:
		return none, fmt.Errorf("the message holds a nil pointer, not a value of type %s", want)
	}
	if err := gob.NewDecoder(bytes.NewReader(stream)).Decode(&v); err != nil {
		return none, fmt.Errorf("cannot decode a value of type %s: %w", want, err)
	}
	return v, nil
}
