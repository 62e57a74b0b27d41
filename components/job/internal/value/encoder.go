package value

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"reflect"
)

func encodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[gob.GobEncoder]()) || pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}

// embeddedEncoder returns the index of an embedded field that encodes itself, such as a time.Time, or -1.
func embeddedEncoder(t reflect.Type) int {
	if t.Kind() != reflect.Struct {
		return -1
	}
	for field := range t.Fields() {
		embedded := field.Type
		if embedded.Kind() == reflect.Pointer {
			embedded = embedded.Elem()
		}
		if field.Anonymous && field.IsExported() && encodesItself(embedded) {
			return field.Index[0]
		}
	}
	return -1
}

// checkPromoted fails if a struct has its encoding from an embedded field, which leaves out the other fields.
// Reflection does not tell a promoted method from the struct's own, so it compares what they give.
func checkPromoted(v reflect.Value) error {
	index := embeddedEncoder(v.Type())
	embedded := target(v.Field(index))
	if !embedded.IsValid() {
		return fieldError(v, index, "is embedded and nil")
	}
	if !bytes.Equal(ownEncoding(v), ownEncoding(embedded)) {
		return nil
	}
	for i := range v.NumField() {
		if i != index && !v.Field(i).IsZero() {
			return fieldError(v, i, "would be lost, as the embedded "+embedded.Type().String()+" encodes the whole struct")
		}
	}
	return nil
}

// ownEncoding leaves it to gob to report an error.
func ownEncoding(v reflect.Value) (data []byte) {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	switch encoder := pointer.Interface().(type) {
	case gob.GobEncoder:
		data, _ = encoder.GobEncode()
	case encoding.BinaryMarshaler:
		data, _ = encoder.MarshalBinary()
	}
	return data
}
