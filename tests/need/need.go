// Package need lets a test say what it needs of the machine. Where that is missing the test is
// skipped, but under CI=true it fails, so that CI cannot pass by testing less.
package need

import (
	"os"
	"os/exec"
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
