package param

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/suggest"
)

// A Namespace is a prefix of names that belongs to this program, such as a component's. An
// unknown TOML key under it is an error, not another program's setting.
type Namespace struct {
	// Prefix is the start of the names, without the underscore that follows it.
	Prefix string
	// Aliases are prefixes that can stand for it in any name.
	Aliases []string
	// Deprecated are such prefixes that draw a warning.
	Deprecated []string
	// Templates are the parameters under the prefix of which each instance has a copy. Without any,
	// the namespace has no instances.
	Templates []*Declaration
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
	// Convert, unless it is nil, is for the text of a deprecated name.
	Convert *Converter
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
	hasRawJSON bool
	faults     []problem.Problem
	prefixes   prefixes
	named      map[string]*Namespace  // those with templates, by prefix and alias
	templates  map[uint32]string      // the prefix for each template's ID
	instances  map[string][]*Instance // by prefix
	copies     map[uint32]int32       // the index of each instance's parameter, by ID

	// These are needed only for names that are unknown, so they are built on first use.
	tables, endings func() map[string]bool
	runTogether     func() map[string]Meaning
	suggestions     func() *suggest.Index
}

// NewSchema returns a usable schema even with an error, which is a *[problem.Error] about two parameters
// that share a name, or about a wrong default. A parameter may be listed twice.
func NewSchema(params []*Declaration, namespaces []Namespace, defaults map[string]string) (*Schema, error) {
	s := &Schema{meanings: make(map[string]Meaning, len(params)), namespaces: map[string]bool{}, named: map[string]*Namespace{}, templates: map[uint32]string{}}
	s.Params = make([]*Declaration, 0, len(params))
	for _, d := range params {
		s.add(d)
	}
	for _, space := range namespaces {
		s.addNamespace(space)
	}
	s.prefixes = prefixesOf(s.Params)
	s.prepareHints()
	s.faults = append(s.faults, s.replaceDefaults(defaults)...)
	// Instances inherit the program's defaults too.
	for _, space := range s.named {
		for i, template := range space.Templates {
			space.Templates[i] = s.Find(template.Info.Name)
		}
	}
	return s, problem.ErrorOf(s.faults)
}

func (s *Schema) prepareHints() {
	s.tables, s.endings = sync.OnceValue(s.findTables), sync.OnceValue(s.findEndings)
	s.runTogether = sync.OnceValue(s.findRunTogether)
	s.suggestions = sync.OnceValue(func() *suggest.Index {
		isRetired := func(name string) bool { return s.Find(name).Advice != "" }
		return suggest.New(slices.DeleteFunc(slices.Collect(maps.Keys(s.meanings)), isRetired))
	})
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
	s.hasRawJSON = s.hasRawJSON || d.isRawJSON()
	s.HasSecret = s.HasSecret || d.Confidential()
	s.addName(name, Meaning{Index: index, Role: RoleValue})
	for _, synonym := range d.Info.Synonyms {
		s.addName(synonym, Meaning{Index: index, Role: RoleValue})
	}
	for _, old := range d.Info.Deprecated {
		s.addName(old, Meaning{Index: index, Role: RoleDeprecated, Convert: d.Converters[old]})
	}
	if d.IsFilter() {
		for _, stem := range append([]string{name, name + "_base"}, d.Info.Synonyms...) {
			s.addName(stem+"_include", Meaning{Index: index, Role: RoleValue})
			s.addName(stem+"_exclude", Meaning{Index: index, Role: RoleExclude})
		}
	}
}

func (s *Schema) addName(name string, meaning Meaning) {
	if known, taken := s.meanings[name]; taken && known != meaning {
		first, second := s.Params[known.Index], s.Params[meaning.Index]
		message := fmt.Sprintf("the name %s is declared twice, at %s and at %s", name, first.Place, second.Place)
		s.faults = append(s.faults, problem.New(problem.SeverityError, name, problem.Origin{Kind: problem.KindDefault}, message))
		return
	}
	s.meanings[name] = meaning
}

func (s *Schema) addNamespace(space Namespace) {
	s.namespaces[space.Prefix] = true
	for _, template := range space.Templates {
		s.templates[template.ID] = space.Prefix
		for _, prefix := range slices.Concat([]string{space.Prefix}, space.Aliases, space.Deprecated) {
			s.named[prefix] = &space
		}
	}
	for _, alias := range slices.Concat(space.Aliases, space.Deprecated) {
		s.namespaces[alias] = true
		for name, meaning := range maps.Clone(s.meanings) {
			if rest, ok := strings.CutPrefix(name, space.Prefix+"_"); ok {
				s.addName(alias+"_"+rest, space.under(alias, meaning))
			}
		}
	}
}

// under returns what a name means when it starts with one of the namespace's other prefixes.
func (space *Namespace) under(alias string, meaning Meaning) Meaning {
	if slices.Contains(space.Deprecated, alias) && meaning.Role == RoleValue {
		meaning.Role = RoleDeprecated
	}
	return meaning
}

// FlatName spells a name that may have dots and capitals as parameters are declared.
func FlatName(name string) string { return strings.ReplaceAll(strings.ToLower(name), ".", "_") }

var otherSeparators = strings.NewReplacer("__", "_", "-", "_", ".", "_", "/", "_")

// Normal spells a flat name in lower case, and with one underscore for two, or for any other separator.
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

// TakesTable reports whether the table at path is the value of one parameter.
func (s *Schema) TakesTable(path []string) bool {
	if len(s.structured) == 0 && !s.hasRawJSON {
		return false
	}
	return s.takesTable(s.Find(strings.Join(path, "_"))) || s.takesTableInInstance(path)
}

// takesTable reports whether a table is the value of d, which may be nil. For raw JSON it is, unless
// the table's keys could be other parameters.
func (s *Schema) takesTable(d *Declaration) bool {
	if d == nil || !d.isRawJSON() {
		return d != nil && d.Structured()
	}
	return !slices.ContainsFunc(s.Params, func(other *Declaration) bool { return strings.HasPrefix(other.Info.Name, d.Info.Name+"_") })
}

func (d *Declaration) isRawJSON() bool { return d.Type() == reflect.TypeFor[json.RawMessage]() }

// HasTable reports whether some name is declared as, or under, the table with this flat name.
func (s *Schema) HasTable(name string) bool { return s.tables()[Normal(name)] }

// HasKey reports whether some parameter's name is key, or ends in it as a key in a table would.
func (s *Schema) HasKey(key string) bool { return s.endings()[Normal(key)] }

// NamespaceOf returns the prefix of the namespace of which d is a template, or "".
func (s *Schema) NamespaceOf(d *Declaration) string { return s.templates[d.ID] }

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
			meaning, part, ok = Meaning{Index: owner.Index, Role: RolePart}, rest, true
		}
	}
	return meaning, part, ok
}

// Sets reports whether a name sets a parameter, or a part of one.
func (s *Schema) Sets(name string) bool {
	_, _, isPart := s.PartOf(name)
	return isPart || s.Find(name) != nil
}
