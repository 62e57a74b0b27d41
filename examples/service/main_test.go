package main

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

const asProgram = "TEST_RUNS_SERVICE"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

func program(t *testing.T, token string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = []string{asProgram + "=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
	if token != "" {
		cmd.Env = append(cmd.Env, "SERVICE_TOKEN="+token)
	}
	return cmd
}

func TestCommandsKnowTheServiceAndHideItsToken(t *testing.T) {
	inNewFolder(t)
	for _, tc := range []struct {
		token, args, want string
		code              int
	}{
		{testToken, "params", "store_disk_folder", 0},
		{testToken, "explain token", "SERVICE_TOKEN", 0},
		{testToken, "explain store", "service.toml:", 0},
		{testToken, "--set store disk components", "leaves it out", 0},
		{testToken, "check --strict", "checked", 0},
		{testToken, "serve --set store tape", `"tape"`, 1},
		{"2short", "serve", "at least 8 characters", 1},
		{"", "serve", "set the variable SERVICE_TOKEN, or token in service.toml", 1},
		{"", "get listen", "127.0.0.1", 0},
		{testToken, "explain tenants", "reopens nothing", 0},
	} {
		cmd := program(t, tc.token, strings.Fields(tc.args)...)
		output, _ := cmd.CombinedOutput()
		leaked := tc.token != "" && strings.Contains(string(output), tc.token)
		if code := cmd.ProcessState.ExitCode(); code != tc.code || leaked || !strings.Contains(string(output), tc.want) {
			t.Errorf("%s: want exit %d, %q and no token; got exit %d and:\n%s", tc.args, tc.code, tc.want, code, output)
		}
	}
}

func TestWatchBesideTheServiceLeavesItsFolderAlone(t *testing.T) {
	inNewFolder(t)
	s := start(t)
	s.swap("memory", "disk")
	watch := program(t, testToken, "watch", "--json")
	stdout, err := watch.StdoutPipe()
	must(t, err)
	must(t, watch.Start())
	t.Cleanup(func() { _ = watch.Wait() }) // the end of the test's context kills it
	lines := bufio.NewReader(stdout)
	await := func(event string) {
		line, err := lines.ReadString('\n')
		for strings.HasPrefix(line, `{"event":"modules"`) {
			line, err = lines.ReadString('\n')
		}
		if !strings.Contains(line, event) {
			t.Fatalf("watch said %q, %v; want %s", line, err, event)
		}
	}
	await("ready")
	s.swap("disk", "memory")
	await("applied")
	s.want(204, "PUT", "/acme/a", "1")
	s.swap("memory", "disk")
	await("applied")
	s.want(200, "GET", "/acme/a", "1")
}

func TestInterruptLetsARequestFinish(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to a process")
	}
	inNewFolder(t)
	cmd := program(t, testToken, "serve", "--set", "listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	address := strings.TrimSpace(strings.TrimPrefix(line, "serving on http://"))
	send := func(request string, status int) (net.Conn, *bufio.Reader) {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		replies := bufio.NewReader(conn)
		exchange(t, conn, replies, request, status)
		return conn, replies
	}
	headers := " /acme/a HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer " + testToken + "\r\n"
	_, idle := send("DELETE"+headers+"\r\n", http.StatusNoContent)
	busy, replies := send("PUT"+headers+"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n", http.StatusContinue)

	must(t, cmd.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, idle) // an idle connection ends when the shutdown begins
	exchange(t, busy, replies, "hi", http.StatusNoContent)
	must(t, cmd.Wait())
}

func exchange(t *testing.T, conn net.Conn, replies *bufio.Reader, text string, status int) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
	response, err := http.ReadResponse(replies, nil)
	must(t, err)
	if response.StatusCode != status {
		t.Fatalf("got %s, want %d", response.Status, status)
	}
}
