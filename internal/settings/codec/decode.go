package codec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/suggest"
)

// A Decoder writes tables and arrays into a structured value. It reads each leaf by the same rules
// as any other setting, and notes the path of each, so that messages can give its line.
type Decoder struct {
	// Merge keeps the keys of a map that the table does not have. A null then removes a key.
	Merge bool

	Leaves []Path
	Faults Faults

	// These are for [Decoder.DecodePart].
	spelled string
	indexes map[unsafe.Pointer]map[string][]reflect.Value
}

// A Path leads to a part of a structured value.
type Path struct {
	// Keys are spelled as listings do, and Given as the source does.
	Keys, Given []string
	secret      bool
}

func (p Path) to(key, given string) Path {
	return Path{append(slices.Clip(p.Keys), key), append(slices.Clip(p.Given), given), p.secret}
}

// A Fault is what is wrong with one part of a structured value.
type Fault struct {
	Path
	// Complaint follows the part's name. It quotes no field that is a secret.
	Complaint string
}

// Faults is the error of a structured value.
type Faults []Fault

func (f Faults) Error() string {
	const shown = 5
	var parts []string
	for _, fault := range f[:min(len(f), shown)] {
		parts = append(parts, strings.TrimSpace(printable.Cut(strings.Join(fault.Given, "."))+" "+fault.Complaint))
	}
	if len(f) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(f)-shown))
	}
	return "does not fit: " + strings.Join(parts, "; ")
}

// Unwrap marks the error as one that says what would be accepted.
func (f Faults) Unwrap() error { return Refusal("") }

func (d *Decoder) fail(at Path, format string, args ...any) {
	d.Faults = append(d.Faults, Fault{at, fmt.Sprintf(format, args...)})
}

// Decode writes raw into a value that shares nothing with another. The fields of a struct that raw
// leaves out keep their values.
func (d *Decoder) Decode(raw any, into reflect.Value) {
	d.indexes = nil
	d.decode(raw, into, Path{})
}

func (d *Decoder) decode(raw any, into reflect.Value, at Path) {
	kind := into.Kind()
	switch c := For(into.Type()); {
	case (raw == nil || raw == "null" && c == nil && len(at.Keys) == 0) && (kind == reflect.Pointer || kind == reflect.Interface):
		into.SetZero()
		d.Leaves = append(d.Leaves, at)
	case c != nil:
		d.decodeLeaf(c, raw, into, at)
	case kind == reflect.Interface:
		d.decodeAny(raw, into, at)
	case kind == reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		d.decode(raw, into.Elem(), at)
	default:
		d.decodeContainer(raw, into, at)
	}
}

func (d *Decoder) decodeLeaf(c *Codec, raw any, into reflect.Value, at Path) {
	into.SetZero()
	err := c.Parse(raw, into)
	switch {
	case err == nil:
		d.Leaves = append(d.Leaves, at)
	case at.secret:
		d.fail(at, "%s", WithAdvice(scalar.ErrSyntax, c.Accepts))
	default:
		d.fail(at, "= %s %s", printable.Quote(Spell(raw)), WithAdvice(err, c.Accepts))
	}
}

func (d *Decoder) decodeAny(raw any, into reflect.Value, at Path) {
	_, isTable := raw.(map[string]any)
	if table, hasTable := into.Interface().(map[string]any); d.Merge && isTable && hasTable {
		merged := reflect.ValueOf(&table).Elem()
		d.decodeContainer(raw, merged, at)
		into.Set(merged)
		return
	}
	value := DeepCopy(reflect.ValueOf(scalar.Parsed(raw)))
	if !value.Type().AssignableTo(into.Type()) {
		d.fail(at, "has the type %s, which no setting can give", into.Type())
		return
	}
	into.Set(value)
	d.Leaves = append(d.Leaves, at)
}

func (d *Decoder) decodeContainer(raw any, into reflect.Value, at Path) {
	raw, err := treeFromText(raw, into.Kind())
	given := reflect.ValueOf(raw)
	switch kind := into.Kind(); {
	case err != nil:
		d.fail(at, "%s", WithAdvice(err, Shape(into.Type())))
	case raw == nil:
		d.fail(at, "%s", WithAdvice(scalar.ErrNull, Shape(into.Type())))
	case kind == reflect.Struct && given.Kind() == reflect.Map:
		d.decodeStruct(tableOf(given), into, at)
	case kind == reflect.Map && given.Kind() == reflect.Map:
		if !d.Merge || into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		table := tableOf(given)
		for _, key := range slices.Sorted(maps.Keys(table)) {
			d.decodeMapItem(table[key], into, key, at.to(key, key))
		}
	case (kind == reflect.Slice || kind == reflect.Array) && given.Kind() == reflect.Slice:
		d.decodeList(given, into, at)
	default:
		d.fail(at, "has the wrong shape; want %s", Shape(into.Type()))
	}
}

// treeFromText reads text as JSON or, for a map, as pairs such as a=1,b=2.
func treeFromText(raw any, kind reflect.Kind) (any, error) {
	text, isText := raw.(string)
	if !isText {
		return raw, nil
	}
	read := scalar.JSON
	if clean := scalar.Clean(text); kind == reflect.Map && !strings.HasPrefix(clean, "{") && clean != "null" {
		read = scalar.Pairs
	}
	tree, err := read(text)
	if err != nil {
		return nil, err
	}
	if err := limit.Check(tree); err != nil {
		return nil, DiscreetRefusal("has " + err.Error())
	}
	return tree, nil
}

// tableOf takes any map, since a provider may give one of its own type.
func tableOf(given reflect.Value) map[string]any {
	if table, ok := given.Interface().(map[string]any); ok {
		return table
	}
	table := map[string]any{}
	for key, item := range given.Seq2() {
		table[Spell(key.Interface())] = item.Interface()
	}
	return table
}

func (d *Decoder) decodeStruct(table map[string]any, into reflect.Value, at Path) {
	fields := Fields(into.Type())
	setBy := map[int]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == key })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f Field) bool { return !f.remain && f.matches(key) })
		}
		if i < 0 {
			d.decodeUnknownField(table[key], into, key, at.to(key, key))
			continue
		}
		inner := at.to(fields[i].Key, key)
		inner.secret = at.secret || isSecret(into.Type(), fields[i])
		if other, twice := setBy[i]; twice {
			d.fail(inner, "sets the same field as %s; keep one of them", printable.Cut(other))
			continue
		}
		setBy[i] = key
		d.decode(table[key], fields[i].In(into), inner)
	}
}

func (d *Decoder) decodeUnknownField(raw any, into reflect.Value, key string, at Path) {
	var keys []string
	for _, f := range Fields(into.Type()) {
		if !f.remain {
			keys = append(keys, strings.ToLower(f.Key))
			continue
		}
		rest := f.In(into)
		if rest.IsNil() {
			rest.Set(reflect.MakeMap(rest.Type()))
		}
		d.decodeMapItem(raw, rest, key, at)
		return
	}
	if near := suggest.New(keys).Nearest(key); near != "" {
		d.fail(at, "is an unknown field; did you mean %s?", near)
	} else {
		d.fail(at, "is an unknown field; want %s", Shape(into.Type()))
	}
}

// decodeMapItem returns the item's key, unless there is no such item afterwards.
func (d *Decoder) decodeMapItem(raw any, table reflect.Value, keyText string, at Path) reflect.Value {
	key := reflect.New(table.Type().Key()).Elem()
	if c := For(key.Type()); c == nil {
		key.Set(reflect.ValueOf(keyText))
	} else if err := c.Parse(keyText, key); err != nil {
		d.fail(at, "is a key that %s", WithAdvice(err, c.Accepts))
		return reflect.Value{}
	}
	if raw == nil && d.Merge {
		table.SetMapIndex(key, reflect.Value{})
		return reflect.Value{}
	}
	editItem(table, key, func(item reflect.Value) { d.decode(raw, item, at) })
	return key
}

// editItem lets edit change a map's item, which is not addressable, or add it.
func editItem(table, key reflect.Value, edit func(reflect.Value)) {
	item := reflect.New(table.Type().Elem()).Elem()
	if old := table.MapIndex(key); old.IsValid() {
		item.Set(old)
	}
	edit(item)
	table.SetMapIndex(key, item)
}

func (d *Decoder) decodeList(given, into reflect.Value, at Path) {
	into.SetZero()
	switch {
	case into.Kind() == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), given.Len(), given.Len()))
	case given.Len() > into.Len():
		d.fail(at, "has %d items; want at most %d", given.Len(), into.Len())
		return
	}
	for i := range given.Len() {
		d.decode(given.Index(i).Interface(), into.Index(i), at.to(strconv.Itoa(i), strconv.Itoa(i)))
	}
}
