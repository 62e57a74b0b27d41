package main

import (
	"bytes"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_HEAT") != "" {
		main()
		return
	}
	m.Run()
}

// heat runs the program in a folder, and returns its status and what it printed: its output first, and then its
// errors, because the two streams keep no order between them.
func heat(t *testing.T, folder, args string, variables ...string) (string, int) {
	if runtime.GOOS != "linux" {
		t.Skip("a job of several ranks needs Linux")
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, strings.Fields(args)...)
	cmd.Dir = folder
	cmd.Env = append(variables, "BE_HEAT=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir(), "OMPI_MCA_mca_base_param_files=none")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	return string(out) + stderr.String(), cmd.ProcessState.ExitCode()
}

func TestCommandLine(t *testing.T) {
	folder := t.TempDir()
	sum, _ := heat(t, folder, "-steps 100")
	if other, _ := heat(t, folder, "-steps 101"); !regexp.MustCompile(`^checksum=[0-9a-f]{32}\n$`).MatchString(sum) || other == sum {
		t.Fatalf("100 steps gave %q, and 101 gave %q", sum, other)
	}
	const warnings = "(.* WRN a setting differs from the saved run's .*\n)*"
	for _, c := range []struct {
		args, variable, want string
		status               int
	}{
		{args: "-n 3 -steps 100 --mca pml_ob1_eager_limit 0", want: "^" + sum + "$"},
		{args: "-n 2 -steps 100", variable: terminalVariable + "=1", want: `(?s)^step 0 of 100\x1b.*\n` + sum + "$"},
		{args: "-n 4 -steps 50 -checkpoint saved -every 20 --mca crcp_bkmrk_verbose 1", want: `drained=0 for=checkpoint rank=1`},
		{args: "-n 3 -steps 100 -checkpoint saved -every 20 --mca btl self,tcp", want: "^resumed at step 40\n" + sum + warnings + ".*saved= setting=btl\n" + warnings + "$"},
		{args: "-n 3 -steps 100 -checkpoint saved", want: "^resumed at step 100\n" + sum + warnings + "$"},
		{args: "-n 3 -steps 99 -checkpoint saved", want: "at step 100, past -steps 99", status: 1},
		{args: "-n 5 -steps 100 -checkpoint saved", want: "^resumed at step 100\n" + sum + warnings + "$"},
		{args: "-checkpoint saved/mca-checkpoint.lock", want: "is not a folder", status: 1},
		{args: "-steps 100 -png missing/plate.png", want: "^" + sum + ".*missing/plate.png", status: 1},
		{args: "-checkpoint=", want: "has no name", status: 2},
		{args: "-every 0", want: "usage", status: 2},
	} {
		out, status := heat(t, folder, c.args, strings.Fields(c.variable)...)
		if status != c.status || !regexp.MustCompile(c.want).MatchString(out) {
			t.Errorf("%+v gave status %d:\n%s", c, status, out)
		}
	}
}

func TestAStateOfAnotherSizeIsRefused(t *testing.T) {
	s := &strip{rows: 1, now: make([]float64, 3*width)}
	const fits = 8 + 8*width
	for _, size := range []int{0, 8, fits - 1, fits, fits + 1} {
		if err := s.read(bytes.NewReader(make([]byte, size)), 0, 1); (err == nil) != (size == fits) || err != nil && !strings.Contains(err.Error(), "not of a plate") {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}

func TestPictureIsHotAtTheTopAndTheSpot(t *testing.T) {
	folder := t.TempDir()
	out, _ := heat(t, folder, "-n 2 -steps 50 -png plate.png")
	f, err := os.Open(filepath.Join(folder, "plate.png"))
	if err != nil {
		t.Fatal(err, out)
	}
	defer f.Close()
	picture, err := png.Decode(f)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ x, y, red int }{{side / 2, 0, 255}, {spotColumn - 1, spotRow + 9, 255}, {side - 1, side - 1, 0}} {
		if red, _, _, _ := picture.At(c.x, c.y).RGBA(); int(red>>8) != c.red {
			t.Errorf("%+v has %d", c, red>>8)
		}
	}
}
