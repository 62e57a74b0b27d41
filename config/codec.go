package config

import (
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
)

// A codec reads and prints the values of one Go type. What it prints reads back as the same value.
type codec struct {
	name    string
	accepts string
	choices []Choice
	item    *codec // of a list
	opaque  bool   // different values may print alike
	mute    bool   // the type cannot print itself, so a value shows as it was given
	parse   func(raw any, into reflect.Value) error
	format  func(reflect.Value) string
}

// A refusal is a parse error that already says what would be accepted.
type refusal string

func (r refusal) Error() string { return string(r) }

// codecs holds one codec for each type, so that a load of many parameters runs through few.
var codecs sync.Map

// codecOf returns the codec of a single value or of a list of them, and nil for any other type.
// It is shared, so change only a copy.
func codecOf(t reflect.Type) *codec {
	c, known := codecs.Load(t)
	if !known {
		c, _ = codecs.LoadOrStore(t, newCodec(t))
	}
	return c.(*codec)
}

func newCodec(t reflect.Type) *codec {
	if c := singleCodec(t); c != nil {
		return c
	}
	if t.Kind() == reflect.Slice {
		if item := singleCodec(t.Elem()); item != nil {
			return listCodec(item)
		}
	}
	return nil
}

var textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()

func singleCodec(t reflect.Type) *codec {
	switch t {
	case reflect.TypeFor[Size]():
		return intCodec("size", "a size such as 4096, 32KiB or 1.5m", nil, scalar.Bytes, formatInt)
	case reflect.TypeFor[time.Duration]():
		return intCodec("duration", "a duration such as 250ms or 1h30m", nil, parseDuration, formatStringer)
	case reflect.TypeFor[fs.FileMode]():
		return &codec{name: "mode", accepts: "a file mode in octal, such as 0o640", parse: parseMode, format: formatMode}
	case reflect.TypeFor[AutoBool]():
		positions := []Choice{{"auto", "-1"}, {"false", "0"}, {"true", "1"}}
		return intCodec("auto-bool", "true, false or auto", positions, parseAutoBool, formatStringer)
	case reflect.TypeFor[Verbosity]():
		accepts := "a number from -1 to 100, or " + choiceList(verbosityNames)
		return intCodec("verbosity", accepts, verbosityNames, parseVerbosity, formatStringer)
	}
	if t.Kind() != reflect.Interface && t.Implements(textUnmarshaler) || reflect.PointerTo(t).Implements(textUnmarshaler) {
		return textCodec(t)
	}
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.String:
		return &codec{name: "string", accepts: "any text", parse: parseString, format: reflect.Value.String}
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return bytesCodec()
	case t.Kind() == reflect.Bool:
		return &codec{
			name: "bool", accepts: "true or false (also yes, no, on, off, 1, 0)", choices: []Choice{{"false", "0"}, {"true", "1"}},
			parse: fromText(parseBool), format: func(v reflect.Value) string { return strconv.FormatBool(v.Bool()) },
		}
	case zero.CanInt():
		return plainIntCodec()
	case zero.CanUint():
		return &codec{name: "unsigned", accepts: "a whole number without a sign", parse: fromText(parseUint), format: formatUint}
	case zero.CanFloat():
		return &codec{name: "float", accepts: "a number", parse: fromText(parseFloat), format: formatFloat}
	}
	return nil
}

func fromText(parse func(string, reflect.Value) error) func(any, reflect.Value) error {
	return func(raw any, into reflect.Value) error {
		// A JSON parser reads every number as a float, which rounds whole ones from 2^53 on.
		if x, isFloat := scalar.Parsed(raw).(float64); isFloat && math.Abs(x) >= 1<<53 && !math.IsInf(x, 0) && !into.CanFloat() {
			return errLostDigits
		}
		text, err := scalar.NumberText(raw)
		if err != nil {
			return err
		}
		return parse(text, into)
	}
}

func intCodec(name, accepts string, choices []Choice, parse func(string) (int64, error), format func(reflect.Value) string) *codec {
	set := func(text string, into reflect.Value) error {
		n, err := parse(text)
		if into.OverflowInt(n) {
			return scalar.ErrRange
		}
		into.SetInt(n)
		return err
	}
	return &codec{name: name, accepts: accepts, choices: choices, parse: fromText(set), format: format}
}

// plainIntCodec takes an integer of TOML as it is, which spares spelling it and reading it again.
func plainIntCodec() *codec {
	c := intCodec("int", "a whole number", nil, scalar.Int, formatInt)
	parseText := c.parse
	c.parse = func(raw any, into reflect.Value) error {
		if n, isInt := raw.(int64); isInt && !into.OverflowInt(n) {
			into.SetInt(n)
			return nil
		}
		return parseText(raw, into)
	}
	return c
}

func parseDuration(text string) (int64, error) {
	d, err := scalar.Duration(text)
	return int64(d), err
}

func parseBool(text string, into reflect.Value) error {
	on, err := scalar.Bool(text)
	into.SetBool(on)
	return err
}

func parseUint(text string, into reflect.Value) error {
	n, err := scalar.Uint(text)
	if into.OverflowUint(n) {
		return scalar.ErrRange
	}
	into.SetUint(n)
	return err
}

func parseMode(raw any, into reflect.Value) error {
	if mode, ok := raw.(fs.FileMode); ok {
		raw = scalar.FormatMode(mode)
	}
	text, err := scalar.Text(raw)
	if err != nil {
		return err
	}
	mode, err := scalar.Mode(strings.ReplaceAll(text, "_", ""))
	into.SetUint(uint64(mode))
	return err
}

func formatMode(v reflect.Value) string { return scalar.FormatMode(fs.FileMode(v.Uint())) }

func parseFloat(text string, into reflect.Value) error {
	x, err := scalar.Float(text, into.Type().Bits())
	into.SetFloat(x)
	return err
}

func textCodec(t reflect.Type) *codec {
	parse := func(raw any, into reflect.Value) error {
		text, err := exactText(raw)
		if err != nil {
			return err
		}
		// Blanks and quotes may mean something to the type, so they go only if it refuses them.
		if err = unmarshalText(text, into); err != nil && scalar.Clean(text) != text {
			into.SetZero()
			return unmarshalText(scalar.Clean(text), into)
		}
		// A type that reads numbers need not know the file's ways to write one, such as 1_000.
		if number, _ := scalar.NumberText(raw); err != nil && number != text {
			into.SetZero()
			return unmarshalText(number, into)
		}
		return err
	}
	c := &codec{name: "text", accepts: "text that " + t.String() + " reads", opaque: true, mute: true, parse: parse, format: marshalText}
	for _, printer := range []reflect.Type{reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[fmt.Stringer]()} {
		c.mute = c.mute && !t.Implements(printer) && !reflect.PointerTo(t).Implements(printer)
	}
	return c
}

func unmarshalText(text string, into reflect.Value) error {
	target := into.Addr()
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		target = into
	}
	if err := target.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
		return refusal("is not valid: " + printable.Excerpt(err.Error()))
	}
	return nil
}

func marshalText(v reflect.Value) string {
	if v.Kind() != reflect.Pointer {
		addressable := reflect.New(v.Type())
		addressable.Elem().Set(v)
		v = addressable
	}
	if v.IsNil() {
		return ""
	}
	switch value := v.Interface().(type) {
	case encoding.TextMarshaler:
		if text, err := value.MarshalText(); err == nil {
			return string(text)
		}
	case fmt.Stringer:
		return value.String()
	}
	return fmt.Sprint(v.Elem())
}

func formatInt(v reflect.Value) string      { return strconv.FormatInt(v.Int(), 10) }
func formatUint(v reflect.Value) string     { return strconv.FormatUint(v.Uint(), 10) }
func formatStringer(v reflect.Value) string { return v.Interface().(fmt.Stringer).String() }

func formatFloat(v reflect.Value) string {
	return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
}

func listCodec(item *codec) *codec {
	parse := func(raw any, into reflect.Value) error {
		items, err := scalar.Items(raw)
		if text, isText := raw.(string); isText && err == nil {
			err = checkSeparators(item, text)
		}
		if err != nil {
			return err
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, rawItem := range items {
			if err := item.parse(rawItem, into.Index(i)); err != nil {
				return fmt.Errorf("has the item %s, which %w", printable.Quote(spell(rawItem)), err)
			}
		}
		return nil
	}
	format := func(v reflect.Value) string {
		items := make([]string, v.Len())
		for i := range items {
			items[i] = item.format(v.Index(i))
		}
		return scalar.Join(items)
	}
	accepts := "a list, each item " + item.accepts
	return &codec{name: "list", accepts: accepts, choices: item.choices, item: item, opaque: item.opaque, mute: item.mute, parse: parse, format: format}
}

// checkSeparators refuses the text of a list if it is unclear where its items end.
func checkSeparators(item *codec, text string) error {
	switch item.name {
	case "int", "unsigned", "float", "size":
		return scalar.CheckNumberList(text)
	case "duration":
		return scalar.CheckDurationList(text)
	}
	return nil
}

// spell shows a value as its source gave it.
func spell(raw any) string {
	text, err := scalar.Text(raw)
	if err != nil {
		return scalar.ToJSON(raw)
	}
	return text
}

// withAdvice completes a parse error with what would be accepted, unless it says so itself.
func withAdvice(err error, accepts string) string {
	var zero *scalar.LeadingZeroError
	if complete := refusal(""); errors.As(err, &complete) || errors.As(err, &zero) || errors.As(err, new(scalar.AmbiguousError)) {
		return err.Error()
	}
	return err.Error() + "; want " + accepts
}
