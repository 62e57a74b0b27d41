package openmpi

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/tests/need"
)

// launch returns the start of a command line that runs the installation's mpirun on a host without a network.
func (in *installation) launch(host need.Host, args ...string) []string {
	mpirun := filepath.Join(in.bin, "mpirun")
	if in.catalog.Major < 5 {
		mpirun += ".openmpi"
	}
	return host.Enter(slices.Concat([]string{mpirun, "--allow-run-as-root"}, args)...)
}

func TestValuesAreThoseOfARankThatMpirunStarts(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		host := need.LoneHost(t)
		// Each file loses one parameter to each of the others, if it is the weaker.
		in.write("etc/openmpi-mca-params-override.conf", "btl_tcp_links = 7\n")
		in.write("etc/openmpi-mca-params.conf", "btl_tcp_free_list_num = 11\nbtl_tcp_free_list_inc = 11\nbtl_tcp_latency = 11\n")
		in.write(".openmpi/mca-params.conf", "btl_tcp_free_list_num = 9\nbtl_tcp_free_list_num = 12\nbtl_tcp_sndbuf = 12\nbtl_tcp_rcvbuf = 12\n"+
			"opal_btl_tcp_bandwidth = 12\nif_base_retain_loopback = 1\nmca_base_component_track_load_errors = 1\n")
		in.write("home/etc/openmpi-mca-params.conf", "btl_tcp_free_list_num = 13\nbtl_tcp_latency = 13\nbtl_tcp_sndbuf = 13\n")
		other := in.write("sets/other.conf", "btl_tcp_free_list_num = 14\nbtl_tcp_free_list_inc = 14\n")
		names := strings.Fields(`btl_tcp_links btl_tcp_free_list_num btl_tcp_free_list_inc btl_tcp_latency btl_tcp_sndbuf btl_tcp_rcvbuf
			btl_tcp_bandwidth if_base_retain_loopback mca_base_component_track_load_errors`)
		for _, variables := range [][]string{
			{"OMPI_MCA_btl_tcp_bandwidth=2"},
			{"OMPI_MCA_mca_base_param_files=" + other},
			{"OMPI_MCA_mca_base_param_files=none"},
			{"OMPI_MCA_mca_base_param_files=" + other + "," + filepath.Join(in.home, ".openmpi/mca-params.conf")},
			{"OMPI_MCA_mca_base_envar_file_prefix=other.conf", "OMPI_MCA_mca_base_param_file_path=$UNSET/sets:$HOME/sets"},
			{"OMPI_MCA_mca_base_envar_file_prefix=other.conf", "OMPI_MCA_mca_base_param_file_path=~/sets"},
			{"OMPIHOME=" + filepath.Join(in.home, "home")},
		} {
			variables = append(variables, "OMPI_MCA_btl_tcp_links=2", "OMPI_MCA_btl_tcp_sndbuf=2")
			actual := fields(in.output(variables, in.launch(host, append([]string{"-n", "1"}, in.info()...)...)...), "value")
			report := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...)})
			for _, name := range names {
				if s, _ := report.Lookup(name); s.Value != actual[name] {
					t.Errorf("%q: %s is %q, but we say %q from %s", variables, name, actual[name], s.Value, s.Source)
				}
			}
			if slices.ContainsFunc(report.Problems, func(p config.Problem) bool { return strings.Contains(p.Message, "there is no") }) {
				t.Errorf("%q: %v", variables, report.Problems)
			}
		}
	})
}
