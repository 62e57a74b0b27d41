package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// SchemaFor returns the program's schema with the instances that the layers' subtables ask for, and
// an error for each that cannot be one. Before is the snapshot in effect, or nil.
func (rules *Rules) SchemaFor(layers []*source.Layer, before *Snapshot) (*param.Schema, []problem.Problem) {
	tables := map[param.InstanceName]source.Subtable{}
	var problems []problem.Problem
	refuse := func(name param.InstanceName, at problem.Origin, reason string) {
		message := fmt.Sprintf("%s cannot name an instance of %s: %s; choose another name", printable.Quote(name.Name), name.Namespace, reason)
		problems = append(problems, problem.New(problem.SeverityError, name.Flat(), at, message))
	}
	for _, layer := range layers {
		for _, table := range layer.Subtables {
			switch other, seen := tables[table.InstanceName]; {
			case seen && other.Origin.Name == table.Origin.Name && other.Written != table.Written:
				refuse(table.InstanceName, table.Origin, "the tables "+printable.Quote(other.Written)+" and "+printable.Quote(table.Written)+" differ only in letter case")
			case !rules.Schema.HasTable(table.Flat()):
				tables[table.InstanceName] = table
			case rules.Schema.Find(table.Flat()) != nil || rules.holdsInstanceKeys(layer, table.InstanceName):
				refuse(table.InstanceName, table.Origin, "the names of parameters start with "+table.Flat()+" already")
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(tables), func(a, b param.InstanceName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var previous *param.Schema
	if before != nil {
		previous = before.schema
	}
	schema, refused := rules.Schema.WithInstances(names, previous)
	for name, reason := range refused {
		refuse(name, tables[name].Origin, reason)
	}
	return schema, problems
}

// holdsInstanceKeys reports whether a table that groups parameters has a key that only an instance could have.
func (rules *Rules) holdsInstanceKeys(layer *source.Layer, table param.InstanceName) bool {
	return slices.ContainsFunc(layer.Entries, func(e source.Entry) bool {
		key, inside := strings.CutPrefix(param.Normal(e.Name), table.Flat()+"_")
		return inside && !rules.Schema.Sets(e.Name) && rules.Schema.Sets(table.Namespace+"_"+key)
	})
}

// inherit gives an instance's parameter, which no source sets, the value of its template.
func (v *value) inherit(template *value) {
	*v = value{Reading: template.Reading, origin: template.origin, rank: template.rank, refused: template.refused}
	v.keys, v.assembled = template.keys, template.assembled
}

// Instances returns those of the namespace with this prefix, sorted by name.
func (s *Snapshot) Instances(prefix string) []*param.Instance { return s.schema.Instances(prefix) }

// For returns the snapshot as an instance sees it: reading a template gives the instance's own value.
// For nil it returns s.
func (s *Snapshot) For(instance *param.Instance) *Snapshot {
	if instance == nil {
		return s
	}
	view := *s
	view.slots, view.indexes = slices.Clone(s.slots), slices.Clone(s.indexes)
	var structs []*param.Struct
	for _, d := range instance.Params {
		view.fill(d.Template.ID, s.indexOf(d))
		if member := d.Template.Member; member != nil && !slices.Contains(structs, member.Struct) {
			structs = append(structs, member.Struct)
		}
	}
	for _, bound := range structs {
		view.fillStruct(bound)
	}
	return &view
}

// viewsFor returns the snapshots on which to run a check. One that reads a template runs for each
// instance, if there are any: the template is then only what they inherit.
func (s *Snapshot) viewsFor(params []*param.Declaration) []*Snapshot {
	for _, d := range params {
		var views []*Snapshot
		for _, instance := range s.Instances(s.schema.NamespaceOf(d)) {
			views = append(views, s.For(instance))
		}
		if len(views) > 0 {
			return views
		}
	}
	return []*Snapshot{s}
}

// Value returns the value of a parameter of type T, which may be an instance's.
func Value[T any](s *Snapshot, d *param.Declaration) T {
	return *(*T)(s.valueOf(d).Value.Addr().UnsafePointer())
}
