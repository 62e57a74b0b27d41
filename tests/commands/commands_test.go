// Package commands tests the built mca program from outside.
package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mca/mca/tests/need"
)

func TestScripts(t *testing.T) {
	bin := need.Built(t, "../../cmd/mca")
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		return nil
	}})
}

// BenchmarkStart runs mca get and an empty cobra program in turn, so that both meet the same load.
func BenchmarkStart(b *testing.B) {
	bin := need.Built(b, "../../cmd/mca", "./testdata/empty")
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
