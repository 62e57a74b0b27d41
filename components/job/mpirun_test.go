package job_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// The mpirun of Open MPI 5 turns the lines of the user's Open MPI file into variables.
func TestOpenMPIsOwnFileRanksBelowOurs(t *testing.T) {
	home := t.TempDir()
	theirs, ours := filepath.Join(home, ".openmpi", "mca-params.conf"), filepath.Join(home, "job.toml")
	for path, text := range map[string]string{
		theirs: "pml = ucx\nbtl = ^openib\ncoll_hcoll_enable = 0\nbtl_tcp_links = 3\nbtl_tcp_if_include = \"eth9\"\nbtl_tcp_sndbuf = 4096\n",
		ours:   "btl_tcp_links = 2\nbtl_tcp_sndbuf = 1024\n",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	environ := []string{
		"HOME=" + home, "OMPI_MCA_pml=ucx", "OMPI_MCA_btl=^openib", "OMPI_MCA_coll_hcoll_enable=0", "OMPI_MCA_btl_tcp_links=3",
		`OMPI_MCA_btl_tcp_if_include="eth9"`, "OMPI_MCA_btl_tcp_sndbuf=8192",
		// The launchers' own, which are not in the file.
		"OMPI_MCA_PREFIXES=a", "OMPI_MCA_num_restarts=0", "OMPI_MCA_btl_vader_backing_directory=/tmp",
	}
	load := func(more ...string) config.Report {
		standard := config.Standard{Args: []string{}, Files: []string{ours}, Environ: append(more, environ...)}
		report, err := framework.Load(t.Context(), framework.Options{Standard: standard, Strict: true}, job.Components()...)
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
	if load().Err() == nil {
		t.Error("pml = ucx was passed over, though a user had set the variable")
	}
	report := load("OPAL_USER_PARAMS_GIVEN=1")
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][2]string{
		"btl_tcp_links":      {"2", ours},
		"btl_tcp_if_include": {"eth9", theirs},
		"btl_tcp_sndbuf":     {"8192", "OMPI_MCA_btl_tcp_sndbuf"},
	} {
		got, err := report.Snapshot.Lookup(name)
		if err != nil || got.Value != want[0] || got.Source.Name != want[1] {
			t.Errorf("%s is %q from %v (%v), want %q", name, got.Value, got.Source, err, want)
		}
	}
}
