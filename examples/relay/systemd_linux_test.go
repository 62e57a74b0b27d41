package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/tests/need"
)

const installedAt = "/usr/local/bin/relay"

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestSystemdAcceptsTheUnitOfTheManual(t *testing.T) {
	analyze := need.Program(t, "systemd-analyze")
	f := newFolder(t, "")
	unit := readFile(t, "relay.service")
	if !strings.Contains(readFile(t, "../../docs/systemd.md"), "```ini\n"+unit+"```") {
		t.Error("docs/systemd.md shows another unit than relay.service")
	}
	program, err := os.Executable()
	must(t, err)
	verify := func(text string) (string, error) {
		f.save("relay.service", strings.ReplaceAll(text, installedAt, program))
		output, err := exec.CommandContext(t.Context(), analyze, "verify", "--man=no", "--recursive-errors=no", filepath.Join(f.path, "relay.service")).CombinedOutput()
		return string(output), err
	}
	if output, err := verify(unit); err != nil || strings.Contains(output, "relay") {
		t.Errorf("%v:\n%s", err, output)
	}
	if output, err := verify(strings.Replace(unit, "LoadCredential", "LoadCredentials", 1)); err == nil {
		t.Errorf("a mistyped key passes too:\n%s", output)
	}
}

// A service runs the lines of the unit and of the manual, with its folder in the place of /etc/relay.
type service struct {
	*relay
	unit map[string][]string
}

// startService gives the credentials only to ExecStart, as systemd may.
func startService(f folder, token string) service {
	s := service{&relay{folder: f}, map[string][]string{}}
	for line := range strings.Lines(readFile(f.t, "relay.service")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		s.unit[key] = append(s.unit[key], value)
	}
	credentials := f.t.TempDir()
	name, _, _ := strings.Cut(s.unit["LoadCredential"][0], ":")
	must(f.t, os.WriteFile(filepath.Join(credentials, name), []byte(token+"\n"), 0o400))
	cmd := s.line(s.unit["ExecStart"][0])
	cmd.Env = append(cmd.Env, "CREDENTIALS_DIRECTORY="+credentials)
	s.relay = f.startWith(cmd)
	return s
}

func (s service) line(line string) *exec.Cmd {
	line = strings.NewReplacer("/etc/relay", s.path, "127.0.0.1:5142", s.adminURL).Replace(line)
	if s.cmd != nil {
		line = strings.ReplaceAll(line, "$MAINPID", strconv.Itoa(s.cmd.Process.Pid))
	}
	words := strings.Fields(line)
	if filepath.Base(words[0]) != "relay" {
		return exec.CommandContext(s.t.Context(), need.Program(s.t, words[0]), words[1:]...)
	}
	cmd := s.command()
	cmd.Args = append([]string{cmd.Path}, words[1:]...)
	return cmd
}

func (s service) reload() error {
	for _, line := range s.unit["ExecReload"] {
		if output, err := s.line(line).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	return nil
}

// fromManual runs a command that the manual shows.
func (s service) fromManual(line string) (string, error) {
	if !strings.Contains(readFile(s.t, "../../docs/systemd.md"), line) {
		s.t.Errorf("the manual does not show %s", line)
	}
	output, err := s.line(line).Output()
	return string(output), err
}

func TestTheServiceReloadsAndSurvivesABadSave(t *testing.T) {
	var isUp atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if !isUp.Load() || r.Header.Get("Authorization") != "Bearer open-sesame" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(endpoint.Close)
	settings := fmt.Sprintf("[sink.file.all]\npath = 'all.log'\n[delivery.endpoint]\nurl = %q\nretry_first = '1h'\n", endpoint.URL)
	f := newFolder(t, settings)
	s := startService(f, "open-sesame")

	// With so long a wait, only the signal brings the endpoint back, and only the credential lets it in.
	s.post("one\n", http.StatusNoContent)
	await(t, "the endpoint to fail", func() bool { return !s.serves("delivery/endpoint") })
	isUp.Store(true)
	must(t, s.reload())
	await(t, "the spool to empty", s.spoolIsEmpty)

	const url = " --url 127.0.0.1:5142/debug/mca/"
	f.save("relay.toml.new", strings.Replace(settings, "all.log", "other.log", 1))
	if output, err := s.fromManual("relay diff /etc/relay/relay.toml.new" + url); err != nil || !strings.Contains(output, "reopen sink/file/all") {
		t.Errorf("diff gives %v and:\n%s", err, output)
	}

	f.save("relay.toml", strings.Replace(settings, "path", "pth", 1))
	if err := s.reload(); err == nil || !strings.Contains(err.Error(), "relay.toml:2") {
		t.Errorf("reloading a bad file gives %v", err)
	}
	await(t, "the save to be rejected", func() bool {
		output, err := s.fromManual("relay check" + url)
		return err != nil && strings.Contains(output, "relay.toml:2")
	})
	if _, err := s.fromManual("relay diff /etc/relay/relay.toml" + url); err == nil {
		t.Error("the check before a restart passes a bad file")
	}
	running, err := s.fromManual("relay params --changed --toml" + url)
	if err != nil || strings.Contains(running, "open-sesame") {
		t.Fatalf("params gives %v and:\n%s", err, running)
	}
	f.save("relay.toml", running)
	_, err = s.fromManual("relay diff /etc/relay/relay.toml" + url)
	must(t, err)
	s.stop()

	s = startService(f, "open-sesame")
	s.post("two\n", http.StatusNoContent)
	s.stop()
	s.want("all.log", "one\ntwo\n")
	if !s.spoolIsEmpty() {
		t.Error("the endpoint did not take the line after the restart")
	}
}
