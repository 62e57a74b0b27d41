// Package need lets a test say what it needs of the machine. Where that is missing the test is
// skipped, but under CI=true it fails, so that CI cannot pass by testing less.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of an installed program, or ends the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed")
	}
	return path
}

// OpenMPI5 returns the folder with the programs of Open MPI 5, or ends the test.
func OpenMPI5(t testing.TB) string {
	t.Helper()
	prefix := os.Getenv("MCA_TEST_OMPI5")
	if prefix == "" {
		Missing(t, "MCA_TEST_OMPI5 does not name the folder of an Open MPI 5")
	}
	return filepath.Dir(Program(t, filepath.Join(prefix, "bin", "ompi_info")))
}

// Root ends the test unless it runs as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "this test needs root")
	}
}

// Missing ends the test for any other lack.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
