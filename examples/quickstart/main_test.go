package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const asProgram = "QUICKSTART_TEST_RUNS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// quickstart runs the program in a new folder, with file as its mca-params.toml unless it is empty.
func quickstart(t *testing.T, file string, variables ...string) (stdout, stderr string, code int) {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Dir = t.TempDir()
	if file != "" {
		if err := os.WriteFile(filepath.Join(cmd.Dir, "mca-params.toml"), []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd.Env = append(variables, asProgram+"=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+cmd.Dir, "TMP="+cmd.Dir)
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func shippedFile(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../mca-params.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantAll(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("no match for %q in:\n%s", pattern, output)
		}
	}
}

func TestSettingsChangeTheOutcome(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the components need Linux")
	}
	shipped := shippedFile(t)
	uncommented := regexp.MustCompile(`(?m)^# ([a-z_.]+ = )`).ReplaceAllString(shipped, "$1")
	for _, tc := range []struct {
		name, file      string
		variables, want []string
	}{
		{"shipped file", shipped, nil, []string{`from mca-params.toml:\d+`}},
		{"every line uncommented", uncommented, nil, []string{`buddy +selected`, `64MiB`, `mru_size = 16384`}},
		{"no file", "", nil, []string{`at their defaults`, `ptmalloc +selected`, `\[0 104 208\]`, `"256" -> "2"`}},
		{"buddy", "", []string{"OMPI_MCA_memheap=buddy"}, []string{`buddy +selected`, `\[0 128 256\]`}},
		{"variable outranks the file", "[rcache.rb]\nmru_len = 9", []string{"OMPI_MCA_rcache_rb_mru_len=2"},
			[]string{`from OMPI_MCA_rcache_rb_mru_len`, `"2" -> "3"`}},
		{"no cache", `rcache = "^rb"`, nil, []string{`rb +excluded`, `rcache: +skipped`}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			stdout, stderr, code := quickstart(t, tc.file, tc.variables...)
			// A system that allows no pinning draws a warning from the cache.
			if code != 0 || stderr != "" && !strings.Contains(stdout, "refused by the system") {
				t.Fatalf("exit %d, with: %s", code, stderr)
			}
			wantAll(t, stdout, append(tc.want, `applied: rcache_rb_mru_len`, `rejected: copy.toml:\d+: .*"lots"`)...)
			if tc.file == "" && !strings.Contains(stdout, "refused by the system") {
				wantAll(t, stdout, `792 hits, 8 misses`, `8 before, 2 after`, `2 before, 2 after`)
			}
		})
	}
}

func TestWrongSettingsExitWithTheirMessages(t *testing.T) {
	stdout, stderr, code := quickstart(t, "[rcache.rb]\nmru_len = -1\n", "OMPI_MCA_memheap=budy")
	if code != 1 || stdout != "" {
		t.Errorf("exit %d, with output %q", code, stdout)
	}
	wantAll(t, stderr, `mca-params.toml:2: error: rcache_rb_mru_len`, `OMPI_MCA_memheap: error: .*budy`)
}

func opensWith[T any](err error) func(context.Context, *framework.Host) (T, error) {
	return func(context.Context, *framework.Host) (none T, _ error) { return none, err }
}

func TestGoesOnOnlyWhereComponentsDecline(t *testing.T) {
	declined := fmt.Errorf("%w: needs Linux", framework.ErrUnavailable)
	// The real components are left out by the lists, but still declare their parameters.
	opts := framework.Options{Sources: []config.Source{
		config.Values(map[string]string{"memheap": "other", "rcache": "other"}),
	}}
	runWith := func(heapErr error) (string, error) {
		var out strings.Builder
		err := run(t.Context(), &out, opts, ptmalloc.Component, buddy.Component, rb.Component,
			memheap.Framework.Component("other", 1, opensWith[memheap.Heap](heapErr)),
			rcache.Framework.Component("other", 1, opensWith[rcache.Cache](declined)))
		return out.String(), err
	}

	output, err := runWith(declined)
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, output, `without a heap: .*needs Linux`, `memheap: +skipped`, `rcache: +skipped`, `applied:`, `rejected:`)

	fault := errors.New("no room")
	if _, err := runWith(fault); !errors.Is(err, fault) {
		t.Errorf("got %v, want %v", err, fault)
	}
}
