package config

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

	"github.com/mca/mca/config/internal/printable"
	"github.com/mca/mca/config/internal/scalar"
)

const structuredType = "structured"

// fieldTags are the struct tags that can name a field, so that a struct written for viper,
// koanf or a codec works unchanged.
var fieldTags = []string{"mapstructure", "koanf", "toml", "json", "yaml"}

// structuredCodec takes a whole subtree into a struct, map or slice. The fields of a struct
// that the subtree leaves out keep their values from def.
func structuredCodec(def reflect.Value) *codec {
	parse := func(raw any, into reflect.Value) error {
		if text, isText := raw.(string); isText {
			var err error
			if raw, err = scalar.JSON(text); err != nil {
				return err
			}
		}
		if def.Kind() == reflect.Struct {
			into.Set(def)
		}
		decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
			Result:     into.Addr().Interface(),
			DecodeHook: mapstructure.DecodeHookFuncValue(decodeLeaf),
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
			return refusal("does not fit: " + strings.Join(faultsOf(err), "; ") + "; its shape is " + shapeOf(def.Type(), 0))
		}
		return nil
	}
	format := func(v reflect.Value) string { return scalar.ToJSON(treeOf(v)) }
	return &codec{name: structuredType, accepts: "a table or JSON shaped " + shapeOf(def.Type(), 0), parse: parse, format: format}
}

var separators = strings.NewReplacer("_", "", "-", "")

// decodeLeaf reads the leaves of a subtree by the same rules as any other setting.
func decodeLeaf(from, to reflect.Value) (any, error) {
	raw := from.Interface()
	c := codecOf(to.Type())
	if c == nil || from.Type() == to.Type() && to.Kind() != reflect.Int64 {
		return raw, nil
	}
	value := reflect.New(to.Type()).Elem()
	if err := c.parse(raw, value); err != nil {
		return nil, errors.New("= " + printable.Quote(spell(raw)) + " " + withAdvice(err, c.accepts))
	}
	return value.Interface(), nil
}

// faultsOf returns mapstructure's first few complaints, without its heading.
func faultsOf(err error) []string {
	const shown = 5
	var faults []string
	for line := range strings.Lines(err.Error()) {
		if strings.HasPrefix(line, "'") {
			line = strings.Replace(strings.TrimSpace(line), "has invalid keys", "has unknown fields", 1)
			faults = append(faults, fmt.Sprintf("%.300s", strings.TrimPrefix(line, "'' ")))
		}
	}
	if len(faults) > shown {
		return append(faults[:shown], fmt.Sprintf("and %d more", len(faults)-shown))
	}
	return faults
}

var wordBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z\d])([A-Z])`) })

// eachField visits the fields that a key can set, with those of embedded structs among them.
func eachField(v reflect.Value, visit func(key string, field reflect.Value)) {
	for field, value := range v.Fields() {
		var tag string
		for _, name := range fieldTags {
			tag = cmp.Or(tag, field.Tag.Get(name))
		}
		key, options, _ := strings.Cut(tag, ",")
		switch {
		case value.Kind() == reflect.Struct && (field.Anonymous || strings.Contains(options, "squash")):
			eachField(value, visit)
		case field.IsExported() && key != "-":
			visit(cmp.Or(key, strings.ToLower(wordBreak().ReplaceAllString(field.Name, "${1}_${2}"))), value)
		}
	}
}

// shapeOf sketches a type for its users, as in [{url: string, weight: int}].
func shapeOf(t reflect.Type, depth int) string {
	const deepest = 4 // ends a type that contains itself
	if c := singleCodec(t); c != nil {
		return c.name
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

// treeOf turns a value into what JSON can print and the structured codec reads back.
func treeOf(v reflect.Value) any {
	if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil() {
		return nil
	}
	if c := singleCodec(v.Type()); c != nil {
		text := c.format(v)
		switch {
		case c.name == "bool":
			return v.Bool()
		case c.name == "int" || c.name == "unsigned" || c.name == "size",
			c.name == "float" && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
			return json.Number(text)
		}
		return text
	}
	table := map[string]any{}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return treeOf(v.Elem())
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = treeOf(v.Index(i))
		}
		return items
	case reflect.Map:
		for key, value := range v.Seq2() {
			table[spell(treeOf(key))] = treeOf(value)
		}
	case reflect.Struct:
		eachField(v, func(key string, field reflect.Value) { table[key] = treeOf(field) })
	}
	return table
}
