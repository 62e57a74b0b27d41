package cluster_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mca/mca/tests/need"
)

// The ranks are strict, so an unknown variable of mpirun's would stop them, as would a line of the user's file.
func TestMpirunOfVersion5(t *testing.T) {
	t.Parallel()
	mpirun, host, home := filepath.Join(need.OpenMPI5(t), "mpirun"), need.TwoHosts(t)[0], t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".openmpi"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".openmpi", "mca-params.conf"), []byte("pml = ucx # fast\nbtl = \"^openib\"\ncoll_hcoll_enable = 0\n"), 0o600))
	program := []string{"-n", "1", self, "report", "1"}
	argv := slices.Concat(host.Enter("env", "TMPDIR="+home, mpirun, "--allow-run-as-root", "--oversubscribe"), program, []string{":"}, program)
	start(t, home, "", argv...).wantSuccess("mpirun: east east")
}
