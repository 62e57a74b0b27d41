package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func build(t *testing.T, flags ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "vault.exe")
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"build", "-o", program}, flags...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func TestTheOldFileOutlivesAnUpgradeOfALibrary(t *testing.T) {
	before, after := build(t, "-overlay", "testdata/v1.json"), build(t)
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	warnings := []string{
		"the name fs is deprecated; use disk",
		"blob_storage_fs_folder is deprecated; use blob_storage_disk_folder",
		`write blob_storage_disk_max_size = "1MiB"`,
		"blob_storage_fs_buffers has no effect any more: the system does the buffering",
	}
	megabyte := strings.Repeat("x", 1<<20)
	for _, step := range []struct {
		program, args, stdin string
		fails                bool
		want                 []string
	}{
		{before, "config check --strict", "", false, []string{"0 errors, 0 warnings"}},
		{before, "put greeting", "hello", false, nil},
		{after, "get greeting", "", false, append(warnings, "hello")},
		{after, "put largest", megabyte, false, nil},
		{after, "put larger", megabyte + "x", true, []string{"larger than 1MiB"}},
		{after, "config check", "", false, append(warnings, "0 errors, 4 warnings")},
		{after, "get greeting --journal-storage stderr", "", false, []string{`get "greeting"`}},
		{after, "config init -", "", false, []string{"# path = 'vault.log'", "# max_size = '64MiB'"}},
	} {
		cmd := exec.CommandContext(t.Context(), step.program, strings.Fields(step.args)...)
		cmd.Dir, cmd.Env, cmd.Stdin = folder, []string{"HOME=" + folder}, strings.NewReader(step.stdin)
		out, err := cmd.CombinedOutput()
		if (err != nil) != step.fails {
			t.Fatalf("%s: %v\n%s", step.args, err, out)
		}
		for _, want := range step.want {
			if !strings.Contains(string(out), want) {
				t.Errorf("%s: %q is missing from\n%s", step.args, want, out)
			}
		}
	}
	const want = "put \"greeting\"\nget \"greeting\"\nput \"largest\"\n"
	if got, err := os.ReadFile(filepath.Join(folder, "audit.log")); string(got) != want {
		t.Errorf("the journal is %q, %v", got, err)
	}
}
