package resolve

import (
	"reflect"
	"slices"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// An entryIndex files the entries of all layers under the parameters that they name. Each parameter
// has a linked list in one shared slice, so that a load allocates little.
type entryIndex struct {
	schema  *param.Schema
	layers  []*source.Layer
	links   []link
	first   []int32 // for each parameter, the number of its strongest link, counting from 1
	unknown []unknownEntry
}

type link struct {
	entry int32 // in its layer
	rank  int32 // of its layer, counting from 1
	next  int32 // the number of the parameter's next link, or 0
	role  param.Role
}

// An unknownEntry is one that names no parameter.
type unknownEntry struct {
	*source.Entry
	layer *source.Layer
}

func indexEntries(schema *param.Schema, layers []*source.Layer) *entryIndex {
	x := &entryIndex{schema: schema, layers: layers, first: make([]int32, len(schema.Params))}
	for l, layer := range layers {
		x.links = slices.Grow(x.links, len(layer.Entries))
		// Each link goes to the front, so this leaves the strongest layer first and its entries in order.
		for i := len(layer.Entries) - 1; i >= 0; i-- {
			e := &layer.Entries[i]
			meaning, known := schema.MeaningOf(e.Name)
			if !known {
				meaning, _, known = schema.PartOf(e.Name)
				// A variable without a prefix that happens to start like a map's name is no key of it.
				known = known && (!e.Incidental || e.Origin.Kind == problem.KindFlag || schema.Params[meaning.Index].Type().Kind() != reflect.Map)
			}
			if known {
				x.links = append(x.links, link{entry: int32(i), rank: int32(l + 1), next: x.first[meaning.Index], role: meaning.Role})
				x.first[meaning.Index] = int32(len(x.links))
			} else if !e.Incidental {
				x.unknown = append(x.unknown, unknownEntry{e, layer})
			}
		}
	}
	slices.Reverse(x.unknown)
	return x
}

func (x *entryIndex) count() int { return len(x.links) + len(x.unknown) }

// appendCandidates appends what the layers give for a parameter, strongest layer first.
func (x *entryIndex) appendCandidates(candidates []candidate, index int) []candidate {
	for number := x.first[index]; number != 0; number = x.links[number-1].next {
		l := x.links[number-1]
		layer := x.layers[l.rank-1]
		c := candidate{Entry: &layer.Entries[l.entry], layer: layer, rank: l.rank, role: l.role}
		if l.role == param.RoleDeprecated {
			meaning, _ := x.schema.MeaningOf(c.Name)
			c.convert = meaning.Convert
		}
		if l.role == param.RolePart {
			_, c.part, _ = x.schema.PartOf(c.Name)
		}
		candidates = append(candidates, c)
	}
	return candidates
}
