package codec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// nameTags are the struct tags that can name a field, so that a struct written for viper,
// koanf or an encoder works unchanged.
var nameTags = []string{"mapstructure", "koanf", "toml", "json", "yaml"}

// A Field is one that a key can set. Its Index leads through any embedded structs.
type Field struct {
	reflect.StructField
	// Key is how listings spell it. Names has that, and the other names that its tags give.
	Key   string
	Names []string
	// remain marks a map that takes the keys which match no field.
	remain bool
}

// HasOption reports whether the field's tag "config" has the option.
func (f Field) HasOption(option string) bool {
	return slices.Contains(f.Options(), option)
}

// Options returns the words of the field's tag "config".
func (f Field) Options() []string {
	return strings.FieldsFunc(f.Tag.Get("config"), func(r rune) bool { return r == ',' || r == ' ' })
}

func (f Field) matches(key string) bool {
	return slices.ContainsFunc(f.Names, func(name string) bool { return FieldKey(name) == FieldKey(key) })
}

// In returns the field of a struct, and makes the embedded pointers on the way to it.
func (f Field) In(v reflect.Value) reflect.Value {
	for _, i := range f.Index {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v).Field(i)
	}
	return v
}

var separators = strings.NewReplacer("_", "", "-", "")

// FieldKey returns what all spellings of a field's name have in common.
func FieldKey(key string) string { return separators.Replace(strings.ToLower(key)) }

var fieldLists sync.Map // by type

// Fields returns the fields of a struct that a key can set, with those of embedded structs among them.
func Fields(t reflect.Type) []Field {
	fields, known := fieldLists.Load(t)
	if !known {
		fields, _ = fieldLists.LoadOrStore(t, findFields(t, nil, nil))
	}
	return fields.([]Field)
}

func findFields(t reflect.Type, index []int, outer []reflect.Type) []Field {
	var fields []Field
	outer = append(outer, t)
	for field := range t.Fields() {
		field.Index = append(slices.Clip(index), field.Index...)
		names, options := namesInTags(field)
		inner := field.Type
		if inner.Kind() == reflect.Pointer && field.IsExported() {
			inner = inner.Elem()
		}
		inline := field.Anonymous || slices.Contains(options, "squash") || slices.Contains(options, "inline")
		switch {
		case isIgnored(field):
		case inline && inner.Kind() == reflect.Struct && For(inner) == nil:
			if !slices.Contains(outer, inner) {
				fields = append(fields, findFields(inner, field.Index, outer)...)
			}
		case field.IsExported():
			if len(names) == 0 {
				names = []string{SnakeCase(field.Name)}
			}
			remain := field.Type.Kind() == reflect.Map && (inline || slices.Contains(options, "remain"))
			fields = append(fields, Field{StructField: field, Key: names[0], Names: names, remain: remain})
		}
	}
	return fields
}

func namesInTags(field reflect.StructField) (names, options []string) {
	for _, tag := range nameTags {
		words := strings.Split(field.Tag.Get(tag), ",")
		if name := words[0]; name != "" && name != "-" && !slices.Contains(names, name) {
			names = append(names, name)
		}
		options = append(options, words[1:]...)
	}
	return names, options
}

// isIgnored goes by the first tag, since a password may be `mapstructure:"password" json:"-"`.
func isIgnored(field reflect.StructField) bool {
	var first string
	for _, tag := range nameTags {
		first = cmp.Or(first, field.Tag.Get(tag))
	}
	return first == "-" || field.Tag.Get("config") == "-"
}

// SnakeCase spells MaxConns as max_conns, HTTPPort as http_port and UserIDs as user_ids.
func SnakeCase(name string) string {
	var out strings.Builder
	letters := []rune(name)
	isLower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) {
			// One small letter after capitals is a plural or a version, as in IDs and IPv6.
			endsAcronym := unicode.IsUpper(letters[i-1]) && isLower(i+1) && isLower(i+2)
			if isLower(i-1) || unicode.IsDigit(letters[i-1]) || endsAcronym {
				out.WriteByte('_')
			}
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
