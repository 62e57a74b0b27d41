package codec

import (
	"encoding"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/settings/scalar"
)

// This file recognises the types that mask themselves, such as a string whose String method
// returns "[redacted]". No interface marks them, so it tries how they print.

// Masking says which parts of a type's values mask themselves.
type Masking struct {
	Whole  bool            // the value, or each of its items
	Fields map[string]bool // at any depth, by [FieldKey]
}

var maskings sync.Map // by type

// MaskingOf tries how the values of t print. It remembers the result.
func MaskingOf(t reflect.Type) Masking {
	known, ok := maskings.Load(t)
	if !ok {
		m := Masking{Fields: map[string]bool{}}
		m.Whole = findMaskedFields(t, m.Fields, map[reflect.Type]bool{})
		known, _ = maskings.LoadOrStore(t, m)
	}
	return known.(Masking)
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
	case kind == reflect.Struct && For(t) == nil:
		for _, f := range Fields(t) {
			masked := findMaskedFields(f.Type, fields, visited)
			if !masked && !f.HasOption("secret") && !keptFromLog(t, f.StructField) {
				continue
			}
			for _, name := range f.Names {
				fields[FieldKey(name)] = true
			}
		}
	}
	visited[t] = whole
	return whole
}

// isSecret reports whether a field of the struct t is tagged as a secret, or masks itself.
func isSecret(t reflect.Type, f Field) bool {
	return f.HasOption("secret") || MaskingOf(f.Type).Whole || keptFromLog(t, f.StructField)
}

var (
	// maskWords are what a mask is made of.
	maskWords = []string{"***", "xxx", "•••", "redacted", "hidden", "masked", "<secret>", "[secret]", "sensitive>", "sensitive]"}
	// secretWords in a type's name say why it prints less than it holds.
	secretWords = []string{"secret", "password", "passphrase", "token", "key", "credential"}
)

// sample is the text that a type is given to print. It is also valid as a key in hex or base64.
const sample = "0123456789abcdef0123456789abcdef"

func containsAny(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// masksItself reports whether t prints a mask in place of its text. Leaving the text out is not
// enough, as an enumeration or a shortened path does too, unless the type is named like a secret.
func masksItself(t reflect.Type) bool {
	if reflect.PointerTo(t).NumMethod() == 0 {
		return false
	}
	value, holdsSample := valueHolding(t, sample)
	return slices.ContainsFunc(printedForms(value.Interface()), func(text string) bool {
		switch {
		case containsAny(text, sample):
			return false
		case holdsSample:
			return containsAny(text, maskWords...) || containsAny(t.Name(), secretWords...)
		}
		// The names of fields and of an enumeration's values may be such words as "hidden".
		return containsAny(text, "***", "redacted")
	})
}

// keptFromLog reports whether a struct's LogValue method leaves out a field of text.
func keptFromLog(t reflect.Type, field reflect.StructField) (omitted bool) {
	value := reflect.New(t)
	valuer, ok := value.Interface().(slog.LogValuer)
	if !ok || field.Type.Kind() != reflect.String || !field.IsExported() {
		return false
	}
	defer func() { _ = recover() }() // as in valueHolding
	value.Elem().FieldByIndex(field.Index).SetString(sample)
	return !strings.Contains(valuer.LogValue().String(), sample)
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

// HideFields returns JSON with *** for each of the fields that is not empty.
func HideFields(text string, fields map[string]bool) string {
	tree, err := scalar.JSON(text)
	if err != nil {
		return mask.Hidden
	}
	eachMember(tree, func(table map[string]any, key string) {
		if fields[FieldKey(key)] && table[key] != "" && table[key] != nil {
			table[key] = mask.Hidden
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
