package resolve

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/codec"
)

// Koanf returns a new instance that holds each value under its name, and each field of a bound
// struct under its keys too, inside a table for each prefix that it has.
func (s *Snapshot) Koanf() *koanf.Koanf {
	tree := map[string]any{}
	for _, d := range s.schema.Params {
		if d.Template == nil {
			s.Pointer(d.ID, nil) // a recording snapshot notes the read
		}
		if d.Advice == "" {
			tree[d.Info.Name] = plainValue(codec.TreeOf(s.valueOf(d).Value))
		}
	}
	for _, d := range s.schema.Params {
		if d.Member == nil {
			continue
		}
		// Unmarshal finds a field without a tag by its Go name.
		for _, keys := range [][]string{d.Member.Keys, d.Member.GoKeys()} {
			for _, prefix := range []string{d.Member.Struct.Prefix, strings.TrimSuffix(d.Prefix, "_")} {
				if prefix != "" {
					keys = append([]string{prefix}, keys...)
				}
			}
			nest(tree, keys, plainValue(codec.TreeOf(s.valueOf(d).Value)))
		}
	}
	k := koanf.New(".")
	_ = k.Load(treeProvider(tree), nil) // only a provider, a parser or a strict merge can fail
	return k
}

// nest leaves a value out where a parameter has the name of one of its tables.
func nest(table map[string]any, keys []string, value any) {
	for _, key := range keys[:len(keys)-1] {
		if _, taken := table[key]; !taken {
			table[key] = map[string]any{}
		}
		inner, isTable := table[key].(map[string]any)
		if !isTable {
			return
		}
		table = inner
	}
	table[keys[len(keys)-1]] = value
}

// plainValue gives numbers the types that koanf's getters know.
func plainValue(tree any) any {
	switch tree := tree.(type) {
	case json.Number:
		for _, number := range []any{new(int64), new(uint64), new(float64)} {
			if json.Unmarshal([]byte(tree), number) == nil {
				return reflect.ValueOf(number).Elem().Interface()
			}
		}
	case []any:
		for i, item := range tree {
			tree[i] = plainValue(item)
		}
	case map[string]any:
		for key, item := range tree {
			tree[key] = plainValue(item)
		}
	}
	return tree
}

type treeProvider map[string]any

func (p treeProvider) Read() (map[string]any, error) { return p, nil }
func (treeProvider) ReadBytes() ([]byte, error)      { return nil, errors.ErrUnsupported }
