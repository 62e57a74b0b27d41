package source

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/watch"
)

// EnvUnderMpirun is [Env] in two parts. The mpirun of Open MPI 5 copies the lines of Open MPI's own files
// into variables, which nobody has set for this program. Those that it can use are in copied, which is
// nil under any other launcher, and the rest are passed over. All other variables are in own.
func EnvUnderMpirun(prefix string, environ []string) (own Source, copied *Source) {
	own = Env(prefix, environ)
	variables := Variables(environ)
	paths := filesCopiedByMpirun(variables)
	if len(paths) == 0 || !strings.EqualFold(prefix, param.SharedPrefix) {
		return own, nil
	}
	// Read once, since a later edit of the files changes no variable.
	copies := sync.OnceValue(func() map[string]Entry { return findCopies(paths, variables) })
	own.constant = func(schema *param.Schema) *Layer {
		return Env(prefix, slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			_, isCopy := copies()[name]
			return isCopy
		})).constant(schema)
	}
	return own, new(constant(func(schema *param.Schema) *Layer {
		var usable entryList
		for _, variable := range slices.Sorted(maps.Keys(copies())) {
			if e := copies()[variable]; accepts(schema, e) {
				usable = append(usable, e)
			}
		}
		l := &Layer{Shared: true}
		usable.loadInto(l, schema, problem.Origin{Kind: problem.KindFile})
		return l
	}))
}

// filesCopiedByMpirun goes by the variables in which mpirun tells Open MPI not to read them again.
func filesCopiedByMpirun(variables map[string]string) (paths []string) {
	if variables["OPAL_SYS_PARAMS_GIVEN"] != "" && variables["OMPIHOME"] != "" {
		paths = append(paths, filepath.Join(variables["OMPIHOME"], "etc", "openmpi-mca-params.conf"))
	}
	if variables["OPAL_USER_PARAMS_GIVEN"] != "" && variables["HOME"] != "" {
		paths = append(paths, filepath.Join(variables["HOME"], ".openmpi", "mca-params.conf"))
	}
	return paths
}

// findCopies returns the variables that say what a line of the files says, by name.
func findCopies(paths []string, variables map[string]string) map[string]Entry {
	copies := map[string]Entry{}
	for _, path := range paths {
		// What cannot be read leaves the variables as they are.
		content := watch.Read(context.Background(), watch.Target{Path: path})
		for line := range conflex.Lex(content.Data) {
			variable := param.SharedPrefix + line.Name
			value, isSet := variables[variable]
			if isSet && (line.Kind == conflex.Setting || line.Kind == conflex.Option) && sameValue(value, line.Value) {
				copies[variable] = Entry{Name: line.Name, Raw: line.Value, Origin: problem.Origin{Kind: problem.KindFile, Name: path, Line: line.Line}}
			}
		}
	}
	return copies
}

// sameValue allows for the quotes and comments that mpirun copies with a value.
func sameValue(inVariable, inFile string) bool {
	for token := range conflex.Lex([]byte("name = " + inVariable)) {
		if token.Kind == conflex.Setting && token.Value == inFile {
			return true
		}
	}
	return inVariable == inFile
}

// accepts reports whether an entry names a parameter, and gives it a valid value.
func accepts(schema *param.Schema, e Entry) bool {
	meaning, known := schema.MeaningOf(e.Name)
	if !known {
		return false
	}
	d := schema.Params[meaning.Index]
	var reading param.Reading
	if d.ParseAs(meaning, e.Raw, &reading) != nil || d.Check(reading) != nil {
		return false
	}
	if !d.IsFilter() {
		return true
	}
	complaint, _ := d.Codec.UnknownIn(reading.Value.Interface().(codec.Filter))
	return complaint == ""
}
