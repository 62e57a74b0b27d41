package source

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/tomlfile"
)

// load has koanf read a provider, through the parser if there is one, and gives the layer the settings.
// Those that do not know their own place get origin.
//
// The merge step is ours. Koanf's own loses each value's place, splits names at its delimiter,
// and lets the list btl erase the table btl.
func (l *Layer) load(schema *param.Schema, provider koanf.Provider, parser koanf.Parser, origin problem.Origin) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError{cause}
		}
	}()
	merge := func(tree, _ map[string]any) error {
		f := flattener{schema: schema, origin: origin}
		if toml, ok := parser.(*tomlfile.Parser); ok {
			f.addDocument(toml.Document)
		} else if err := f.addTree(tree); err != nil {
			return syntaxError{err}
		}
		l.Entries, l.Subtables = f.entries, f.subtables
		return nil
	}
	return koanf.New("").Load(provider, parser, koanf.WithMergeFunc(merge))
}

// A panicError is the panic of a program's own provider or parser.
type panicError struct{ cause any }

func (panicError) Error() string { return "panic" }

// A syntaxError says that a source was read and is wrong.
type syntaxError struct{ error }

func (e syntaxError) Unwrap() error { return e.error }

// entryList is a koanf provider of flat names. Under each it has an entry for each time that it is given.
type entryList []Entry

func (entryList) ReadBytes() ([]byte, error) { return nil, errors.ErrUnsupported }

func (list entryList) Read() (map[string]any, error) {
	tree := make(map[string]any, len(list))
	for i, e := range list {
		earlier, _ := tree[e.Name].(entryList)
		e.order = int32(i)
		tree[e.Name] = append(earlier, e)
	}
	return tree, nil
}

// loadInto loads the list as the entries of a layer.
func (list entryList) loadInto(l *Layer, schema *param.Schema, origin problem.Origin) {
	if err := l.load(schema, list, nil, origin); err != nil {
		l.fail(origin, err.Error())
	}
}

// A flattener joins the keys of a tree's tables into flat names.
type flattener struct {
	schema    *param.Schema
	origin    problem.Origin
	entries   []Entry
	subtables []Subtable
}

// takesWhole reports whether a table is one value. If not, it notes a table that may name an instance.
func (f *flattener) takesWhole(path []string, line int) bool {
	if f.schema.TakesTable(path) {
		return true
	}
	if name, mayBeInstance := f.schema.InstanceAt(path); mayBeInstance {
		f.subtables = append(f.subtables, Subtable{name, path[len(path)-1], problem.Origin{Kind: f.origin.Kind, Name: f.origin.Name, Line: line}})
	}
	return false
}

func (f *flattener) addTree(tree map[string]any) error {
	f.entries = make([]Entry, 0, min(len(tree), limit.Settings))
	if err := f.addTable(tree, nil); err != nil {
		return err
	}
	f.sort()
	return nil
}

func (f *flattener) addTable(table map[string]any, path []string) error {
	if len(path) >= limit.Depth {
		return limit.ErrDepth
	}
	for key, raw := range table {
		if err := f.add(key, raw, path); err != nil {
			return err
		}
		if len(f.entries) > limit.Settings {
			return limit.ErrSettings
		}
	}
	return nil
}

// Flat providers keep koanf's usual delimiter in their keys, those of consul and etcd keep slashes,
// and YAML's keys often have dashes.
var keySeparators = strings.NewReplacer(".", "_", "/", "_", "-", "_")

func (f *flattener) add(key string, raw any, path []string) error {
	if list, ok := raw.(entryList); ok {
		f.entries = append(f.entries, list...)
		return nil
	}
	path = append(slices.Clip(path), strings.Trim(key, "/"))
	if table, ok := raw.(map[string]any); ok && !f.takesWhole(path, 0) {
		return f.addTable(table, path)
	}
	name := keySeparators.Replace(strings.Join(path, "_"))
	// In YAML, a section whose lines are all commented out is a null. A filter's name is a section's too.
	if raw == nil && f.schema.HasTable(name) {
		if d := f.schema.Find(name); d == nil || d.IsFilter() {
			return nil
		}
	}
	f.entries = append(f.entries, Entry{Name: name, Raw: raw, Origin: f.origin})
	return nil
}

// sort gives the entries an order, which a tree lacks, so that the messages of two loads read alike.
func (f *flattener) sort() {
	slices.SortFunc(f.entries, func(a, b Entry) int {
		if a.order != b.order || a.Name != b.Name {
			return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.Name, b.Name))
		}
		return strings.Compare(codec.Spell(a.Raw), codec.Spell(b.Raw))
	})
}

// addDocument follows the document and not its tree, which has neither lines nor order.
func (f *flattener) addDocument(document tomlfile.Document) {
	keys, nameBytes := document.Size()
	f.entries = make([]Entry, 0, keys)
	origin := f.origin
	var names strings.Builder // one allocation backs them all
	names.Grow(nameBytes)
	for key := range document.Keys(f.takesWhole) {
		start, last := names.Len(), len(key.Path)-1
		for _, table := range key.Path[:last] {
			names.WriteString(table)
			names.WriteByte('_')
		}
		tableBytes := uint16(names.Len() - start)
		names.WriteString(key.Path[last])
		origin.Line = key.Line
		f.entries = append(f.entries, Entry{Name: names.String()[start:], TableBytes: tableBytes, Raw: key.Value, Origin: origin, LineOf: key.LineOf})
	}
}
