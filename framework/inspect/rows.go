package inspect

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/scalar"
)

// A row is a setting as the page shows it.
type row struct {
	config.Setting
	valueType reflect.Type
}

// A value is one line of text, or else the parts of a structured value.
type value struct {
	Text  string
	Parts []part
}

// A part is one leaf of a structured value. Source is empty if the setting's own says it all.
type part struct{ Key, Text, Source string }

func rowsOf(snapshot *config.Snapshot) []row {
	schema := (*resolve.Snapshot)(snapshot).Schema()
	var rows []row
	for _, s := range snapshot.Settings() {
		rows = append(rows, row{s, schema.Find(s.Name).Type()})
	}
	return rows
}

// IsSet reports whether a source gives the value.
func (r row) IsSet() bool { return r.Source.Kind != config.KindDefault }

// OtherNames returns what else a file may call the setting, for the search.
func (r row) OtherNames() string {
	names := slices.Concat(r.Synonyms, r.Deprecated)
	if r.Type == "filter" {
		key := "_include"
		if strings.HasPrefix(r.Value, "^") {
			key = "_exclude"
		}
		names = append(names, r.Name+key, r.Name+"_base"+key)
	}
	return strings.Join(names, " ")
}

// Spelled lays out one of the setting's values for people.
func (r row) Spelled(text string) value {
	if r.Type != codec.StructuredType {
		return value{Text: inUnits(r.Type, text)}
	}
	tree, err := scalar.JSON(text)
	if err != nil || isLeaf(tree) {
		return value{Text: text}
	}
	return value{Parts: r.appendParts(nil, nil, tree)}
}

// InEffect is [row.Spelled] for the value in effect, whose parts may each have a source.
func (r row) InEffect() value {
	v := r.Spelled(r.Value)
	if len(r.Keys) == 0 {
		return v
	}
	sources := map[string]string{}
	for _, key := range r.Keys {
		sources[key.Key] = key.Source.String()
	}
	for i, p := range v.Parts {
		// A field that takes any value has one source for all that is in it.
		for key := p.Key; key != "" && v.Parts[i].Source == ""; key = key[:max(strings.LastIndexByte(key, '.'), 0)] {
			v.Parts[i].Source = sources[key]
		}
		// An empty table or list of tables leaves no trace of who gave it.
		if v.Parts[i].Source == "" && p.Text != "{}" && p.Text != "[]" {
			v.Parts[i].Source = string(config.KindDefault)
		}
	}
	return v
}

// isLeaf reports whether a tree reads well on one line: it is no table, and no list with a table or a list in it.
func isLeaf(tree any) bool {
	switch tree := tree.(type) {
	case map[string]any:
		return len(tree) == 0
	case []any:
		return !slices.ContainsFunc(tree, func(item any) bool {
			_, isTable := item.(map[string]any)
			_, isList := item.([]any)
			return isTable || isList
		})
	}
	return true
}

func (r row) appendParts(parts []part, path []string, tree any) []part {
	if isLeaf(tree) {
		text, isText := tree.(string)
		if !isText {
			text = inUnits(codec.NameOfPart(r.valueType, path), scalar.ToJSON(tree))
		}
		return append(parts, part{Key: strings.Join(path, "."), Text: text})
	}
	table, _ := tree.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		parts = r.appendParts(parts, append(path, key), table[key])
	}
	items, _ := tree.([]any)
	for i, item := range items {
		parts = r.appendParts(parts, append(path, strconv.Itoa(i)), item)
	}
	return parts
}

// inUnits spells a size as people write it, and a value of any other type as it is.
func inUnits(typeName, text string) string {
	if size, err := strconv.ParseInt(text, 10, 64); err == nil && typeName == "size" {
		return config.Size(size).String()
	}
	return text
}
