package source

import (
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// A Record is what another process says that some of its sources hold.
type Record struct {
	entries   entryList
	subtables []Subtable
}

// Add notes a value, spelled as in a variable, with its place in that process.
func (r *Record) Add(name, value string, origin problem.Origin) {
	r.entries = append(r.entries, Entry{Name: name, Raw: value, Origin: origin})
}

// AddInstance notes the table of an instance.
func (r *Record) AddInstance(name param.InstanceName) {
	r.subtables = append(r.subtables, Subtable{InstanceName: name})
}

// Source returns a source that gives what was noted.
func (r *Record) Source() Source {
	return constant(func(schema *param.Schema) *Layer {
		l := &Layer{}
		r.entries.loadInto(l, schema, problem.Origin{Kind: problem.KindSet})
		l.Subtables = r.subtables
		return l
	})
}
