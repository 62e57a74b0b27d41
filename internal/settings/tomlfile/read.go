// Package tomlfile reads a TOML document as a list of settings with their lines.
//
// The values and every rule of TOML come from koanf's parser. It gives no positions
// and is quadratic in the keys of a table, so a linear pass finds the lines and
// enforces the limits: skim for the usual file, and scan for any other.
package tomlfile

import (
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/scalar"
)

// Key is one leaf of a document.
type Key struct {
	Path  []string // as written, from the root; the next key overwrites it
	Line  int      // where the key first appears
	Value any      // as go-toml decodes it, or a [scalar.Literal]
}

// The two passes overlap for a text between these sizes. A shorter one is not worth a
// goroutine; a longer one could make the real parse slow before the limits are checked.
const (
	minOverlapBytes = 4 << 10
	maxOverlapBytes = 64 << 10
)

// Document is a valid TOML text within the limits.
type Document struct {
	entries []entry
	tree    map[string]any
}

// Read parses text, which has no byte order mark. Every error is an [*Error], and comes with
// an empty document. Read is safe for concurrent use.
func Read(text []byte) (Document, error) {
	if entries, ok := skim(text); ok {
		if tree, err := parse(text); err == nil {
			return Document{entries, tree}, nil
		}
	}
	var (
		entries  []entry
		refusal  *Error
		scanning sync.WaitGroup
	)
	if minOverlapBytes <= len(text) && len(text) <= maxOverlapBytes {
		scanning.Go(func() { entries, refusal = scan(text) })
	} else if entries, refusal = scan(text); refusal != nil {
		return Document{}, refusal
	}
	tree, err := parse(text)
	scanning.Wait()
	switch {
	case refusal != nil:
		return Document{}, refusal
	case err != nil:
		return Document{}, decodeError(err, entries)
	}
	return Document{entries, tree}, nil
}

// unchanged provides a text without copying it.
type unchanged []byte

func (u unchanged) ReadBytes() ([]byte, error)  { return u, nil }
func (unchanged) Read() (map[string]any, error) { return nil, errors.ErrUnsupported }

// keeper is a parser that keeps its tree from koanf, which would walk, flatten and copy it.
type keeper struct {
	koanf.Parser
	tree map[string]any
}

func (k *keeper) Unmarshal(text []byte) (_ map[string]any, err error) {
	k.tree, err = k.Parser.Unmarshal(text)
	return nil, err
}

func parse(text []byte) (map[string]any, error) {
	parser := &keeper{Parser: toml.Parser()}
	err := koanf.New(".").Load(unchanged(text), parser)
	scalar.KeepSpellings(parser.tree, text)
	return parser.tree, err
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
func (d Document) Keys(whole func(path []string) bool) iter.Seq[Key] {
	type table struct {
		path   []string
		values map[string]any
	}
	return func(yield func(Key) bool) {
		var path []string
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
			if values, isTable := value.(map[string]any); isTable && !whole(path) {
				descended[int32(id)] = table{slices.Clone(path), values}
			} else if !yield(Key{Path: path, Line: int(e.line), Value: value}) {
				return
			}
		}
	}
}
