package config

import (
	"encoding"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/scalar"
)

// This file recognises the types that mask themselves, such as a string whose String method
// returns "[redacted]". No interface marks them, so it tries how they print.

// findMasks makes the parameter a secret if its type masks itself. Named values are no secrets.
func (d *declaration) findMasks() {
	if len(d.codec.choices) > 0 || !maskingOf(d.def.Type()).whole {
		return
	}
	d.info.Secret = true
	if d.codec.opaque && d.codec.name != structuredType {
		// Its values all print alike, so only the text as given can show a change.
		d.codec = new(*d.codec)
		d.codec.mute = true
	}
}

// maskedFields returns the keys of the fields, at any depth, whose types mask themselves.
func (d *declaration) maskedFields() map[string]bool {
	if d.codec.name != structuredType {
		return nil
	}
	return maskingOf(d.def.Type()).fields
}

// masking says which parts of a type's values mask themselves.
type masking struct {
	whole  bool            // the value, or each of its items
	fields map[string]bool // by fieldKey
}

var maskings sync.Map // by type

func maskingOf(t reflect.Type) masking {
	known, ok := maskings.Load(t)
	if !ok {
		m := masking{fields: map[string]bool{}}
		m.whole = findMaskedFields(t, m.fields, map[reflect.Type]bool{})
		known, _ = maskings.LoadOrStore(t, m)
	}
	return known.(masking)
}

// findMaskedFields adds to fields, and reports whether t is masked as a whole.
func findMaskedFields(t reflect.Type, fields map[string]bool, visited map[reflect.Type]bool) (whole bool) {
	if result, seen := visited[t]; seen {
		return result
	}
	visited[t] = false
	switch kind := t.Kind(); {
	case kind != reflect.Pointer && masksItself(t):
		whole = true
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		whole = findMaskedFields(t.Elem(), fields, visited)
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() && !field.Anonymous || !findMaskedFields(field.Type, fields, visited) {
				continue
			}
			whole = whole || field.Anonymous
			fields[fieldKey(field.Name)] = true
			for _, tag := range fieldTags {
				if key, _, _ := strings.Cut(field.Tag.Get(tag), ","); key != "" {
					fields[fieldKey(key)] = true
				}
			}
		}
	}
	visited[t] = whole
	return whole
}

func fieldKey(key string) string { return separators.Replace(strings.ToLower(key)) }

var (
	// maskWords are what a mask is made of.
	maskWords = []string{"***", "xxx", "•••", "redacted", "hidden", "masked", "<secret>", "[secret]", "sensitive>", "sensitive]"}
	// refusalWords are what an enumeration prints for a value that it does not have.
	refusalWords = []string{"unknown", "invalid", "undefined", "unsupported", "unspecified"}
)

// masksItself reports whether t prints a mask, or leaves out the text that it holds.
func masksItself(t reflect.Type) bool {
	if reflect.PointerTo(t).NumMethod() == 0 {
		return false
	}
	const sample = "0123456789abcdef0123456789abcdef" // also valid as a key in hex or base64
	value, holdsSample := valueHolding(t, sample)
	other, _ := valueHolding(t, strings.Repeat("7", len(sample)))
	holdsSample = holdsSample && !reflect.DeepEqual(value.Interface(), other.Interface())
	for _, text := range printedForms(value.Interface()) {
		text = strings.ToLower(text)
		contains := func(word string) bool { return strings.Contains(text, word) }
		switch {
		case contains(sample):
		case t.Kind() == reflect.Struct && !holdsSample && strings.HasPrefix(text, "{"):
			// JSON has the names of the fields, which may be such words as "hidden".
			if contains("***") || contains("redacted") {
				return true
			}
		case slices.ContainsFunc(maskWords, contains):
			return true
		case holdsSample && !slices.ContainsFunc(refusalWords, contains):
			// A type that respells its text, as a UUID does, prints different values differently.
			if t.Kind() == reflect.String || slices.ContainsFunc(printedForms(other.Interface()), func(s string) bool { return strings.ToLower(s) == text }) {
				return true
			}
		}
	}
	return false
}

// valueHolding returns a pointer to a new t, and whether that could be made to hold text.
func valueHolding(t reflect.Type, text string) (pointer reflect.Value, holds bool) {
	pointer = reflect.New(t)
	defer func() { _ = recover() }() // the type need not bear a text that no user gave
	if reader, ok := pointer.Interface().(encoding.TextUnmarshaler); ok && reader.UnmarshalText([]byte(text)) == nil {
		return pointer, true
	}
	pointer = reflect.New(t)
	switch {
	case t.Kind() == reflect.String:
		pointer.Elem().SetString(text)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		pointer.Elem().SetBytes([]byte(text))
	default:
		return pointer, false
	}
	// A type that refused the text may print anything for it.
	_, refused := pointer.Interface().(encoding.TextUnmarshaler)
	return pointer, !refused
}

// printedForms returns what the value's own methods print for fmt, text, JSON and log/slog.
func printedForms(value any) (forms []string) {
	defer func() { _ = recover() }() // as in valueHolding
	switch printer := value.(type) {
	case fmt.Formatter:
		forms = append(forms, fmt.Sprint(printer))
	case fmt.Stringer:
		forms = append(forms, printer.String())
	}
	if marshaler, ok := value.(encoding.TextMarshaler); ok {
		if text, err := marshaler.MarshalText(); err == nil {
			forms = append(forms, string(text))
		}
	}
	if marshaler, ok := value.(json.Marshaler); ok {
		if text, err := marshaler.MarshalJSON(); err == nil {
			forms = append(forms, string(text))
		}
	}
	if valuer, ok := value.(slog.LogValuer); ok {
		forms = append(forms, valuer.LogValue().String())
	}
	return forms
}

// hideFields returns JSON with *** for each of the fields that is not empty.
func hideFields(text string, fields map[string]bool) string {
	tree, err := scalar.JSON(text)
	if err != nil {
		return hidden
	}
	eachMember(tree, func(table map[string]any, key string) {
		if fields[fieldKey(key)] && table[key] != "" && table[key] != nil {
			table[key] = hidden
		}
	})
	return scalar.ToJSON(tree)
}

// eachMember visits the members of the tables in a tree, outermost first.
func eachMember(tree any, visit func(table map[string]any, key string)) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			eachMember(item, visit)
		}
	case map[string]any:
		for key := range tree {
			visit(tree, key)
			eachMember(tree[key], visit)
		}
	}
}
