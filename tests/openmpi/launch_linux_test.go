package openmpi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/tests/need"
)

// readLauncher adds PRRTE's parameters to the catalog of version 5.
func (in *installation) readLauncher() {
	if in.catalog.Major < 5 {
		return
	}
	if err := in.catalog.ReadDump(strings.NewReader(in.output(nil, filepath.Join(in.bin, "prte_info"), "--all"))); err != nil {
		in.t.Fatal(err)
	}
}

func isError(p config.Problem) bool { return p.Severity == config.SeverityError }

func TestMpirunRefusesJustTheLinesThatWeCallErrors(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		host := need.LoneHost(t)
		in.readLauncher()
		for _, flags := range []string{
			"--map-by socket", "--map-by package", "--map-by sokcet", "--map-by ppr:1:core", "--map-by ppr:core",
			"--map-by slot:PE=1,oversubscribe", "--map-by slot:span:oversubscribe", "--rank-by core", "--rank-by fill",
			"--map-by slot:PE=1 --bind-to none", "--map-by core:PE=2", "--map-by core --bind-to socket", "-N 1 --map-by node",
			"--oversubscribe --map-by slot:nooversubscribe", "--bind-to none --bind-to none", "-bind-to none", "--host=localhost",
			"--novm", "--display map", "--mca btl=self,tcp", "-x HOME --mca mca_base_env_list PATH",
			"--mca oob_tcp_dynamic_ipv4_ports 5010-5000", "--mca oob_tcp_if_include lo --mca oob_tcp_if_exclude eth0",
		} {
			args := slices.Concat(strings.Fields(flags), []string{"-n", "1", "printenv", "OMPI_COMM_WORLD_SIZE"})
			report := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(), Command: append([]string{"mpirun"}, args...)})
			stdout, stderr, _ := in.run(nil, in.launch(host, args...)...)
			if ran := slices.Contains(strings.Split(stdout, "\n"), "1"); ran == slices.ContainsFunc(report.Problems, isError) {
				t.Errorf("%s: the job ran: %t, and we found %v\n%.400s", flags, ran, report.Problems, stderr)
			}
		}
	})
}

// observe returns what a site's files do to a job that needs more slots than it has.
func (in *installation) observe(host need.Host) []string {
	agent := in.write("agent", "#!/bin/sh\ntouch \"$0.ran\"\nexit 1\n")
	if err := os.Chmod(agent, 0o700); err != nil {
		in.t.Fatal(err)
	}
	_, _, _ = in.run(nil, in.launch(host, "--host", "192.0.2.9", "-n", "1", "true")...) // it ends when the agent fails
	_, err := os.Stat(agent + ".ran")
	if err != nil {
		in.t.Errorf("the agent has not run: %v", err)
	}

	const rank = `[ $OMPI_COMM_WORLD_RANK = 0 ] || exit 3; grep Cpus_allowed_list /proc/self/status; echo "$PMIX_SERVER_TMPDIR"; exec "$@"`
	stdout, stderr, _ := in.run(nil, in.launch(host, append([]string{"--host", "localhost:1", "-n", "2", "sh", "-c", rank, "-"}, in.info()...)...)...)
	lines, values := strings.SplitN(stdout, "\n", 3), fields(stdout, "value")
	if len(lines) < 3 || !strings.HasPrefix(lines[1], filepath.Join(in.home, "sessions")) || !strings.Contains(stderr, " bound to ") {
		in.t.Fatalf("got %.300s\n%.1000s", stdout, stderr)
	}
	return []string{lines[0], values["btl_vader_eager_limit"], values["btl_tcp_links"], strings.Replace(values["btl"], "vader", "sm", 1)}
}

func TestAnUpgradedFileHasTheSameEffect(t *testing.T) {
	t.Parallel()
	four, five, host := install(t, "4"), install(t, "5"), need.LoneHost(t)
	five.readLauncher()
	site := func(in *installation) string {
		in.write("sessions/keep", "")
		return in.write("etc/openmpi-mca-params.conf", strings.ReplaceAll(`# The site's defaults
btl = self,vader,tcp
btl_vader_eager_limit = 8192
btl_tcp_links = 2
btl_openib_allow_ib = 1
rmaps_base_mapping_policy = socket
rmaps_base_oversubscribe = 1
hwloc_base_binding_policy = socket:overload-allowed
hwloc_base_report_bindings = 1
orte_abort_on_non_zero_status = 0
orte_tmpdir_base = HOME/sessions
plm = rsh
plm_rsh_agent = HOME/agent
`, "HOME", in.home))
	}
	site(four)
	upgraded, err := five.catalog.Upgrade(t.Context(), site(five), openmpi.Options{})
	if err != nil {
		t.Fatal(err)
	}
	five.write("etc/openmpi-mca-params.conf", upgraded.Library)
	five.write(".prte/mca-params.conf", upgraded.PRRTE)
	if before, after := four.observe(host), five.observe(host); !slices.Equal(before, after) || before[1] != "8192" {
		t.Errorf("version 4 gave %q, and version 5 %q", before, after)
	}
	if problems := five.catalog.Load(t.Context(), openmpi.Options{Environ: five.environ()}).Problems; problems != nil {
		t.Errorf("the upgraded files draw %v", problems)
	}
}
