package source

import (
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
)

// A LinkedFileReader returns the bytes of a file that a setting names. Its error leaves out the path.
type LinkedFileReader func(path string) ([]byte, error)

// WithLinkedFiles returns a layer of variables in which each NAME_FILE has become NAME, with the
// content of the file that it names. Any other layer comes back as it is.
func (l *Layer) WithLinkedFiles(schema *param.Schema, read LinkedFileReader) *Layer {
	if l.Environ == nil || !slices.ContainsFunc(l.Entries, func(e Entry) bool { return linkedName(schema, e.Name) != "" }) {
		return l
	}
	direct := map[string]string{}
	for _, e := range l.Entries {
		direct[param.Normal(e.Name)] = e.Variable
	}
	linked := *l
	linked.Entries = nil
	for _, e := range l.Entries {
		name := linkedName(schema, e.Name)
		switch {
		case name == "":
		case e.Raw == "":
			continue
		case direct[name] != "":
			e.Name, e.Fault = name, &Fault{Discreet: "is set together with " + direct[name] + "; keep one of them"}
		default:
			e.Name = name
			e.readLinkedFile(schema, read)
		}
		linked.Entries = append(linked.Entries, e)
	}
	return &linked
}

// linkedName returns NAME for NAME_FILE, unless that is itself declared, and else "".
func linkedName(schema *param.Schema, name string) string {
	stem, isLink := strings.CutSuffix(param.Normal(name), "_file")
	if !isLink || schema.Find(name) != nil || !schema.Sets(stem) {
		return ""
	}
	// A map of plain values takes any name for a key, such as log_file. That is a link only in a map of secrets.
	if owner, part, isPart := schema.PartOf(name); isPart {
		d := schema.Params[owner.Index]
		takesAnyKey := d.Type().Kind() == reflect.Map && codec.For(d.Type().Elem()) != nil
		if !takesAnyKey || part != "file" && !d.Info.Secret {
			return ""
		}
	}
	return stem
}

func (e *Entry) readLinkedFile(schema *param.Schema, read LinkedFileReader) {
	d := schema.Find(e.Name)
	if e.Fault != nil || d != nil && d.Codec.Name == codec.ContentType { // that takes a path anyway
		return
	}
	path := codec.Spell(e.Raw)
	data, err := read(path)
	if err != nil {
		// Someone may have put the secret itself where its path belongs.
		e.Fault = &Fault{Discreet: "names a file that cannot be read: " + err.Error()}
		e.Fault.Detailed = "names the file " + printable.Quote(path) + ", which cannot be read: " + err.Error()
		return
	}
	e.Raw = valueOfFile(d, data)
}
