package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2/maybe"
	"go.uber.org/goleak"

	"github.com/mca/mca/framework"
)

const asProgram = "TEST_RUNS_RELAY"

// TestMain also runs as the relay, which then fails if a goroutine outlives its command.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) == "" {
		os.Exit(m.Run())
	}
	code := run(context.Background(), os.Args[1:])
	if err := goleak.Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 3
	}
	os.Exit(code)
}

// A folder is where a relay runs.
type folder struct {
	t    *testing.T
	path string
}

func newFolder(t *testing.T, settings string) folder {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to a process")
	}
	t.Parallel()
	f := folder{t, t.TempDir()}
	f.save("relay.toml", settings)
	return f
}

func (f folder) save(name, text string) {
	f.t.Helper()
	must(f.t, maybe.WriteFile(filepath.Join(f.path, name), []byte(text), 0o600))
}

func (f folder) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.path, name))
	must(f.t, err)
	return string(text)
}

func (f folder) want(name, text string) {
	f.t.Helper()
	if got := f.read(name); got != text {
		f.t.Errorf("%s holds %q, want %q", name, got, text)
	}
}

func (f folder) spoolIsEmpty() bool {
	batches, err := filepath.Glob(filepath.Join(f.path, "spool", "*.lines"))
	must(f.t, err)
	return len(batches) == 0
}

func (f folder) command(args ...string) *exec.Cmd {
	path, err := os.Executable()
	must(f.t, err)
	cmd := exec.CommandContext(f.t.Context(), path, append(args, "--file", "relay.toml")...)
	cmd.Dir = f.path
	cmd.Env = []string{
		asProgram + "=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + f.t.TempDir(),
		"RELAY_INPUT_TCP_LISTEN=127.0.0.1:0", "RELAY_INPUT_HTTP_LISTEN=127.0.0.1:0", "RELAY_ADMIN_LISTEN=127.0.0.1:0",
	}
	return cmd
}

// A relay is the running program.
type relay struct {
	folder
	cmd                           *exec.Cmd
	log                           bytes.Buffer // read it only after the program has ended
	tcpAddress, httpURL, adminURL string
}

func (f folder) start() *relay {
	f.t.Helper()
	return f.startWith(f.command("serve"))
}

func (f folder) startWith(cmd *exec.Cmd) *relay {
	f.t.Helper()
	r := &relay{folder: f, cmd: cmd}
	r.cmd.Stderr = &r.log
	stdout, err := r.cmd.StdoutPipe()
	must(f.t, err)
	must(f.t, r.cmd.Start())
	f.t.Cleanup(func() {
		_ = r.cmd.Wait() // the end of the test's context kills it
		if f.t.Failed() {
			f.t.Logf("the relay's log:\n%s", &r.log)
		}
	})
	const announcement = "taking lines on tcp://%s\ntaking lines on %s\nadmin on %s\n"
	_, err = fmt.Fscanf(bufio.NewReader(stdout), announcement, &r.tcpAddress, &r.httpURL, &r.adminURL)
	must(f.t, err)
	return r
}

func (r *relay) stop() {
	r.t.Helper()
	must(r.t, r.cmd.Process.Signal(os.Interrupt))
	must(r.t, r.cmd.Wait())
}

func (r *relay) request(method, url, body string) (int, string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, url, strings.NewReader(body))
	must(r.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	must(r.t, err)
	return response.StatusCode, string(reply)
}

func (r *relay) post(lines string, want int) {
	r.t.Helper()
	if status, reply := r.request(http.MethodPost, r.httpURL, lines); status != want {
		r.t.Fatalf("posting %.40q gave %d %s; want %d", lines, status, reply, want)
	}
}

// serves asks the relay whether a module is in use.
func (r *relay) serves(module string) bool {
	r.t.Helper()
	_, reply := r.request(http.MethodGet, r.adminURL+"/debug/mca/?json=components", "")
	var statuses []framework.Status
	must(r.t, json.Unmarshal([]byte(reply), &statuses))
	for _, status := range statuses {
		if status.Name() == module {
			return status.State == framework.Selected
		}
	}
	return false
}

func (r *relay) wantHealth(status int, state framework.HealthState) {
	r.t.Helper()
	if got, reply := r.request(http.MethodGet, r.adminURL+"/ready", ""); got != status || !strings.Contains(reply, string(state)) {
		r.t.Fatalf("/ready gave %d %s; want %d and %s", got, reply, status, state)
	}
}

// await polls, since another process sends the test no events.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	tick, giveUp := time.Tick(3*time.Millisecond), time.After(20*time.Second)
	for !done() {
		select {
		case <-tick:
		case <-giveUp:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
