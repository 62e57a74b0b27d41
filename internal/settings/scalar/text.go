package scalar

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// ErrList says that a list was given for a single value.
	ErrList = errors.New("is a list")
	// ErrTable says that a table was given for a single value.
	ErrTable = errors.New("is a table")
	// ErrNull says that a key was given no value.
	ErrNull = errors.New("has no value")
)

// Decode turns a file's bytes into text: UTF-8, or UTF-16 after a byte order mark.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Text spells a single value that a parser has already given a type of its own choosing,
// so that the declared type can read it again.
func Text(raw any) (string, error) {
	switch raw := raw.(type) {
	case string:
		return raw, nil
	case int64:
		return strconv.FormatInt(raw, 10), nil
	case bool:
		return strconv.FormatBool(raw), nil
	case float64:
		return strconv.FormatFloat(raw, 'f', -1, 64), nil
	case Literal:
		return raw.Written, nil
	case []byte:
		return string(raw), nil
	case time.Duration:
		return raw.String(), nil
	case encoding.TextMarshaler:
		text, err := raw.MarshalText()
		return string(text), err
	case nil:
		return "", ErrNull
	}
	switch reflect.TypeOf(raw).Kind() {
	case reflect.Slice, reflect.Array:
		return "", ErrList
	case reflect.Map, reflect.Struct:
		return "", ErrTable
	default:
		return fmt.Sprint(raw), nil
	}
}

// Items returns the items of a list, whether a parser gave it as one or as text:
// items between commas, or a JSON array, whose items may hold commas.
func Items(raw any) ([]any, error) {
	text, err := Text(raw)
	switch {
	case errors.Is(err, ErrList):
		list := reflect.ValueOf(raw)
		items := make([]any, list.Len())
		for i := range items {
			items[i] = list.Index(i).Interface()
		}
		return items, nil
	case err != nil:
		return nil, err
	}
	if _, isText := raw.(string); !isText {
		return []any{raw}, nil
	}
	// Only a list with one of these can be JSON, or need JSON to be printed.
	if !utf8.ValidString(text) && strings.ContainsAny(text, `"'[`) {
		return nil, errEncoding
	}
	if array, meant, err := jsonArray(text); meant {
		return array, err
	}
	var items []any
	for _, item := range Split(text) {
		items = append(items, item)
	}
	return items, nil
}
