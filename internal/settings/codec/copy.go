package codec

import (
	"reflect"
	"slices"
)

// DeepCopy returns an addressable copy of v that shares no list, map or pointed-to value with
// it. It shares what no setting can reach: unexported fields, and those tagged "-".
func DeepCopy(v reflect.Value) reflect.Value {
	return copiedPointers{}.copyOf(v)
}

// copiedPointers maps a pointer to its copy, which ends the walk of a value that contains itself.
type copiedPointers map[any]reflect.Value

// unshare replaces what v refers to with copies.
func (copied copiedPointers) unshare(v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			copied.unshare(v.Index(i))
		}
	case reflect.Map:
		table := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			table.SetMapIndex(key, copied.copyOf(item))
		}
		v.Set(table)
	case reflect.Interface:
		v.Set(copied.copyOf(v.Elem()))
	case reflect.Pointer:
		copied.unsharePointer(v)
	case reflect.Struct:
		copied.unshareStruct(v)
	default:
	}
}

func (copied copiedPointers) copyOf(v reflect.Value) reflect.Value {
	result := reflect.New(v.Type()).Elem()
	result.Set(v)
	copied.unshare(result)
	return result
}

func (copied copiedPointers) unsharePointer(v reflect.Value) {
	if isOpaqueStruct(v.Type().Elem()) {
		copyThroughText(v)
		return
	}
	target, known := copied[v.Interface()]
	if !known {
		target = reflect.New(v.Type().Elem())
		target.Elem().Set(v.Elem())
		copied[v.Interface()] = target
		copied.unshare(target.Elem())
	}
	v.Set(target)
}

func (copied copiedPointers) unshareStruct(v reflect.Value) {
	if v.CanSet() && isOpaqueStruct(v.Type()) {
		copyThroughText(v)
		return
	}
	for field, value := range v.Fields() {
		// The exported fields of an embedded struct can be set even if its type is unexported.
		embedded := field.Anonymous && value.Kind() == reflect.Struct
		if !isIgnored(field) && (field.IsExported() || embedded) {
			copied.unshare(value)
		}
	}
}

// isOpaqueStruct reports whether t is a struct without exported fields, such as big.Int.
func isOpaqueStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// copyThroughText replaces v with the value that its text reads as, if that is the same.
func copyThroughText(v reflect.Value) {
	c := singleCodec(v.Type())
	if c == nil || c.Unprintable {
		return
	}
	fresh := reflect.New(v.Type()).Elem()
	if c.Parse(c.Format(v), fresh) == nil && reflect.DeepEqual(fresh.Interface(), v.Interface()) {
		v.Set(fresh)
	}
}
