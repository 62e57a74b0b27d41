package param

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/suggest"
)

// An Instance is one named copy of the parameters of a [Namespace], which a subtable of a file asks for.
// It stays the same value for as long as the loads keep it.
type Instance struct {
	Namespace string // its prefix
	Name      string
	// Params are the copies, in the order of the namespace's Templates.
	Params []*Declaration
}

// Copy returns the instance's copy of a parameter, or the parameter itself if it is shared.
func (i *Instance) Copy(d *Declaration) *Declaration {
	for _, own := range i.Params {
		if own.Template.ID == d.ID {
			return own
		}
	}
	return d
}

// An InstanceName asks for an instance of the namespace with that prefix.
type InstanceName struct{ Namespace, Name string }

// splitAtNamespace finds the namespace with instances whose table a path leads into, and returns the rest of the path.
func (s *Schema) splitAtNamespace(path []string) (space *Namespace, rest []string) {
	for i := len(path) - 1; i > 0 && len(s.named) > 0; i-- {
		if space := s.named[Normal(strings.Join(path[:i], "_"))]; space != nil {
			return space, path[i:]
		}
	}
	return nil, nil
}

// InstanceAt reports whether the table at path lies directly in that of a namespace with instances.
// It may still be a group of parameters, such as the table tls for tls_cert.
func (s *Schema) InstanceAt(path []string) (InstanceName, bool) {
	space, rest := s.splitAtNamespace(path)
	if len(rest) != 1 {
		return InstanceName{}, false
	}
	return InstanceName{space.Prefix, strings.ToLower(rest[0])}, true
}

// takesTableInInstance is [Schema.TakesTable] for an instance that need not exist yet.
func (s *Schema) takesTableInInstance(path []string) bool {
	space, rest := s.splitAtNamespace(path)
	if len(rest) < 2 {
		return false
	}
	d := s.Find(space.Prefix + "_" + strings.Join(rest[1:], "_"))
	return s.takesTable(d) && d.Template == nil
}

// Flat returns the start of the names of the instance's parameters.
func (n InstanceName) Flat() string { return n.Namespace + "_" + Normal(n.Name) }

// Instances returns those of the namespace with this prefix, sorted by name.
func (s *Schema) Instances(prefix string) []*Instance { return s.instances[prefix] }

// WithInstances returns a schema that also has the named instances, which are sorted. It takes over those that
// previous, which may be nil, has. For each that it must leave out, it gives the reason.
func (s *Schema) WithInstances(names []InstanceName, previous *Schema) (*Schema, map[InstanceName]string) {
	if len(names) == 0 {
		return s, nil
	}
	existing := map[InstanceName]*Instance{}
	if previous != nil {
		for _, instance := range slices.Concat(slices.Collect(maps.Values(previous.instances))...) {
			existing[InstanceName{instance.Namespace, instance.Name}] = instance
		}
	}
	extended := *s
	extended.Params, extended.meanings = slices.Clone(s.Params), maps.Clone(s.meanings)
	extended.structured, extended.instances, extended.copies = slices.Clone(s.structured), map[string][]*Instance{}, map[uint32]int32{}
	refused := map[InstanceName]string{}
	for _, name := range names {
		instance := existing[name]
		if instance == nil {
			instance = s.named[name.Namespace].newInstance(name)
		}
		if reason := extended.addInstance(instance); reason != "" {
			refused[name] = reason
		}
	}
	extended.prepareHints()
	return &extended, refused
}

func (space *Namespace) newInstance(name InstanceName) *Instance {
	instance := &Instance{Namespace: name.Namespace, Name: name.Name}
	for _, template := range space.Templates {
		own := template.renamed(func(old string) string {
			if key, inside := strings.CutPrefix(old, space.Prefix+"_"); inside {
				return name.Flat() + "_" + key
			}
			return ""
		})
		own.ID, own.Template, own.Member = lastID.Add(1), template, nil
		own.Info.Instance, own.Info.Variables = name.Name, nil
		instance.Params = append(instance.Params, own)
	}
	return instance
}

func (s *Schema) addInstance(instance *Instance) (refusal string) {
	if instance.Name == "" || strings.Trim(instance.Name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return "a name is made of letters, digits, dashes and underscores, so that a variable can spell it"
	}
	for _, d := range instance.Params {
		for _, name := range d.names() {
			other, taken := s.meanings[name]
			if !taken {
				continue
			}
			owner := "a parameter"
			if info := s.Params[other.Index].Info; info.Instance != "" {
				owner = "a setting of the instance " + info.Instance
			}
			return fmt.Sprintf("its setting %s would be %s too", name, owner)
		}
	}
	space := s.named[instance.Namespace]
	for _, d := range instance.Params {
		index := int32(len(s.Params))
		s.copies[d.ID] = index
		s.add(d)
		for _, alias := range slices.Concat(space.Aliases, space.Deprecated) {
			for _, name := range d.names() {
				s.meanings[alias+strings.TrimPrefix(name, space.Prefix)] = space.under(alias, s.meanings[name])
			}
		}
	}
	s.instances[instance.Namespace] = append(s.instances[instance.Namespace], instance)
	return ""
}

// IndexOfCopy returns where an instance's parameter is in Params.
func (s *Schema) IndexOfCopy(d *Declaration) (index int32, has bool) {
	index, has = s.copies[d.ID]
	return index, has
}

// Declared returns the parameters that are no copies.
func (s *Schema) Declared() []*Declaration { return s.Params[:len(s.Params)-len(s.copies)] }

// asInstanceSetting yields each way to read a name as a start and the key of a parameter that instances have,
// with that parameter's namespace.
func (s *Schema) asInstanceSetting(name string) iter.Seq2[string, string] {
	return func(yield func(start, prefix string) bool) {
		for _, prefix := range slices.Sorted(maps.Keys(s.named)) {
			for _, template := range s.named[prefix].Templates {
				start, fits := strings.CutSuffix(name, strings.TrimPrefix(template.Info.Name, prefix))
				if fits && !yield(start, prefix) {
					return
				}
			}
		}
	}
}

// absentInstance explains a name that would be the setting of an instance, if that existed.
func (s *Schema) absentInstance(name string) (hint string) {
	for start, prefix := range s.asInstanceSetting(name) {
		if instance, inside := strings.CutPrefix(start, prefix+"_"); inside && !s.hasInstance(start) {
			return fmt.Sprintf("; %s has no instance %s, and only a table in a file can make one", prefix, instance)
		}
	}
	return ""
}

// mistypedNamespace returns the namespace whose instance a name would set, but for a slip in the table's name.
func (s *Schema) mistypedNamespace(name string) string {
	for start, prefix := range s.asInstanceSetting(name) {
		for table := range TablesOf(start) {
			if !s.HasTable(table) && suggest.Resembles(table, prefix) {
				return prefix
			}
		}
	}
	return ""
}

func (s *Schema) hasInstance(flat string) bool {
	for prefix, instances := range s.instances {
		if slices.ContainsFunc(instances, func(i *Instance) bool { return InstanceName{prefix, i.Name}.Flat() == flat }) {
			return true
		}
	}
	return false
}
