package codec

import (
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// This file sets one part of a structured value from a flat name, as a variable gives it: in
// upstreams_0_password, the part is 0_password. Any underscore may be where a key ends.

// splits yields each way to cut a name in two, the longest head first. The first has no tail.
func splits(name string) iter.Seq2[string, string] {
	return func(yield func(head, tail string) bool) {
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '_') {
			if !yield(name[:end], strings.TrimPrefix(name[end:], "_")) {
				return
			}
		}
	}
}

// longestPart bounds the search, since each map on the way multiplies the ways to cut a name.
const longestPart = 16

// HasPart reports whether a value of type t can have a part with this name.
func HasPart(t reflect.Type, name string) bool {
	return strings.Count(name, "_") < longestPart && hasPart(t, name)
}

func hasPart(t reflect.Type, name string) bool {
	if name == "" || For(t) != nil {
		return name == ""
	}
	if t.Kind() == reflect.Pointer {
		return hasPart(t.Elem(), name)
	}
	for head, tail := range splits(name) {
		var found bool
		switch t.Kind() {
		case reflect.Struct:
			_, found = fieldWithPart(t, head, tail)
		case reflect.Map:
			// A whole table under a key would make a part of any mistyped name.
			found = (tail != "" || For(t.Elem()) != nil || t.Elem().Kind() == reflect.Interface) && hasPart(t.Elem(), tail)
		case reflect.Slice, reflect.Array:
			_, err := strconv.ParseUint(head, 10, 31)
			found = err == nil && hasPart(t.Elem(), tail)
		default:
		}
		if found {
			return true
		}
	}
	return false
}

func fieldWithPart(t reflect.Type, key, part string) (Field, bool) {
	for _, f := range Fields(t) {
		if f.matches(key) && hasPart(f.Type, part) {
			return f, true
		}
	}
	return Field{}, false
}

// DecodePart writes raw into the named part of a value, for whose type [HasPart] holds. It can add a
// key to a map of plain values. Any other key or index must be there already, or a mistyped one would
// make a half-empty item.
//
// Spelled ends with the name as it was given, whose case and separators a new key keeps.
func (d *Decoder) DecodePart(name, spelled string, raw any, into reflect.Value) {
	d.spelled = spelled
	d.decodePart(name, raw, into, Path{})
}

func (d *Decoder) decodePart(name string, raw any, into reflect.Value, at Path) {
	switch {
	case name == "":
		d.decode(raw, into, at)
	case into.Kind() == reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		d.decodePart(name, raw, into.Elem(), at)
	case into.Kind() == reflect.Struct:
		for head, tail := range splits(name) {
			if f, found := fieldWithPart(into.Type(), head, tail); found {
				inner := at.to(f.Key, f.Key)
				inner.secret = at.secret || isSecret(into.Type(), f)
				d.decodePart(tail, raw, f.In(into), inner)
				return
			}
		}
	case into.Kind() == reflect.Map:
		d.decodePartOfMap(name, raw, into, at)
	default:
		head, tail, _ := strings.Cut(name, "_")
		index, _ := strconv.Atoi(head) // HasPart has read it
		if index >= into.Len() {
			d.fail(at, "has no item %d; it has %d, and only the whole list can add one", index, into.Len())
			return
		}
		d.decodePart(tail, raw, into.Index(index), at.to(head, head))
	}
}

func (d *Decoder) decodePartOfMap(name string, raw any, table reflect.Value, at Path) {
	itemType := table.Type().Elem()
	if table.IsNil() {
		table.Set(reflect.MakeMap(table.Type()))
	}
	index := d.indexOf(table)
	for head, tail := range splits(name) {
		keys := index[looseKey(head)]
		if len(keys) == 0 || !hasPart(itemType, tail) {
			continue
		}
		// A name from the program or a flag can spell one of several exactly.
		exact := d.spelled[len(d.spelled)-len(name):][:len(head)]
		if at := slices.IndexFunc(keys, func(key reflect.Value) bool { return Spell(TreeOf(key)) == exact }); at >= 0 {
			keys = keys[at : at+1]
		}
		if len(keys) > 1 {
			d.fail(at, "has %d keys that %s could mean; set it as a whole", len(keys), head)
			return
		}
		key := Spell(TreeOf(keys[0]))
		editItem(table, keys[0], func(item reflect.Value) { d.decodePart(tail, raw, item, at.to(key, key)) })
		return
	}
	if For(itemType) == nil && itemType.Kind() != reflect.Interface {
		d.fail(at, "has no key that %s could start with; only the whole table can add one", name)
		return
	}
	text := d.spelled[len(d.spelled)-len(name):]
	if key := d.decodeMapItem(raw, table, text, at.to(text, text)); key.IsValid() {
		index[looseKey(text)] = []reflect.Value{key}
	}
}

// looseKey is what a variable can tell of a key: its name has no dots or dashes, and its case means nothing.
func looseKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(FieldKey(key), ".", ""), "/", "")
}

// indexOf returns a map's keys by their loose spelling. It is kept, since many variables may name parts of one map.
func (d *Decoder) indexOf(table reflect.Value) map[string][]reflect.Value {
	if index := d.indexes[table.UnsafePointer()]; index != nil {
		return index
	}
	index := map[string][]reflect.Value{}
	for key := range table.Seq() {
		loose := looseKey(Spell(TreeOf(key)))
		index[loose] = append(index[loose], key)
	}
	if d.indexes == nil {
		d.indexes = map[unsafe.Pointer]map[string][]reflect.Value{}
	}
	d.indexes[table.UnsafePointer()] = index
	return index
}
