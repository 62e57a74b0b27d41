package commands

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

func TestOversizedFilesAreRefusedByName(t *testing.T) {
	folder := need.Built(t, "../../cmd/mca")
	var many strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&many, "key%d = 1\n", i)
	}
	huge := strings.Repeat("x", 1<<20)
	for _, c := range []struct{ file, text, limit string }{
		{"brackets.toml", "a = " + strings.Repeat("[", 1_000_000), "32 levels"},
		{"dotted.toml", strings.Repeat("a.", 99_999) + "a = 1", "32 levels"},
		{"many.toml", many.String(), "10,000 settings"},
		{"many.conf", many.String(), "10,000 settings"},
		{"value.toml", "a = '" + huge + "'", "64 KiB"},
		{"value.conf", "a = " + huge, "64 KiB"},
		{"/dev/zero", "", "8 MiB"},
	} {
		if c.text != "" {
			must(t, os.WriteFile(filepath.Join(folder, c.file), []byte(c.text), 0o600))
		}
		cmd := exec.Command(filepath.Join(folder, "mca"), "--file", c.file, "params")
		var stderr strings.Builder
		cmd.Dir, cmd.Stderr, cmd.Env = folder, &stderr, []string{"HOME=" + folder}
		stdout, _ := cmd.Output()
		said := stderr.String()
		named := strings.HasPrefix(said, c.file+":") && strings.Contains(said, "the limit of "+c.limit)
		if status := cmd.ProcessState.ExitCode(); status != 1 || !named || len(said) > 200 || len(stdout) > 0 {
			t.Errorf("%s: status %d, stdout %.100q, stderr %.300q", c.file, status, stdout, said)
		}
	}
}
