// Package tomlfile reads a TOML document as a list of settings with their lines.
//
// The values and every rule of TOML come from koanf's parser. It gives no positions
// and is quadratic in the keys of a table, so a linear pass finds the lines and
// enforces the limits.
package tomlfile

import (
	"slices"
	"sync"

	"github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"
)

// Key is one leaf of a document.
type Key struct {
	Path  []string // as written, from the root
	Line  int      // where the key first appears
	Value any      // as go-toml decodes it
}

// The two passes overlap for a text between these sizes. A shorter one is not worth a
// goroutine; a longer one could make the real parse slow before the limits are checked.
const (
	minOverlapBytes = 4 << 10
	maxOverlapBytes = 64 << 10
)

// Read returns the leaves of text, which has no byte order mark, in file order.
// A scalar or an array, of tables too, is one leaf. A table is descended, unless
// whole reports true for its path: then it is one leaf, a map[string]any.
// Whole is called on the caller's goroutine, and must not change the path.
//
// Every error is an [*Error], and comes with no keys. Read is safe for concurrent use.
func Read(text []byte, whole func(path []string) bool) ([]Key, error) {
	var (
		entries  []entry
		refusal  *Error
		scanning sync.WaitGroup
	)
	if minOverlapBytes <= len(text) && len(text) <= maxOverlapBytes {
		scanning.Go(func() { entries, refusal = scan(text) })
	} else if entries, refusal = scan(text); refusal != nil {
		return nil, refusal
	}
	tree, err := parse(text)
	scanning.Wait()
	switch {
	case refusal != nil:
		return nil, refusal
	case err != nil:
		return nil, decodeError(err, entries)
	}
	return leaves(entries, tree, whole), nil
}

// parse takes the tree from koanf's merge step, which spares flattening and copying it.
func parse(text []byte) (tree map[string]any, err error) {
	err = koanf.New(".").Load(rawbytes.Provider(text), toml.Parser(),
		koanf.WithMergeFunc(func(parsed, _ map[string]any) error {
			tree = parsed
			return nil
		}))
	return tree, err
}

// leaves pairs the entries with their values in tree.
func leaves(entries []entry, tree map[string]any, whole func([]string) bool) []Key {
	type table struct {
		path   []string
		values map[string]any
	}
	parts := 0
	for _, e := range entries {
		parts += int(e.depth)
	}
	paths := make([]string, 0, parts) // one allocation backs every path
	keys := make([]Key, 0, len(entries))
	descended := map[int32]table{root: {values: tree}}
	for id, e := range entries {
		parent, visible := descended[e.parent]
		if !visible || e.kind == elementEntry {
			continue
		}
		start := len(paths)
		paths = append(append(paths, parent.path...), e.name)
		path := slices.Clip(paths[start:])
		value := parent.values[e.name]
		if values, isTable := value.(map[string]any); isTable && !whole(path) {
			descended[int32(id)] = table{path, values}
			continue
		}
		keys = append(keys, Key{Path: path, Line: int(e.line), Value: value})
	}
	return keys
}
