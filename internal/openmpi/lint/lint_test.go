package lint

import (
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
)

// examples holds, for each rule, sources that it alone objects to. A key names a file, or is "flags".
var examples = map[string]map[string]string{
	"unexportableName":     {"a.toml": "'btl_tcp_latency_a=b' = 1"},
	"unknownName":          {"a.conf": "btl_tcp_link = 1"},
	"constantName":         {"a.conf": "btl_tcp_major_version = 1"},
	"deprecatedName":       {"a.conf": "opal_leave_pinned = 1"},
	"tooLateForFile":       {"a.conf": "mca_base_param_files = b.conf"},
	"wrongValue":           {"a.conf": "btl_tcp_links = 1.5"},
	"synonymInOverride":    {source.OverrideFile: "btl_vader_eager_limit = 1k"},
	"aggregateFiles":       {"flags": "mca_base_param_file_prefix=a"},
	"repeatedFlag":         {"flags": "pml=ob1 pml=ucx"},
	"outranked":            {"a.conf": "pml = ucx\npml = ob1"},
	"unknownExclusion":     {"a.conf": "btl = ^tpc"},
	"replacedExclusions":   {"a.conf": "btl = ^tcp", "flags": "btl=^sm"},
	"inexactTransportList": {"a.conf": "btl_base_exclude = vader"},
	"bothTransportLists":   {"a.conf": "btl_base_include = self,tcp\nbtl_base_exclude = sm"},
	"bothInterfaceLists":   {"a.conf": "btl_tcp_if_include = a\nbtl_tcp_if_exclude = b"},
	"tiedPriorities":       {"a.conf": "pml_ob1_priority = 51"},
	"missingCollectives":   {"a.conf": "coll = tuned"},
	"emptiedFramework":     {"a.conf": "shmem = ^mmap"},
	"longPMLList":          {"a.conf": "pml = ucx,ob1"},
	"noPML":                {"a.conf": "pml = ^ob1,ucx,cm"},
	"ob1Dependencies":      {"a.conf": "bml = ^r2"},
	"ob1Transports":        {"a.conf": "btl = tcp"},
	"smallEagerLimit":      {"a.conf": "btl_tcp_eager_limit = 79"},
}

func nameOf[Rule entryRule | jobRule](rule Rule) string {
	_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(rule).Pointer()).Name(), "/lint.")
	return name
}

// objections returns the names of the rules that find a problem.
func objections(r *rank.Result) (names []string) {
	for _, e := range r.Sources.Entries {
		rules := nameRules
		if e.Competes() {
			rules = slices.Concat(nameRules, candidateRules)
		}
		for _, rule := range rules {
			if len(rule(r, e)) > 0 {
				names = append(names, nameOf(rule))
			}
		}
	}
	for _, rule := range jobRules {
		if len(rule(r)) > 0 {
			names = append(names, nameOf(rule))
		}
	}
	return names
}

func TestEachRuleFindsItsOwnMistake(t *testing.T) {
	if rules := len(nameRules) + len(candidateRules) + len(jobRules); rules != len(examples) {
		t.Errorf("%d rules have %d examples", rules, len(examples))
	}
	dump, err := os.ReadFile("../testdata/invented.txt")
	if err != nil {
		t.Fatal(err)
	}
	var c params.Catalog
	// A second copy adds what the first lacks.
	rename := strings.NewReplacer("bml", "shmem", "r2", "mmap", "btl_tcp_links", "btl_tcp_major_version", "btl_base_exclude", "btl_base_include")
	if err := c.ReadDump(strings.NewReader(string(dump) + rename.Replace(string(dump)))); err != nil {
		t.Fatal(err)
	}
	for rule, sources := range examples {
		t.Run(rule, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, file := range []string{"a.conf", "a.toml", source.OverrideFile} {
				if err := os.WriteFile(file, []byte(sources[file]+"\n"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			opts := source.Options{Environ: []string{"OPAL_SYSCONFDIR=."}, Files: []string{"a.conf", "a.toml"}, Flags: strings.Fields(sources["flags"])}
			if got := objections(rank.Resolve(&c, source.Read(t.Context(), &c, opts))); !slices.Equal(got, []string{rule}) {
				t.Errorf("got %q", got)
			}
		})
	}
}
