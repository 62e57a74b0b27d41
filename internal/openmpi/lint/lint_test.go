package lint

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
)

// examples holds, for each rule, sources that it alone objects to. A key names a file, or is
// "flags", "variable", "mpirun" for its arguments, or "version" where that is not 5.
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

	"unknownLauncherName":        {"variable": "PRTE_MCA_plm_ssh_agnet=ssh"},
	"prrteBefore5":               {"variable": "PRTE_MCA_plm=ssh", "version": "4"},
	"wrongLauncherValue":         {"variable": "PRTE_MCA_plm=rsh"},
	"forcedWithoutDynamicRules":  {"a.conf": "coll_tuned_bcast_algorithm = 1"},
	"discardedRulesFile":         {"a.conf": "coll_tuned_use_dynamic_rules = 1\ncoll_tuned_dynamic_rules_filename = a.rules", "a.rules": "1 7 1"},
	"interfaceForms":             {"a.conf": "btl_tcp_if_include = 192.0.2.1"},
	"loopbackNotExcluded":        {"a.conf": "btl_tcp_if_exclude = docker0"},
	"bothLauncherInterfaceLists": {"flags": "oob_tcp_if_include=a oob_tcp_if_exclude=b"},
	"transportPorts":             {"a.conf": "btl_tcp_port_min_v4 = 65536"},
	"launcherPorts":              {"flags": "oob_tcp_dynamic_ipv4_ports=5010-5000"},
	"wrongPolicyFlag":            {"mpirun": "--map-by package", "version": "4"},
	"wrongPolicyParam":           {"variable": "PRTE_MCA_mapby=socket"},
	"processorsAgainstBinding":   {"mpirun": "--map-by slot:PE=2 --bind-to none"},
	"processorsInOneCore":        {"mpirun": "--map-by core:PE=2"},
	"bindingAboveMapping":        {"mpirun": "--map-by core --bind-to socket"},
	"defaultBindingAboveCore":    {"variable": "PRTE_MCA_hwloc_default_binding_policy=package"},
	"twoMappings":                {"mpirun": "-N 2 --map-by node"},
	"oversubscribedAndNot":       {"mpirun": "--oversubscribe --map-by slot:nooversubscribe"},
	"misspelledFlag":             {"mpirun": "--oversubscibe"},
	"flagOfOtherVersion":         {"mpirun": "--novm"},
	"assignmentAfterMCA":         {"mpirun": "--mca btl=self,tcp"},
	"attachedValue":              {"mpirun": "--host=a", "version": "4"},
	"inexactPlacementFlag":       {"mpirun": "-bind-to none"},
	"repeatedPlacementFlag":      {"mpirun": "--bind-to none --bind-to none"},
	"exportBesideList":           {"mpirun": "-x A --mca mca_base_env_list B", "version": "4"},
	"unexpandedVariable":         {"a.conf": "osc_sm_backing_directory = $TMPDIR"},
	"missingBackingFolder":       {"a.conf": "osc_sm_backing_directory = /no/such/folder"},
	"missingAgent":               {"variable": "PRTE_MCA_plm_ssh_agent=no-such-shell"},
}

func nameOf[Rule ~func(*rank.Result, *source.Entry) []config.Problem | func(*rank.Result) []config.Problem](rule Rule) string {
	_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(rule).Pointer()).Name(), "/lint.")
	return name
}

// objections returns the names of the rules that find a problem.
func objections(r *rank.Result) (names []string) {
	for _, e := range slices.Concat(r.Sources.Entries, r.Sources.Launcher) {
		rules := nameRules
		if e.Launcher != "" {
			rules = launcherRules
		} else if e.Competes() {
			rules = slices.Concat(nameRules, candidateRules)
		}
		for _, rule := range rules {
			if len(rule(r, e)) > 0 {
				names = append(names, nameOf(rule))
			}
		}
	}
	for _, rule := range jobRules {
		if len(rule.apply(r)) > 0 {
			names = append(names, nameOf(rule.find))
		}
	}
	return names
}

func catalogOf(t *testing.T, dump, prrte []byte, version string) *params.Catalog {
	// A second copy adds what the first lacks.
	rename := strings.NewReplacer("bml", "shmem", "r2", "mmap", "btl_tcp_links", "btl_tcp_major_version", "btl_base_exclude", "btl_base_include")
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(string(dump)+rename.Replace(string(dump)), "5.0.11", version+".0.0"))
	for name, kind := range map[string]string{
		dynamicRules: "bool", rulesFile: "string", "btl_tcp_port_min_v4": "int", "mca_base_env_list": "string", "osc_sm_backing_directory": "string",
	} {
		for _, field := range []string{"value:" + map[string]string{"bool": "false"}[kind], "source:default", "type:" + kind, "disabled:false"} {
			text.WriteString("mca:mpi:base:param:" + name + ":" + field + "\n")
		}
	}
	var c params.Catalog
	if err := errors.Join(c.ReadDump(strings.NewReader(text.String())), c.ReadDump(bytes.NewReader(prrte))); err != nil {
		t.Fatal(err)
	}
	return &c
}

func TestEachRuleFindsItsOwnMistake(t *testing.T) {
	if rules := len(nameRules) + len(candidateRules) + len(launcherRules) + len(jobRules); rules != len(examples) {
		t.Errorf("%d rules have %d examples", rules, len(examples))
	}
	dump, err := os.ReadFile("../testdata/invented.txt")
	if err != nil {
		t.Fatal(err)
	}
	prrte, err := os.ReadFile("../testdata/invented-prte.txt")
	if err != nil {
		t.Fatal(err)
	}
	for rule, sources := range examples {
		t.Run(rule, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, file := range []string{"a.conf", "a.toml", "a.rules", source.OverrideFile} {
				if err := os.WriteFile(file, []byte(sources[file]+"\n"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			opts := source.Options{Environ: []string{"OPAL_SYSCONFDIR=."}, Files: []string{"a.conf", "a.toml"}, Flags: strings.Fields(sources["flags"])}
			opts.Environ, opts.OnThisMachine = append(opts.Environ, sources["variable"]), true
			opts.Command = strings.Fields("mpirun " + sources["mpirun"] + " ./app")
			c := catalogOf(t, dump, prrte, cmp.Or(sources["version"], "5"))
			if got := objections(rank.Resolve(c, source.Read(t.Context(), c, opts))); !slices.Equal(got, []string{rule}) {
				t.Errorf("got %q", got)
			}
		})
	}
}
