package main

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_PINGPONG") != "" {
		main()
		return
	}
	m.Run()
}

func TestCommandLine(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a job of several ranks needs Linux")
	}
	empty := t.TempDir() + "/mca-params.toml"
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{args: "0,70000", want: `^0 \d+\.\d{3} 0\.0\n70000 \d+\.\d{3} \d+\.\d\n$`},
		{args: "--mca btl self 8", want: `rank 0.*rank 1`, status: 1},
		{args: "8,-1", want: `"-1" is not a number of bytes`, status: 2},
		{want: `usage`, status: 2},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(c.args)...)
		cmd.Env = []string{"BE_PINGPONG=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir(), "OMPI_MCA_mca_base_param_files=" + empty}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.status || !regexp.MustCompile(c.want).Match(out) {
			t.Errorf("%+v gave %v:\n%s", c, err, out)
		}
	}
}

func TestBuffersStartOnAPage(t *testing.T) {
	for _, size := range []int{1, 8, 5000, 1 << 20} {
		if buf := pageAligned(size); len(buf) != size || uintptr(unsafe.Pointer(&buf[0]))%uintptr(os.Getpagesize()) != 0 {
			t.Errorf("a buffer of %d has %d bytes at %p", size, len(buf), buf)
		}
	}
}
