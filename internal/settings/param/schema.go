package param

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/suggest"
)

// A Namespace is a prefix of names that belongs to this program, such as a component's. An
// unknown TOML key under it is an error, not another program's setting.
type Namespace struct {
	// Prefix is the start of the names, without the underscore that follows it.
	Prefix string
	// Aliases are prefixes that can stand for it in any name.
	Aliases []string
}

// A Role is what a name means for the parameter that it spells.
type Role uint8

// The roles of a name.
const (
	RoleValue      Role = iota
	RoleDeprecated      // it gives the value, and draws a warning
	RoleExclude         // it gives the names that a filter leaves out
	RolePart            // it gives one field or item of a structured value
)

// A Meaning is what one name sets.
type Meaning struct {
	Index int32 // in [Schema.Params]
	Role  Role
}

// A Schema is the parameters of one store, with every name that sets one. It never changes.
type Schema struct {
	Params []*Declaration
	// Structs are those that some of the parameters are bound to.
	Structs []*Struct
	// HasSecret says that some parameter is or has a secret.
	HasSecret bool

	meanings   map[string]Meaning
	namespaces map[string]bool
	structured []*Declaration

	// These are needed only for names that are unknown, so they are built on first use.
	tables, endings func() map[string]bool
	runTogether     func() map[string]Meaning
	suggestions     func() *suggest.Index
}

// NewSchema panics if two parameters share a name. A parameter may be listed twice.
func NewSchema(params []*Declaration, namespaces []Namespace) *Schema {
	s := &Schema{meanings: make(map[string]Meaning, len(params)), namespaces: map[string]bool{}}
	s.Params = make([]*Declaration, 0, len(params))
	for _, d := range params {
		s.add(d)
	}
	for _, space := range namespaces {
		s.addNamespace(space)
	}
	s.tables, s.endings = sync.OnceValue(s.findTables), sync.OnceValue(s.findEndings)
	s.runTogether = sync.OnceValue(s.findRunTogether)
	s.suggestions = sync.OnceValue(func() *suggest.Index { return suggest.New(slices.Collect(maps.Keys(s.meanings))) })
	return s
}

func (s *Schema) add(d *Declaration) {
	name, index := d.Info.Name, int32(len(s.Params))
	if known, taken := s.meanings[name]; taken && s.Params[known.Index] == d {
		return
	}
	s.Params = append(s.Params, d)
	if d.Structured() {
		s.structured = append(s.structured, d)
	}
	if d.Member != nil && !slices.Contains(s.Structs, d.Member.Struct) {
		s.Structs = append(s.Structs, d.Member.Struct)
	}
	s.HasSecret = s.HasSecret || d.Confidential()
	s.addName(name, Meaning{index, RoleValue})
	for _, synonym := range d.Info.Synonyms {
		s.addName(synonym, Meaning{index, RoleValue})
	}
	for _, old := range d.Info.Deprecated {
		s.addName(old, Meaning{index, RoleDeprecated})
	}
	if d.IsFilter() {
		for _, stem := range []string{name, name + "_base"} {
			s.addName(stem+"_include", Meaning{index, RoleValue})
			s.addName(stem+"_exclude", Meaning{index, RoleExclude})
		}
	}
}

func (s *Schema) addName(name string, meaning Meaning) {
	if known, taken := s.meanings[name]; taken && known != meaning {
		panic(fmt.Sprintf("config: the name %q is declared twice", name))
	}
	s.meanings[name] = meaning
}

func (s *Schema) addNamespace(space Namespace) {
	s.namespaces[space.Prefix] = true
	for _, alias := range space.Aliases {
		s.namespaces[alias] = true
		for name, meaning := range maps.Clone(s.meanings) {
			if rest, ok := strings.CutPrefix(name, space.Prefix+"_"); ok {
				s.addName(alias+"_"+rest, meaning)
			}
		}
	}
}

// FlatName spells a name that may have dots and capitals as parameters are declared.
func FlatName(name string) string { return strings.ReplaceAll(strings.ToLower(name), ".", "_") }

var otherSeparators = strings.NewReplacer("__", "_", "-", "_")

// Normal spells a flat name in lower case, and with one underscore for a dash or for two.
func Normal(name string) string { return otherSeparators.Replace(strings.ToLower(name)) }

// MeaningOf returns what a name sets, in any letter case and with any separator.
func (s *Schema) MeaningOf(name string) (Meaning, bool) {
	meaning, known := s.meanings[name]
	if !known {
		meaning, known = s.meanings[strings.ToLower(name)]
	}
	if !known {
		meaning, known = s.meanings[Normal(name)]
	}
	if !known && len(s.Structs) > 0 {
		meaning, known = s.runTogether()[codec.FieldKey(name)]
	}
	return meaning, known
}

// Find returns the parameter that a name sets, or nil.
func (s *Schema) Find(name string) *Declaration {
	if meaning, known := s.MeaningOf(name); known {
		return s.Params[meaning.Index]
	}
	return nil
}

// TakesTable reports whether the table at path is the value of a structured parameter.
func (s *Schema) TakesTable(path []string) bool {
	if len(s.structured) == 0 {
		return false
	}
	d := s.Find(strings.Join(path, "_"))
	return d != nil && d.Structured()
}

// HasTable reports whether some name is declared as, or under, the table with this flat name.
func (s *Schema) HasTable(name string) bool { return s.tables()[Normal(name)] }

// HasKey reports whether some parameter's name is key, or ends in it as a key in a table would.
func (s *Schema) HasKey(key string) bool { return s.endings()[Normal(key)] }

// InNamespace reports whether a name starts with the prefix of a [Namespace].
func (s *Schema) InNamespace(name string) bool {
	for table := range TablesOf(Normal(name)) {
		if s.namespaces[table] {
			return true
		}
	}
	return false
}

// TablesOf yields a and a_b for the name a_b_c.
func TablesOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '_' && !yield(name[:i]) {
				return
			}
		}
	}
}

func (s *Schema) findTables() map[string]bool {
	tables := map[string]bool{}
	for name := range s.meanings {
		tables[name] = true
		for table := range TablesOf(name) {
			tables[table] = true
		}
	}
	return tables
}

func (s *Schema) findEndings() map[string]bool {
	endings := map[string]bool{}
	for _, d := range s.Params {
		name := d.Info.Name
		endings[name] = true
		for table := range TablesOf(name) {
			endings[name[len(table)+1:]] = true
		}
	}
	return endings
}

// findRunTogether lets the fields of a bound struct match without their underscores, as maxConns and
// MAXCONNS do for other libraries. It leaves out what two names would share.
func (s *Schema) findRunTogether() map[string]Meaning {
	meanings, ambiguous := map[string]Meaning{}, map[string]bool{}
	for name, meaning := range s.meanings {
		if s.Params[meaning.Index].Member == nil {
			continue
		}
		key := codec.FieldKey(name)
		if other, taken := meanings[key]; taken && other != meaning {
			ambiguous[key] = true
		}
		meanings[key] = meaning
	}
	maps.DeleteFunc(meanings, func(key string, _ Meaning) bool { return ambiguous[key] })
	return meanings
}

// PartOf returns the structured parameter of which a name spells a part, as db_host may of db,
// and the rest of the name.
func (s *Schema) PartOf(name string) (meaning Meaning, part string, ok bool) {
	if len(s.structured) == 0 {
		return Meaning{}, "", false
	}
	name = Normal(name)
	for table := range TablesOf(name) {
		owner, known := s.meanings[table]
		rest := name[len(table)+1:]
		if known && rest != "" && s.Params[owner.Index].Structured() && codec.HasPart(s.Params[owner.Index].Type(), rest) {
			meaning, part, ok = Meaning{owner.Index, RolePart}, rest, true
		}
	}
	return meaning, part, ok
}

// Sets reports whether a name sets a parameter, or a part of one.
func (s *Schema) Sets(name string) bool {
	_, _, isPart := s.PartOf(name)
	return isPart || s.Find(name) != nil
}
