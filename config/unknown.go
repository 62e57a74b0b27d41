package config

import (
	"errors"
	"iter"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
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

// A namePolicy decides what a name that no parameter has is: a mistake, or another program's setting.
type namePolicy struct {
	lenient bool
	// skipOtherTables passes over other programs' tables in a shared TOML file. A running
	// program has no use for warnings about them, but someone who checks the file has.
	skipOtherTables bool
	// sharedFiles holds the paths of the shared files whose names do not show it.
	sharedFiles []string
}

// shared reports whether other programs read the layer's source too.
func (p namePolicy) shared(from *layer) bool {
	if from.file.Path == "" {
		return strings.EqualFold(from.prefix, defaultPrefix)
	}
	return strings.Contains(filepath.Base(from.file.Path), sharedFileStem) || slices.Contains(p.sharedFiles, from.file.Path)
}

// unknown returns the problem with an entry that spells no parameter, if it is one.
// The value stays out of it: it could be a secret under a mistyped name.
func (p namePolicy) unknown(s *schema, e *entry, from *layer) (Problem, bool) {
	name := strings.ToLower(e.name)
	shared := p.shared(from)
	ours := from.toml && s.surelyOurs(name, e.name[:e.tableBytes])
	fromLauncher := e.origin.Kind == KindEnvironment && strings.HasPrefix(e.origin.Name, defaultPrefix) &&
		slices.ContainsFunc(launcherNames, func(start string) bool { return strings.HasPrefix(name, start) })
	if !ours && (fromLauncher || shared && p.lenient) {
		return Problem{}, false
	}
	hint, nearMiss := s.guess(name)
	severity := SeverityWarning
	switch {
	case ours || nearMiss && !shared:
		severity = SeverityError
	case p.lenient:
		return Problem{}, false
	case p.skipOtherTables && shared && hint == "" && s.inOtherTable(e):
		return Problem{}, false
	}
	return newProblem(severity, e.name, e.origin, ErrUnknown.Error()+" "+printable.Name(e.name)+hint), true
}

// inOtherTable reports whether a TOML key is in a table, and neither the table's first word
// nor the key is one of this program's.
func (s *schema) inOtherTable(e *entry) bool {
	firstWord, _, _ := strings.Cut(strings.ToLower(e.name), "_")
	if e.tableBytes == 0 || s.tables()[firstWord] {
		return false
	}
	key := strings.ToLower(e.name[e.tableBytes:])
	ending := "_" + key
	return !slices.ContainsFunc(s.params, func(d *declaration) bool {
		return d.info.Name == key || strings.HasSuffix(d.info.Name, ending)
	})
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
	hint, _ := s.guess(name)
	return hint
}

// guess returns the hint for an unknown lower-case name, and whether that is a near miss of a known one.
func (s *schema) guess(name string) (hint string, nearMiss bool) {
	// Too many words are one slip away from a name of one or two letters.
	const shortestMissed = 3
	if name == fileListName {
		return ": it chooses the files, so it works only as a variable or a flag", false
	}
	plain := plainName(name)
	if _, known := s.spellings[plain]; known {
		return "; did you mean " + plain + "?", true
	}
	if d := s.ownerOfField(plain); d != nil {
		return setAsAWhole(d), false
	}
	if near := s.names().Nearest(plain); near != "" {
		return "; did you mean " + near + "?", len(near) >= shortestMissed
	}
	if !s.structured {
		return "", false
	}
	for table := range tablesOf(plain) {
		if d, known := s.find(table); known && d.codec.name == structuredType {
			return setAsAWhole(d), false
		}
	}
	// The keys of a structured value under a mistyped table resemble no name, but the table does.
	for table := range tablesOf(plain) {
		if d, known := s.find(s.names().Nearest(table)); known && d.codec.name == structuredType {
			return "; did you mean the table " + d.info.Name + "?", len(d.info.Name) >= shortestMissed
		}
	}
	return "", false
}

// plainName mends the spellings that people carry over from variables and flags.
func plainName(name string) string {
	return strings.ReplaceAll(strings.TrimPrefix(flatName(name), strings.ToLower(defaultPrefix)), "-", "_")
}

// tablesOf yields a and a_b for the name a_b_c.
func tablesOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '_' && !yield(name[:i]) {
				return
			}
		}
	}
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
