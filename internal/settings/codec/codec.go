// Package codec turns what a source gives into a value of the declared Go type, and prints it back.
package codec

import (
	"encoding"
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

// A Codec reads and prints the values of one Go type. What it prints reads back as the same value.
type Codec struct {
	// Name is the type as listings show it, and Accepts says in words which values are allowed.
	Name, Accepts string
	Choices       []Choice
	Item          *Codec // of a list
	// Opaque says that different values may print alike.
	Opaque bool
	// Unprintable says that the type cannot print itself, so a value shows as it was given.
	Unprintable bool
	// Parse sets an addressable zero value. Its error completes the phrase "name = value ...".
	Parse  func(raw any, into reflect.Value) error
	Format func(reflect.Value) string

	members *members // of a filter
}

// The names of the codecs that other stages treat in a special way.
const (
	StructuredType = "structured"
	BytesType      = "bytes"
	ContentType    = "content"
	FilterType     = "filter"
)

// Choice is a named value of a parameter, or of an item of its list.
type Choice struct {
	Name string `json:"name"`
	// Number is the integer that the name stands for, if there is one.
	Number string `json:"number,omitempty"`
}

// codecs holds one codec for each type, so that a load of many parameters runs through few.
var codecs sync.Map

// For returns the codec of a single value or of a list of them, and nil for any other type.
// It is shared, so change only a copy.
func For(t reflect.Type) *Codec {
	c, known := codecs.Load(t)
	if !known {
		c, _ = codecs.LoadOrStore(t, newCodec(t))
	}
	return c.(*Codec)
}

func newCodec(t reflect.Type) *Codec {
	if c := singleCodec(t); c != nil {
		return c
	}
	if t.Kind() == reflect.Slice {
		if item := singleCodec(t.Elem()); item != nil {
			return List(item)
		}
	}
	return nil
}

var textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()

func singleCodec(t reflect.Type) *Codec {
	switch t {
	case reflect.TypeFor[Size]():
		return intCodec("size", "a size such as 4096, 32KiB or 1.5m", nil, scalar.Bytes, formatInt)
	case reflect.TypeFor[time.Duration]():
		return intCodec("duration", "a duration such as 250ms, 1h30m or 30d", nil, parseDuration, formatStringer)
	case reflect.TypeFor[fs.FileMode]():
		return &Codec{Name: "mode", Accepts: "a file mode in octal, such as 0o640", Parse: parseMode, Format: formatMode}
	case contentType:
		return contentCodec()
	case reflect.TypeFor[AutoBool]():
		positions := []Choice{{"auto", "-1"}, {"false", "0"}, {"true", "1"}}
		return intCodec("auto-bool", "true, false or auto", positions, parseAutoBool, formatStringer)
	case reflect.TypeFor[Verbosity]():
		accepts := "a number from -1 to 100, or " + choiceList(verbosityNames)
		return intCodec("verbosity", accepts, verbosityNames, parseVerbosity, formatStringer)
	}
	if c := standardCodec(t); c != nil {
		return c
	}
	if t.Kind() != reflect.Interface && t.Implements(textUnmarshaler) || reflect.PointerTo(t).Implements(textUnmarshaler) {
		return textCodec(t)
	}
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.String:
		return &Codec{Name: "string", Accepts: "any text", Parse: parseString, Format: reflect.Value.String}
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return bytesCodec()
	case t.Kind() == reflect.Bool:
		return &Codec{
			Name: "bool", Accepts: "true or false (also yes, no, on, off, 1, 0)", Choices: []Choice{{"false", "0"}, {"true", "1"}},
			Parse: fromText(parseBool), Format: func(v reflect.Value) string { return strconv.FormatBool(v.Bool()) },
		}
	case zero.CanInt():
		return plainIntCodec()
	case zero.CanUint():
		return &Codec{Name: "unsigned", Accepts: "a whole number without a sign", Parse: fromText(parseUint), Format: formatUint}
	case zero.CanFloat():
		return &Codec{Name: "float", Accepts: "a number", Parse: fromText(parseFloat), Format: formatFloat}
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer && singleCodec(t.Elem()) != nil:
		return pointerCodec(singleCodec(t.Elem()))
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

func intCodec(name, accepts string, choices []Choice, parse func(string) (int64, error), format func(reflect.Value) string) *Codec {
	set := func(text string, into reflect.Value) error {
		n, err := parse(text)
		if into.OverflowInt(n) {
			return scalar.ErrRange
		}
		into.SetInt(n)
		return err
	}
	return &Codec{Name: name, Accepts: accepts, Choices: choices, Parse: fromText(set), Format: format}
}

// plainIntCodec takes an integer of TOML as it is, which spares spelling it and reading it again.
func plainIntCodec() *Codec {
	c := intCodec("int", "a whole number", nil, scalar.Int, formatInt)
	parseText := c.Parse
	c.Parse = func(raw any, into reflect.Value) error {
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

func textCodec(t reflect.Type) *Codec {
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
	c := &Codec{Name: "text", Accepts: "text that " + t.String() + " reads", Opaque: true, Unprintable: true, Parse: parse, Format: marshalText}
	for _, printer := range []reflect.Type{reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[fmt.Stringer]()} {
		c.Unprintable = c.Unprintable && !t.Implements(printer) && !reflect.PointerTo(t).Implements(printer)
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
		return Refusal("is not valid: " + printable.Excerpt(err.Error()))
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

// List returns the codec of a slice whose items item reads.
func List(item *Codec) *Codec {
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
			if err := item.Parse(rawItem, into.Index(i)); err != nil {
				return fmt.Errorf("has the item %s, which %w", printable.Quote(Spell(rawItem)), err)
			}
		}
		return nil
	}
	format := func(v reflect.Value) string {
		items := make([]string, v.Len())
		for i := range items {
			items[i] = item.Format(v.Index(i))
		}
		return scalar.Join(items)
	}
	accepts := "a list, each item " + item.Accepts
	return &Codec{Name: "list", Accepts: accepts, Choices: item.Choices, Item: item, Opaque: item.Opaque, Unprintable: item.Unprintable, Parse: parse, Format: format}
}

// checkSeparators refuses the text of a list if it is unclear where its items end.
func checkSeparators(item *Codec, text string) error {
	switch item.Name {
	case "int", "unsigned", "float", "size":
		return scalar.CheckNumberList(text)
	case "duration":
		return scalar.CheckDurationList(text)
	}
	return nil
}

// Spell shows a value as its source gave it.
func Spell(raw any) string {
	text, err := scalar.Text(raw)
	if err != nil {
		return scalar.ToJSON(raw)
	}
	return text
}

// TextPattern returns a regular expression for the text that the codec with this name reads.
func TextPattern(name string) string {
	switch name {
	case "bool":
		return scalar.BoolPattern()
	case "auto-bool":
		return scalar.BoolPattern() + "|" + scalar.AnyCase("auto")
	case "int", "unsigned", "size", "mode", "verbosity":
		return scalar.NumberPattern
	case "float":
		return scalar.FloatPattern()
	case "duration":
		return scalar.DurationPattern
	}
	return ".*"
}
