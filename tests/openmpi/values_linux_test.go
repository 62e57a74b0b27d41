package openmpi

import (
	"strings"
	"testing"

	"github.com/mca/mca/internal/openmpi"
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
			if s.Name == "mca_base_param_files" || s.ReadOnly {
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

// TestConstantsAreThoseThatOmpiInfoLeavesAlone sets every parameter, and asks for the sources.
func TestConstantsAreThoseThatOmpiInfoLeavesAlone(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		var variables []string
		for _, s := range in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ()}).Settings() {
			// The last is a constant only in some builds.
			if s.Value != "" && s.Value != "none" && s.Name != "mpi_use_sparse_group_storage" {
				variables = append(variables, "OMPI_MCA_"+s.Name+"="+s.Value)
			}
		}
		actual := fields(in.output(variables, in.info()...), "source")
		for _, s := range in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...)}).Settings() {
			if source, shown := actual[s.Name]; shown && source != string(s.Source.Kind) {
				t.Errorf("%s has the source %s, but we say %s", s.Name, source, s.Source.Kind)
			}
		}
	})
}
