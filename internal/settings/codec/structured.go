package codec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/go-viper/mapstructure/v2"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
)

// fieldTags are the struct tags that can name a field, so that a struct written for viper,
// koanf or a codec works unchanged.
var fieldTags = []string{"mapstructure", "koanf", "toml", "json", "yaml"}

// Structured takes a whole subtree into a struct, map or slice. The fields of a struct
// that the subtree leaves out keep their values from def.
func Structured(def reflect.Value) *Codec {
	parse := func(raw any, into reflect.Value) error {
		if text, isText := raw.(string); isText {
			var err error
			if raw, err = scalar.JSON(text); err != nil {
				return err
			}
			if err := limit.Check(raw); err != nil {
				return DiscreetRefusal("has " + err.Error())
			}
		}
		if raw == nil {
			return scalar.ErrNull
		}
		if def.Kind() == reflect.Struct {
			into.Set(DeepCopy(def))
		}
		decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
			Result:     into.Addr().Interface(),
			DecodeHook: mapstructure.DecodeHookFuncValue(decodeNode),
			TagName:    strings.Join(fieldTags, ","),
			MatchName: func(key, field string) bool {
				return strings.EqualFold(separators.Replace(key), separators.Replace(field))
			},
			ErrorUnused: true,
			Squash:      true,
			ZeroFields:  true, // or it would write into the maps of def
		})
		if err == nil {
			err = decoder.Decode(raw)
		}
		if err != nil {
			return Refusal("does not fit: " + strings.Join(faultsOf(err), "; ") + "; its shape is " + shapeOf(def.Type(), 0))
		}
		return nil
	}
	format := func(v reflect.Value) string { return scalar.ToJSON(TreeOf(v)) }
	return &Codec{Name: StructuredType, Accepts: "a table or JSON shaped " + shapeOf(def.Type(), 0), Opaque: true, Parse: parse, Format: format}
}

var separators = strings.NewReplacer("_", "", "-", "")

// null stands in for a missing value, which mapstructure would turn into a zero without asking.
type null struct{}

// decodeNode is called for each node of a subtree, and reads the leaves by the same rules as any other setting.
func decodeNode(from, to reflect.Value) (any, error) {
	raw := from.Interface()
	if _, isNull := raw.(null); isNull {
		if to.Kind() != reflect.Pointer && to.Kind() != reflect.Interface {
			return nil, scalar.ErrNull
		}
		to.SetZero()
		return to.Interface(), nil
	}
	c := For(to.Type())
	switch {
	case to.Kind() == reflect.Interface:
		to.SetZero() // or the default's type would decide
		return DeepCopy(reflect.ValueOf(scalar.Parsed(raw))).Interface(), nil
	case c == nil && to.Kind() != reflect.Pointer:
		detach(to)
		return markNulls(raw), nil
	case c == nil:
		return raw, nil
	}
	value := reflect.New(to.Type()).Elem()
	if err := c.Parse(raw, value); err != nil {
		return nil, errors.New("= " + printable.Quote(Spell(raw)) + " " + WithAdvice(err, c.Accepts))
	}
	return value.Interface(), nil
}

// markNulls returns a copy of a table or an array in which null stands for each nil.
func markNulls(raw any) any {
	marked := func(item any) any {
		if item == nil {
			return null{}
		}
		return item
	}
	switch raw := raw.(type) {
	case scalar.Literal: // or mapstructure would take it for a table
		return raw.Value
	case map[string]any:
		table := make(map[string]any, len(raw))
		for key, item := range raw {
			table[key] = marked(item)
		}
		return table
	case []any:
		items := make([]any, len(raw))
		for i, item := range raw {
			items[i] = marked(item)
		}
		return items
	}
	return raw
}

// detach gives a struct its own copies of the structs that it points to: mapstructure writes
// through such pointers, which lead into the default. It also needs embedded ones to be set.
func detach(v reflect.Value) {
	if v.Kind() != reflect.Struct {
		return
	}
	for field, value := range v.Fields() {
		if pointsToStruct(field) && (!value.IsNil() || field.Anonymous && field.Type.Elem() != v.Type()) {
			value.Set(copyOfTarget(value))
		}
		if field.Anonymous || field.IsExported() && value.Kind() == reflect.Struct {
			detach(reflect.Indirect(value))
		}
	}
}

func pointsToStruct(field reflect.StructField) bool {
	return field.IsExported() && field.Type.Kind() == reflect.Pointer && field.Type.Elem().Kind() == reflect.Struct
}

// copyOfTarget points to a copy of what pointer points to, or to a zero.
func copyOfTarget(pointer reflect.Value) reflect.Value {
	fresh := reflect.New(pointer.Type().Elem())
	if !pointer.IsNil() {
		fresh.Elem().Set(pointer.Elem())
	}
	return fresh
}

// faultsOf returns mapstructure's first few complaints, without its heading.
func faultsOf(err error) []string {
	const shown = 5
	var faults []string
	for line := range strings.Lines(err.Error()) {
		if strings.HasPrefix(line, "'") {
			line = strings.Replace(strings.TrimSpace(line), "has invalid keys", "has unknown fields", 1)
			faults = append(faults, printable.Excerpt(strings.TrimPrefix(line, "'' ")))
		}
	}
	if len(faults) > shown {
		return append(faults[:shown], fmt.Sprintf("and %d more", len(faults)-shown))
	}
	return faults
}

var wordBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z\d])([A-Z])`) })

// fieldTag returns the two parts of the first of fieldTags that field has.
func fieldTag(field reflect.StructField) (key, options string) {
	var tag string
	for _, name := range fieldTags {
		tag = cmp.Or(tag, field.Tag.Get(name))
	}
	key, options, _ = strings.Cut(tag, ",")
	return key, options
}

// eachField visits the fields that a key can set, with those of embedded structs among them.
func eachField(v reflect.Value, visit func(key string, field reflect.Value)) {
	for field, value := range v.Fields() {
		key, options := fieldTag(field)
		switch {
		case value.Kind() == reflect.Struct && (field.Anonymous || strings.Contains(options, "squash")):
			eachField(value, visit)
		case field.Anonymous && pointsToStruct(field) && field.Type.Elem() != v.Type():
			eachField(copyOfTarget(value).Elem(), visit)
		case field.IsExported() && key != "-":
			visit(cmp.Or(key, strings.ToLower(wordBreak().ReplaceAllString(field.Name, "${1}_${2}"))), value)
		}
	}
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
		eachField(reflect.Zero(t), func(key string, field reflect.Value) {
			fields = append(fields, key+": "+shapeOf(field.Type(), depth+1))
		})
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
		eachField(v, func(key string, field reflect.Value) { table[key] = TreeOf(field) })
	}
	return table
}

// HasField reports whether a name such as pool_max_size leads to a field of t, at any depth.
func HasField(t reflect.Type, name string) (found bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	path := FieldKey(name)
	eachField(reflect.Zero(t), func(key string, field reflect.Value) {
		rest, ok := strings.CutPrefix(path, FieldKey(key))
		found = found || ok && rest != path && (rest == "" || HasField(field.Type(), rest))
	})
	return found
}
