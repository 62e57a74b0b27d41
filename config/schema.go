package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/suggest"
)

// Namespace is a prefix of names that belongs to this program, such as a component's. An
// unknown TOML key under it is an error, not another program's setting.
type Namespace struct {
	// Prefix is the start of the names, without the underscore that follows it.
	Prefix string
	// Aliases are prefixes that can stand for it in any name.
	Aliases []string
}

// A role is what a name means for the parameter that it spells.
type role uint8

const (
	roleValue role = iota
	roleDeprecated
	roleExclude
)

type spelling struct {
	param int32
	role  role
}

// schema is what one store declares.
type schema struct {
	params     []*declaration
	checks     []Check
	spellings  map[string]spelling
	namespaces []string // each with its underscore
	fixed      map[*declaration]bool
	owned      map[*declaration]bool
	structured bool // whether any parameter takes a subtree
	secret     bool // whether any is a secret

	tables func() map[string]bool
	names  func() *suggest.Index
}

func newSchema(opts Options) *schema {
	s := &schema{checks: opts.Checks, spellings: make(map[string]spelling, len(opts.Params))}
	s.params = make([]*declaration, 0, len(opts.Params))
	for _, param := range opts.Params {
		s.add(param.declared())
	}
	s.fixed, s.owned = setOf(opts.Hooks.Fixed), setOf(opts.Hooks.Owned)
	for _, space := range opts.Hooks.Namespaces {
		s.namespaces = append(s.namespaces, space.Prefix+"_")
		for _, alias := range space.Aliases {
			s.namespaces = append(s.namespaces, alias+"_")
			for name, meaning := range maps.Clone(s.spellings) {
				if rest, ok := strings.CutPrefix(name, space.Prefix+"_"); ok {
					s.spell(alias+"_"+rest, meaning)
				}
			}
		}
	}
	s.tables = sync.OnceValue(s.findTables)
	s.names = sync.OnceValue(func() *suggest.Index { return suggest.New(slices.Collect(maps.Keys(s.spellings))) })
	return s
}

func setOf(params []Descriptor) map[*declaration]bool {
	set := make(map[*declaration]bool, len(params))
	for _, param := range params {
		set[param.declared()] = true
	}
	return set
}

func (s *schema) add(d *declaration) {
	name, index := d.info.Name, int32(len(s.params))
	// Components may share a parameter.
	if known, taken := s.spellings[name]; taken && s.params[known.param] == d {
		return
	} else if taken {
		declaredTwice(name)
	}
	s.params = append(s.params, d)
	s.structured = s.structured || d.codec.name == structuredType
	s.secret = s.secret || d.confidential()
	s.spellings[name] = spelling{index, roleValue}
	for _, synonym := range d.info.Synonyms {
		s.spell(synonym, spelling{index, roleValue})
	}
	for _, old := range d.info.Deprecated {
		s.spell(old, spelling{index, roleDeprecated})
	}
	if d.members != nil {
		for _, stem := range []string{name, name + "_base"} {
			s.spell(stem+"_include", spelling{index, roleValue})
			s.spell(stem+"_exclude", spelling{index, roleExclude})
		}
	}
}

func (s *schema) spell(name string, meaning spelling) {
	if known, taken := s.spellings[name]; taken && known != meaning {
		declaredTwice(name)
	}
	s.spellings[name] = meaning
}

func declaredTwice(name string) { panic(fmt.Sprintf("config: the name %q is declared twice", name)) }

// findTables returns every table under which, or as which, some name is declared.
func (s *schema) findTables() map[string]bool {
	tables := map[string]bool{}
	for name := range s.spellings {
		tables[name] = true
		for i := range len(name) {
			if name[i] == '_' {
				tables[name[:i]] = true
			}
		}
	}
	return tables
}

func (s *schema) find(name string) (*declaration, bool) {
	meaning, ok := s.spellings[strings.ToLower(name)]
	if !ok {
		return nil, false
	}
	return s.params[meaning.param], true
}

// takesWhole reports whether the table at path is the value of a structured parameter.
func (s *schema) takesWhole(path []string) bool {
	if !s.structured {
		return false
	}
	d, ok := s.find(strings.Join(path, "_"))
	return ok && d.codec.name == structuredType
}
