package framework

import "math/bits"

// A nameIndex finds a module by the name that a list has for it. A map alone would double the cost of
// a call, so most names are found in a table with a cheaper hash. The map has those that collide there too.
type nameIndex struct {
	quick []namedModule
	all   map[string]*module
}

type namedModule struct {
	name   string
	module *module
}

func newNameIndex(modules []*module) nameIndex {
	x := nameIndex{quick: make([]namedModule, 1<<bits.Len(uint(4*len(modules)))), all: make(map[string]*module, len(modules))}
	for _, m := range modules {
		name := m.component.listName
		*x.slot(name), x.all[name] = namedModule{name, m}, m
	}
	return x
}

// slot looks only at a name's length and its end, where instances usually differ.
func (x *nameIndex) slot(name string) *namedModule {
	hash := len(name)
	for i := max(0, len(name)-4); i < len(name); i++ {
		hash = 31*hash + int(name[i])
	}
	return &x.quick[hash&(len(x.quick)-1)]
}

// find returns nil if no module has the name.
func (x *nameIndex) find(name string) *module {
	if slot := x.slot(name); slot.name == name {
		return slot.module
	}
	return x.all[name]
}
