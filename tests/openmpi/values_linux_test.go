package openmpi

import (
	"strings"
	"testing"

	"github.com/mca/mca/config/openmpi"
)

// These are the types that a generated file cannot have, since a wrong value stops ompi_info.
func TestLevelsFlagsAndListsAreThoseOfOmpiInfo(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		set := map[string]string{
			"btl_base_verbose": "010", "pml_base_verbose": "400", "coll_base_verbose": "", "osc_base_verbose": "debug",
			"io_base_verbose": "4294967297", "fs_base_verbose": " 20", "topo_base_verbose": "+61",
			"btl_self_flags": "SEND,0x2", "btl_tcp_flags": "send, put", "btl": "^^tcp,,tpc", "osc": "sm,sm",
		}
		var variables []string
		for name, value := range set {
			variables = append(variables, "OMPI_MCA_"+name+"="+value)
		}
		actual := fields(in.output(variables, in.info()...), "value")
		report := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...)})
		for name, value := range set {
			if s, err := report.Lookup(name); err != nil || s.Value != actual[name] {
				t.Errorf("%s = %q is %q, but we say %q (%v)", name, value, actual[name], s.Value, err)
			}
		}
	})
}

// TestValuesOfADumpDrawNoFinding feeds Open MPI's own spelling of each value back.
func TestValuesOfADumpDrawNoFinding(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		for _, s := range in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ()}).Settings() {
			if s.Name == "mca_base_param_files" || s.Name == "mca_base_override_param_file" {
				continue
			}
			report := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ("OMPI_MCA_" + s.Name + "=" + s.Value)})
			for _, problem := range report.Problems {
				if !strings.Contains(problem.Message, "deprecated") {
					t.Error(problem)
				}
			}
		}
	})
}
