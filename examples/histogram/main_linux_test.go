package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_HISTOGRAM") != "" {
		main()
		return
	}
	m.Run()
}

func TestCommandLine(t *testing.T) {
	noSettings := filepath.Join(t.TempDir(), "mca-params.toml")
	if err := os.WriteFile(noSettings, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args, variable, want string
		status               int
	}{
		{want: "\nok allocator=ptmalloc\n"},
		{args: "-n 4", want: "\nok allocator=ptmalloc\n"},
		{args: "-n 3 --mca shmalloc_use_modex 0", want: "\nok allocator=ptmalloc\n"},
		{args: "-n 4 --mca memheap buddy", want: "\nok allocator=buddy\n"},
		{args: "-n 2 --mca shmalloc_use_modex 0", variable: "SHMEM_SYMMETRIC_HEAP_ALLOCATOR=buddy", want: "\nok allocator=buddy\n"},
		{args: "-n 0", want: "(default 4000000)\n", status: 2},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields("-samples 100000 "+c.args)...)
		cmd.Env = append(strings.Fields(c.variable), "BE_HISTOGRAM=1", "GORACE=atexit_sleep_ms=0",
			"GOCOVERDIR="+t.TempDir(), "OMPI_MCA_mca_base_param_files="+noSettings)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.status || !strings.HasSuffix(string(out), c.want) {
			t.Errorf("%+v gave %v:\n%s", c, err, out)
		}
	}
}

func TestVerifyNoticesOneMisplacedSample(t *testing.T) {
	counts := make([]int64, bins)
	counts[(binOf(0)+1)%bins] = 1
	if verify(counts, 1) == nil {
		t.Error("a wrong histogram passed")
	}
}
