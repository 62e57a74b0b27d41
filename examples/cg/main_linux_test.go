package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var classA = flag.Bool("class-a", os.Getenv("CI") == "true", "also run class A, which takes seconds")

func TestMain(m *testing.M) {
	if os.Getenv("BE_CG") != "" {
		main()
		return
	}
	m.Run()
}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{"BE_CG=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir(), "OMPI_MCA_mca_base_param_files=none"}
	return cmd
}

func TestPublishedValues(t *testing.T) {
	for class, want := range map[string]string{"S": "ok zeta=8.5971775078", "A": "ok zeta=17.1302350540"} {
		for _, ranks := range []int{1, 2, 3, 4, 8} {
			t.Run(fmt.Sprint(class, "/", ranks), func(t *testing.T) {
				if class == "A" && !*classA {
					t.Skip("it needs -class-a")
				}
				out, err := command(t, "-class", class, "-n", strconv.Itoa(ranks)).CombinedOutput()
				if err != nil || !strings.HasPrefix(string(out), want) || !strings.Contains(string(out), fmt.Sprintf(" ranks=%d ", ranks)) {
					t.Errorf("got %v:\n%s", err, out)
				}
				t.Logf("%s", out)
			})
		}
	}
}

func TestUnknownClass(t *testing.T) {
	cmd := command(t, "-class", "Z")
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "the class S or A") {
		t.Errorf("got %v:\n%s", cmd.ProcessState, out)
	}
}

func TestWrongResultIsAnError(t *testing.T) {
	problem := classes["S"]
	problem.published += 1e-8
	opts := framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", []string{})}}
	err := job.RunInProcess(t.Context(), 1, opts, func(ctx context.Context, j *job.Job) error {
		return run(ctx, j.Group, problem, io.Discard)
	})
	if err == nil || !strings.Contains(err.Error(), "the published value is") {
		t.Errorf("got %v", err)
	}
}
