// Package commands tests the built mca program from outside.
package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// build returns a folder that holds the programs.
func build(tb testing.TB, packages ...string) string {
	folder := tb.TempDir()
	if out, err := exec.Command("go", append([]string{"build", "-o", folder}, packages...)...).CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	return folder
}

func TestScripts(t *testing.T) {
	bin := build(t, "../../cmd/mca")
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		return nil
	}})
}

// BenchmarkStart runs mca get and an empty cobra program in turn, so that both meet the same load.
func BenchmarkStart(b *testing.B) {
	bin := build(b, "../../cmd/mca", "./testdata/empty")
	run := func(program string, args ...string) time.Duration {
		cmd := exec.Command(filepath.Join(bin, program), args...)
		cmd.Dir = "../.."
		start := time.Now()
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	var get, empty time.Duration
	for b.Loop() {
		get += run("mca", "get", "rcache_rb_mru_len")
		empty += run("empty")
	}
	b.ReportMetric(float64(get)/float64(b.N), "ns/op")
	b.ReportMetric(float64(get)/float64(empty), "times-empty")
}
