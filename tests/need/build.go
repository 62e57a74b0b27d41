package need

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Built compiles main packages into a temporary folder, and returns that.
func Built(t testing.TB, packages ...string) string {
	t.Helper()
	bin := t.TempDir()
	goTool(t, append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", bin}, packages...))
	// The go command caches a test's result until a file or folder that the test itself opened changes.
	const ourFolders = "{{if and .Module .Module.Main}}{{.Dir}}{{end}}"
	for folder := range strings.Lines(goTool(t, append([]string{"list", "-buildvcs=false", "-deps", "-f", ourFolders}, packages...))) {
		if _, err := os.ReadDir(strings.TrimSpace(folder)); err != nil {
			t.Fatal(err)
		}
	}
	return bin
}

func goTool(t testing.TB, args []string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}
