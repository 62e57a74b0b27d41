// Package tomlfile reads a TOML document as a list of settings with their lines.
//
// The values and every rule of TOML come from koanf's parser. It gives no positions
// and is quadratic in the keys of a table, so a linear pass finds the lines and
// enforces the limits first.
package tomlfile

import (
	"iter"
	"slices"
	"strconv"
	"sync"

	"github.com/knadh/koanf/parsers/toml/v2"

	"github.com/mca/mca/internal/settings/scalar"
)

// Key is one leaf of a document.
type Key struct {
	Path []string // as written, from the root; the next key overwrites it
	Line int      // where the key first appears
	// LineOf, for a table or an array, returns the line of a part of it, or 0.
	LineOf func(path []string) int
	Value  any // as go-toml decodes it, or a [scalar.Literal]
}

// Document is a valid TOML text within the limits.
type Document struct {
	entries []entry
	tree    map[string]any
}

// Read parses text, which has no byte order mark. Every error is an [*Error], and comes with
// an empty document. Read is safe for concurrent use.
func Read(text []byte) (Document, error) {
	scanned, refusal := scan(text)
	if refusal != nil {
		return Document{}, refusal
	}
	tree, err := toml.Parser().Unmarshal(text)
	if err != nil {
		return Document{}, decodeError(err, scanned.entries)
	}
	if scanned.mayRespell {
		scalar.KeepSpellings(tree, text)
	}
	return Document{scanned.entries, tree}, nil
}

// Parser is a koanf parser for one text. It keeps the document, since a tree has no lines.
type Parser struct {
	toml.TOML
	Document Document
}

// Unmarshal is [Read].
func (p *Parser) Unmarshal(text []byte) (_ map[string]any, err error) {
	p.Document, err = Read(text)
	return p.Document.tree, err
}

// Size returns about how many keys the document has, and how long their joined paths are in all.
func (d Document) Size() (keys, pathBytes int) {
	for _, e := range d.entries {
		if e.kind == valueEntry && !e.inline {
			keys, pathBytes = keys+1, pathBytes+int(e.pathBytes)+int(e.depth)
		}
	}
	return keys, pathBytes
}

// Keys returns the leaves in file order. A scalar or an array, of tables too, is one leaf.
// A table is descended, unless whole reports true for its path: then it is one leaf,
// a map[string]any. Whole must not keep or change the path.
func (d Document) Keys(whole func(path []string, line int) bool) iter.Seq[Key] {
	type table struct {
		path   []string
		values map[string]any
	}
	return func(yield func(Key) bool) {
		var path []string
		children := sync.OnceValue(d.children)
		descended := map[int32]table{root: {values: d.tree}}
		parent, parentID := descended[root], root
		for id, e := range d.entries {
			if e.parent != parentID {
				parent, parentID = descended[e.parent], e.parent
			}
			if parent.values == nil || e.kind == elementEntry {
				continue
			}
			path = append(append(path[:0], parent.path...), e.name)
			value := parent.values[e.name]
			if values, isTable := value.(map[string]any); isTable && !whole(path, int(e.line)) {
				descended[int32(id)] = table{slices.Clone(path), values}
				continue
			}
			key := Key{Path: path, Line: int(e.line), Value: value}
			switch value.(type) {
			case map[string]any, []any:
				key.LineOf = func(part []string) int { return d.lineOf(children(), int32(id), part) }
			}
			if !yield(key) {
				return
			}
		}
	}
}

// children indexes the entries by their place. An element of an array is named by its index.
func (d Document) children() map[place]int32 {
	children, elements := map[place]int32{}, map[int32]int{}
	for id, e := range d.entries {
		if e.kind == elementEntry {
			e.name = strconv.Itoa(elements[e.parent])
			elements[e.parent]++
		}
		children[place{e.parent, e.name}] = int32(id)
	}
	return children
}

// lineOf returns the line of the innermost entry on the path from an entry.
func (d Document) lineOf(children map[place]int32, id int32, path []string) (line int) {
	for _, name := range path {
		child, known := children[place{id, name}]
		if !known {
			break
		}
		id, line = child, max(line, int(d.entries[child].line))
	}
	return line
}
