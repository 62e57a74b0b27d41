package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/config/internal/printable"
)

// ErrUnknown is wrapped by the error for a name that no parameter has.
var ErrUnknown = errors.New("unknown setting")

// launcherNames are the starts of the OMPI_MCA_ variables that mpirun, prterun and Slurm
// set for their own runtime.
var launcherNames = []string{
	"ess", "hwloc_", "mca_base_envar_file_prefix", "mca_base_env_list", "mca_base_param_file_prefix",
	"oob_", "opal_pmix_", "orte_", "plm", "pmix", "prte_", "ras_", "rmaps_", "routed", "source_",
	"cpu_type", "initial_wdir", "num_procs", "mpi_oversubscribe", "mpi_yield_when_idle", "shmem_runtime_query_hint", "state_novm_select",
}

// unknown returns the problem with an entry that spells no parameter, if it is one.
// The value stays out of it: it could be a secret under a mistyped name.
func (s *schema) unknown(e *entry, from *layer, lenient bool) (Problem, bool) {
	name := strings.ToLower(e.name)
	ours := from.toml && s.surelyOurs(name, e.name[:e.tableBytes])
	fromLauncher := e.origin.Kind == KindEnvironment && strings.HasPrefix(e.origin.Name, defaultPrefix) &&
		slices.ContainsFunc(launcherNames, func(start string) bool { return strings.HasPrefix(name, start) })
	if !ours && (lenient || fromLauncher) {
		return Problem{}, false
	}
	severity := SeverityWarning
	if ours {
		severity = SeverityError
	}
	return newProblem(severity, e.name, e.origin, ErrUnknown.Error()+" "+printable.Name(e.name)+s.hint(name)), true
}

// surelyOurs reports whether a TOML key can only be meant for this program.
func (s *schema) surelyOurs(name, tablePrefix string) bool {
	if table, nested := strings.CutSuffix(tablePrefix, "_"); nested {
		return s.tables()[strings.ToLower(table)]
	}
	return slices.ContainsFunc(s.namespaces, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// hint says what an unknown lower-case name was probably meant to be, as the end of a message.
func (s *schema) hint(name string) string {
	if name == fileListName {
		return ": it chooses the files, so it works only as a variable or a flag"
	}
	plain := flatName(strings.ReplaceAll(strings.TrimPrefix(name, strings.ToLower(defaultPrefix)), "-", "_"))
	if _, known := s.spellings[plain]; known {
		return "; did you mean " + plain + "?"
	}
	if d := s.ownerOfField(plain); d != nil {
		return setAsAWhole(d)
	}
	if near := s.names().Nearest(plain); near != "" {
		return "; did you mean " + near + "?"
	}
	for _, d := range s.params {
		if s.structured && d.codec.name == structuredType && strings.HasPrefix(plain, d.info.Name+"_") {
			return setAsAWhole(d)
		}
	}
	return ""
}

func setAsAWhole(d *declaration) string {
	return "; " + d.info.Name + " is set as a whole, by a table or as JSON"
}

// ownerOfField returns the structured parameter of which a lower-case name spells one field,
// as db_host may of db, and else nil.
func (s *schema) ownerOfField(name string) *declaration {
	if !s.structured {
		return nil
	}
	for _, d := range s.params {
		if rest, ok := strings.CutPrefix(name, d.info.Name+"_"); ok && d.codec.name == structuredType && hasField(d.def.Type(), separators.Replace(rest)) {
			return d
		}
	}
	return nil
}

// hasField reports whether path, in lower case and without separators, leads to a field of t.
func hasField(t reflect.Type, path string) (found bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		eachField(reflect.Zero(t), func(key string, field reflect.Value) {
			rest, ok := strings.CutPrefix(path, separators.Replace(strings.ToLower(key)))
			found = found || ok && rest != path && (rest == "" || hasField(field.Type(), rest))
		})
	}
	return found
}
