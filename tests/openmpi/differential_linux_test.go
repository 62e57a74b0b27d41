package openmpi

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
)

var rounds = flag.Uint64("rounds", 8, "how many seeds the generated tests try")

func TestValuesAreThoseOfOmpiInfo(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		for seed := range *rounds {
			g := newGenerator(in, seed)
			in.write("etc/openmpi-mca-params-override.conf", g.file(6))
			system := in.write("etc/openmpi-mca-params.conf", g.file(80))
			in.write(".openmpi/mca-params.conf", g.file(80))
			tune := in.write("a.tune", g.file(20))
			listed := in.write("listed.conf", g.file(80))
			variables := append(g.variables(50), []string{
				"OMPI_MCA_mca_base_envar_file_prefix=" + tune,
				"OMPI_MCA_mca_base_param_files=~/listed.conf,missing.conf," + system,
				"OMPI_MCA_mca_param_files=" + listed,
				"OMPI_MCA_mca_base_envar_file_prefix=" + tune + ",missing.tune",
				"OMPI_MCA_mca_base_param_files=none",
				"OMPI_MCA_mca_base_param_file_prefix=" + tune,
				"OPAL_SYS_PARAMS_GIVEN=1",
				"OPAL_USER_PARAMS_GIVEN=1",
			}[seed%8])
			actual := fields(in.output(variables, in.info()...), "value")
			report := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...), WithoutMpirun: true})
			compared := 0
			for _, param := range g.params {
				s, _ := report.Lookup(param.Name)
				if want, shown := actual[s.Name]; shown && s.Value != want {
					t.Errorf("seed %d: %s is %q, but we say %q from %s, over %v", seed, s.Name, want, s.Value, s.Source, s.Shadowed)
				} else if shown && s.Source.Kind != config.KindDefault {
					compared++
				}
			}
			if compared < 20 {
				t.Errorf("seed %d: only %d set values were compared", seed, compared)
			}
		}
	})
}

// TestConversionsKeepTheValues takes a file to TOML and back.
func TestConversionsKeepTheValues(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		for seed := range max(*rounds/4, 1) {
			g := newGenerator(in, seed)
			original := in.write("original.conf", g.file(200))
			text, warnings, err := in.catalog.Convert(t.Context(), original, openmpi.Options{})
			if err != nil {
				t.Fatal(err)
			}
			asTOML := in.write("converted.toml", text)
			variables, report := in.catalog.Export(t.Context(), openmpi.Options{Environ: in.environ(), Files: []string{asTOML}})
			for _, problem := range report.Problems {
				if problem.Severity == config.SeverityError && !strings.Contains(problem.Message, "no job can start") {
					t.Errorf("seed %d: the result has %v", seed, problem)
				}
			}
			if text, _, err = in.catalog.Convert(t.Context(), asTOML, openmpi.Options{}); err != nil {
				t.Fatal(err)
			}
			want := fields(in.output([]string{"OMPI_MCA_mca_base_param_files=" + original}, in.info()...), "value")
			exported := fields(in.output(variables, in.info()...), "value")
			back := fields(in.output([]string{"OMPI_MCA_mca_base_param_files=" + in.write("back.conf", text)}, in.info()...), "value")
			for _, s := range g.params {
				repaired := slices.ContainsFunc(warnings, func(p config.Problem) bool {
					named, _ := report.Lookup(p.Name)
					return named.Name == s.Name && strings.Contains(p.Message, "gets its likely meaning")
				})
				if _, listed := want[s.Name]; listed && !repaired && exported[s.Name] != want[s.Name] {
					t.Errorf("seed %d: %s was %q, and is %q from TOML", seed, s.Name, want[s.Name], exported[s.Name])
				}
				if back[s.Name] != exported[s.Name] && !strings.Contains(text, fmt.Sprintf("# %s = ", s.Name)) {
					t.Errorf("seed %d: %s is %q from TOML, and %q after the way back", seed, s.Name, exported[s.Name], back[s.Name])
				}
			}
		}
	})
}
