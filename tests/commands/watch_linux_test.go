package commands

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/tests/need"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWatch(t *testing.T) {
	folder := need.Built(t, "../../cmd/mca")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(folder, "mca"), "watch", "--json")
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = folder, &stderr, []string{"HOME=" + folder, "OMPI_MCA_rcache_rb_mru_size=1m"}
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	expect := func(event, text string) {
		t.Helper()
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), `{"event":"`+event+`"`) || !strings.Contains(lines.Text(), text) {
			t.Fatalf("got %q, want %s with %s", lines.Text(), event, text)
		}
	}
	save := func(text string) {
		must(t, os.WriteFile(filepath.Join(folder, "new"), []byte(text), 0o600))
		must(t, os.Rename(filepath.Join(folder, "new"), filepath.Join(folder, "mca-params.toml")))
	}

	expect("ready", `"selected"`)
	must(t, cmd.Process.Signal(syscall.SIGHUP))
	expect("unchanged", "")
	save("rcache_rb_mru_len = 7\nrcache_rb_mru_size = 9\nmemheap_base_size = '4m'\nforeign = 1\n")
	expect("applied", `"changes":[{"name":"rcache_rb_mru_len","old":"256","new":"7"`)
	expect("pending", "memheap_base_size")
	expect("outranked", "rcache_rb_mru_size")
	save("rcache_rb_mru_len = 'many'\n")
	expect("rejected", `"errors":[{"severity":"error","name":"rcache_rb_mru_len"`)
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	must(t, cmd.Wait())
	if want := "mca-params.toml:4: warning: unknown setting foreign\n"; stderr.String() != want {
		t.Errorf("stderr is %q, want %q", stderr.String(), want)
	}
}
