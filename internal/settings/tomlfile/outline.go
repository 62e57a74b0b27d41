package tomlfile

import (
	"errors"
	"slices"

	"github.com/mca/mca/internal/settings/limit"
)

// maxPathBytes bounds a key with the names of its tables. Callers join paths, so one
// long table name would otherwise be paid for by every setting under it.
const maxPathBytes = 1024

var (
	errTables = errors.New("more than the limit of 10,000 tables and nested arrays")
	errPath   = errors.New("a name longer than the limit of 1,024 bytes")
)

type entryKind uint8

const (
	valueEntry   entryKind = iota // a scalar, or an array in brackets
	tableEntry                    // a table, at its first mention
	arrayEntry                    // an array of [[tables]], at its first mention
	elementEntry                  // a table or an array in an array; it has no name
)

// root is the parent of the top-level entries.
const root int32 = -1

// entry is a table or a key. Its id is its index among the entries, which are in file order.
type entry struct {
	name      string
	parent    int32
	line      int32
	pathBytes int32
	depth     uint8
	kind      entryKind
	inline    bool // written inside another key's value
}

type place struct {
	parent int32
	name   string
}

// outline collects entries within the limits. It does not judge whether they conflict.
type outline struct {
	entries  []entry
	tables   map[place]int32 // for an array of tables, its latest element
	current  int32           // the table of the last header
	settings int
	// mayRespell says that some value may be spelled in a way that parsing loses.
	mayRespell bool
}

func newOutline(expected int) outline {
	return outline{
		entries: make([]entry, 0, min(expected, 2*limit.Settings)),
		tables:  map[place]int32{},
		current: root,
	}
}

func (o *outline) add(e entry, kind entryKind) (int32, error) {
	e.kind, e.depth, e.pathBytes = kind, 1, int32(len(e.name))
	if e.parent != root {
		e.depth += o.entries[e.parent].depth
		e.pathBytes += o.entries[e.parent].pathBytes
	}
	if kind == valueEntry {
		o.settings++
	}
	o.entries = append(o.entries, e)
	var err error
	switch {
	case e.depth > limit.Depth:
		err = limit.ErrDepth
	case e.pathBytes > maxPathBytes:
		err = errPath
	case o.settings > limit.Settings:
		err = limit.ErrSettings
	case len(o.entries)-o.settings > limit.Settings:
		err = errTables
	}
	return int32(len(o.entries) - 1), err
}

// table returns the id of the table that e names, adding it if it is new.
func (o *outline) table(e entry) (int32, error) {
	at := place{e.parent, e.name}
	if id, known := o.tables[at]; known {
		return id, nil
	}
	id, err := o.add(e, tableEntry)
	o.tables[at] = id
	return id, err
}

// appendTable starts another element of the array of tables that e names.
func (o *outline) appendTable(e entry) (id int32, err error) {
	at := place{e.parent, e.name}
	if latest, known := o.tables[at]; known && o.entries[latest].kind == elementEntry {
		id = o.entries[latest].parent
	} else if id, err = o.add(e, arrayEntry); err != nil {
		return 0, err
	}
	id, err = o.add(entry{parent: id, line: e.line}, elementEntry)
	o.tables[at] = id
	return id, err
}

// pathOf returns the names that lead to e.
func pathOf(entries []entry, e entry) []string {
	path := []string{e.name}
	for e.parent != root {
		e = entries[e.parent]
		if e.kind != elementEntry {
			path = append(path, e.name)
		}
	}
	slices.Reverse(path)
	return path
}
