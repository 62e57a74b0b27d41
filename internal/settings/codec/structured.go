package codec

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"strings"

	"github.com/mca/mca/internal/settings/scalar"
)

// Structured returns the codec that takes a whole table into a struct, map or slice, or into a
// pointer to one. The fields of a struct that the table leaves out keep their values from def.
func Structured(def reflect.Value) *Codec {
	parse := func(raw any, into reflect.Value) error {
		into.Set(DeepCopy(def))
		var d Decoder
		d.Decode(raw, into)
		return d.err()
	}
	format := func(v reflect.Value) string { return scalar.ToJSON(TreeOf(v)) }
	return &Codec{Name: StructuredType, Accepts: Shape(def.Type()), Opaque: true, Parse: parse, Format: format}
}

func (d *Decoder) err() error {
	if len(d.Faults) == 0 {
		return nil
	}
	return d.Faults
}

// Shape says in words what a structured type accepts.
func Shape(t reflect.Type) string {
	if t.Kind() == reflect.Map && For(t.Elem()) != nil {
		return "a table, NAME=value pairs or JSON shaped " + shapeOf(t, 0)
	}
	return "a table or JSON shaped " + shapeOf(t, 0)
}

// shapeOf sketches a type for its users, as in [{url: string, weight: int}].
func shapeOf(t reflect.Type, depth int) string {
	const deepest = 4 // ends a type that contains itself
	if c := singleCodec(t); c != nil {
		return c.Name
	}
	switch kind := t.Kind(); {
	case depth > deepest:
		return "..."
	case kind == reflect.Pointer:
		return shapeOf(t.Elem(), depth)
	case kind == reflect.Slice || kind == reflect.Array:
		return "[" + shapeOf(t.Elem(), depth+1) + "]"
	case kind == reflect.Map:
		return "{NAME: " + shapeOf(t.Elem(), depth+1) + "}"
	case kind == reflect.Struct:
		var fields []string
		for _, f := range Fields(t) {
			fields = append(fields, f.Key+": "+shapeOf(f.Type, depth+1))
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return "any"
}

// TreeOf turns a value into what JSON can print and the structured codec reads back.
func TreeOf(v reflect.Value) any {
	if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil() {
		return nil
	}
	if v.Type() == reflect.TypeFor[json.Number]() && v.String() != "" {
		return v.Interface()
	}
	if c := singleCodec(v.Type()); c != nil {
		text := c.Format(v)
		v = reflect.Indirect(v)
		switch {
		case c.Name == "bool":
			return v.Bool()
		case c.Name == "int" || c.Name == "unsigned" || c.Name == "size",
			c.Name == "float" && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
			return json.Number(text)
		}
		return text
	}
	table := map[string]any{}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return TreeOf(v.Elem())
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = TreeOf(v.Index(i))
		}
		return items
	case reflect.Map:
		for key, value := range v.Seq2() {
			table[Spell(TreeOf(key))] = TreeOf(value)
		}
	case reflect.Struct:
		for _, f := range Fields(v.Type()) {
			field, err := v.FieldByIndexErr(f.Index)
			if err != nil { // behind an embedded pointer that is nil
				field = reflect.Zero(f.Type)
			}
			if f.remain {
				maps.Copy(table, TreeOf(field).(map[string]any))
			} else {
				table[f.Key] = TreeOf(field)
			}
		}
	}
	return table
}

// NameOfPart returns the name of the codec of the part of t that keys lead to in a tree from [TreeOf], or "".
func NameOfPart(t reflect.Type, keys []string) string {
	if c := singleCodec(t); c != nil {
		return c.Name
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return NameOfPart(t.Elem(), keys)
	case len(keys) == 0:
	case kind == reflect.Map || kind == reflect.Slice || kind == reflect.Array:
		return NameOfPart(t.Elem(), keys[1:])
	case kind == reflect.Struct:
		for _, f := range Fields(t) {
			if f.Key == keys[0] {
				return NameOfPart(f.Type, keys[1:])
			}
		}
	}
	return ""
}
