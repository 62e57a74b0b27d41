package resolve

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// checkRequired returns the error of a required parameter that has no value, or nil.
func checkRequired(v *value, d *param.Declaration, layers []*source.Layer, tables subtablesByName) *problem.Problem {
	var fault string
	switch {
	case v.rank == 0:
		fault = " is required and not set" + howToSet(d, layers, tables)
	case v.refused == nil && v.Empty():
		fault = " is required, and is empty"
	default:
		return nil
	}
	return new(problem.New(problem.SeverityError, d.Info.Name, *v.origin, d.Info.Name+fault+"; want "+d.Info.Accepts))
}

// howToSet names the strongest variable that could set a parameter, and the file that suits it.
func howToSet(d *param.Declaration, layers []*source.Layer, tables subtablesByName) string {
	name := d.Info.Name
	var variable, inFolder, inFile string
	for _, layer := range layers {
		switch {
		case layer.Environ != nil && layer.Prefix == param.SharedPrefix:
			variable = "the variable " + layer.Prefix + name
		case layer.Environ != nil:
			variable = "the variable " + layer.Prefix + strings.ToUpper(name)
		case layer.File.Kind != problem.KindFile:
		case layer.Folder:
			inFolder = "the file " + filepath.Join(layer.File.Path, name)
		default:
			inFile = name + " in " + layer.File.Path
		}
	}
	if main := source.MainLayer(layers); main != nil {
		inFile = name + " in " + main.File.Path
	}
	inFile = cmp.Or(tables.keyOf(d), inFile)
	file := cmp.Or(inFile, inFolder)
	if d.Info.Secret {
		file = cmp.Or(inFolder, inFile)
	}
	ways := slices.DeleteFunc([]string{variable, file}, func(way string) bool { return way == "" })
	if len(ways) == 0 {
		return ""
	}
	return "; set " + strings.Join(ways, ", or ")
}

// subtablesByName holds the tables of instances by their own names, such as audit, weakest first.
type subtablesByName map[string][]source.Subtable

func subtablesOf(layers []*source.Layer) subtablesByName {
	tables := subtablesByName{}
	for _, layer := range layers {
		for _, table := range layer.Subtables {
			tables[table.Name] = append(tables[table.Name], table)
		}
	}
	return tables
}

// keyOf names the key and the table that set an instance's parameter. For any other it returns "".
func (tables subtablesByName) keyOf(d *param.Declaration) string {
	for _, table := range slices.Backward(tables[d.Info.Instance]) {
		if key, inside := strings.CutPrefix(d.Info.Name, table.Flat()+"_"); inside && table.Origin.Name != "" {
			return key + " in the table at " + table.Origin.String()
		}
	}
	return ""
}

// Missing returns an error for each of the parameters that is required and has no value.
func (s *Snapshot) Missing(params []*param.Declaration) []problem.Problem {
	var missing []problem.Problem
	for _, d := range params {
		// A source that could not be read may be the one that sets it.
		if v := s.valueOf(d); v.missing != nil && (v.rank > 0 || !s.incomplete) {
			missing = append(missing, *v.missing)
		}
	}
	return missing
}
