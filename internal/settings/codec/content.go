package codec

import (
	"reflect"
	"strings"
)

// Content is a file that a setting names, with its bytes.
type Content struct {
	Path  string
	Bytes []byte `json:"-"`
}

// String returns the path alone, since the bytes may be a secret.
func (c Content) String() string { return c.Path }

// GoString keeps %#v from printing the bytes.
func (c Content) GoString() string { return "config.Content(" + c.Path + ")" }

var contentType = reflect.TypeFor[Content]()

// contentCodec reads only the path. The bytes are filled in once the value has won.
func contentCodec() *Codec {
	parse := func(raw any, into reflect.Value) error {
		path, err := verbatim(raw)
		if err != nil {
			return err
		}
		if strings.ContainsAny(path, "\r\n") {
			return DiscreetRefusal("has several lines; want the path of a file, and not its content")
		}
		path, err = ExpandHome(path)
		into.Set(reflect.ValueOf(Content{Path: path}))
		return err
	}
	return &Codec{Name: ContentType, Accepts: "the path of a file", Parse: parse, Format: formatStringer}
}

// HasContent reports whether a value of type t can hold a [Content].
func HasContent(t reflect.Type) bool { return hasContent(t, map[reflect.Type]bool{}) }

func hasContent(t reflect.Type, visited map[reflect.Type]bool) bool {
	if t == contentType || visited[t] {
		return t == contentType
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		visited[t] = true
		return hasContent(t.Elem(), visited)
	case reflect.Struct:
		visited[t] = true
		for _, f := range Fields(t) {
			if hasContent(f.Type, visited) {
				return true
			}
		}
	default:
	}
	return false
}

// EachContent lets fill change each [Content] in an addressable value.
func EachContent(v reflect.Value, fill func(*Content)) {
	switch kind := v.Kind(); {
	case v.Type() == contentType:
		fill(v.Addr().Interface().(*Content))
	case v.IsZero() || !HasContent(v.Type()):
	case kind == reflect.Pointer:
		EachContent(v.Elem(), fill)
	case kind == reflect.Struct:
		for _, f := range Fields(v.Type()) {
			if field, err := v.FieldByIndexErr(f.Index); err == nil {
				EachContent(field, fill)
			}
		}
	case kind == reflect.Map:
		for _, key := range v.MapKeys() {
			editItem(v, key, func(item reflect.Value) { EachContent(item, fill) })
		}
	default:
		for i := range v.Len() {
			EachContent(v.Index(i), fill)
		}
	}
}
