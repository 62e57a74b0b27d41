package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/framework"
)

const onlyFile = `
[sink]
include = ["file"]
file.retry_first = "5ms"
[sink.file.all]
path = "all.log"
`

func onlyEndpoint(url string) string {
	return fmt.Sprintf("sink = 'http'\n[delivery.endpoint]\nurl = %q\ntoken = 'open-sesame'\ntimeout = '1s'\nretry_first = '5ms'\n", url)
}

func TestShippedSettingsFilterAndForward(t *testing.T) {
	shipped, err := os.ReadFile("relay.toml")
	must(t, err)
	endpoint := newReceiver(t)
	endpoint.start()
	r := newFolder(t, strings.Replace(string(shipped), "127.0.0.1:5151", endpoint.address, 1)).start()
	r.post("DEBUG noise\r\nlogin password=hunter2 ok\r\nlast", http.StatusNoContent)

	// The commands run beside the relay, without its ports and its spool.
	for _, tc := range []struct{ args, want string }{
		{"check --strict", "checked"},
		{"components", "replace/passwords"},
		{"explain sink_file_all_path", "relay.toml:"},
	} {
		if output, err := r.command(strings.Fields(tc.args)...).CombinedOutput(); err != nil || !strings.Contains(string(output), tc.want) {
			t.Errorf("%s: want %q; got %v and:\n%s", tc.args, tc.want, err, output)
		}
	}
	if output, err := r.command("serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "another relay uses") {
		t.Errorf("a second relay on the spool gave %v and:\n%s", err, output)
	}

	r.stop()
	const want = "login password=*** ok\nlast\n"
	r.want("all.log", want)
	if got := endpoint.received(); got != want {
		t.Errorf("the endpoint got %q, want %q", got, want)
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	f := newFolder(t, "")
	for settings, want := range map[string]string{
		onlyFile + "[filter.drop.x]\npattern = '('":                    "missing closing )",
		onlyFile + "[filter.replace.x]\nwith = \"a\\nb\"":              "no line break",
		onlyFile + "[filter]\ninclude = ['drop/x']\n[filter.drop.x]\n": "filter_drop_x_pattern",
		onlyFile + "[sink.file.other]\npth = 'other.log'":              "relay.toml:8",
		onlyFile + "[sink.file.other]\npath = '" + os.DevNull + "'":    "not a regular file",
		"[sink.file.all]\npath = 'all.log'":                            "delivery_endpoint_url",
		onlyEndpoint("ftp://127.0.0.1/"):                               "http://",
	} {
		f.save("relay.toml", settings)
		cmd := f.command("serve")
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), want) {
			t.Errorf("%s\nwant exit 1 and %q; got %v and:\n%s", settings, want, cmd.ProcessState, output)
		}
	}
}

func TestEachLineGetsItsOwnReply(t *testing.T) {
	f := newFolder(t, onlyFile)
	f.save("all.log", "cut short")
	r := f.start()
	conn, err := net.Dial("tcp", r.tcpAddress)
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "one\r\n"+strings.Repeat("x", 3*int(maxLine))+"\ntwo\nthr")
	must(t, err)
	must(t, conn.(*net.TCPConn).CloseWrite())
	replies, err := io.ReadAll(conn)
	if want := "ok\nerror: the line is over 64KiB\nok\nerror: the line has no line break\n"; err != nil || string(replies) != want {
		t.Errorf("got %q, %v; want %q", replies, err, want)
	}
	r.post(strings.Repeat("x\n", int(maxBody)/2+1), http.StatusRequestEntityTooLarge)

	idle, err := net.Dial("tcp", r.tcpAddress) // it must not hold up the end
	must(t, err)
	defer idle.Close()
	r.stop()
	r.want("all.log", "cut short\none\ntwo\n")
}

func TestReopenFollowsARotation(t *testing.T) {
	r := newFolder(t, onlyFile).start()
	r.post("before\n", http.StatusNoContent)
	must(t, os.Rename(filepath.Join(r.path, "all.log"), filepath.Join(r.path, "old.log")))
	if status, reply := r.request(http.MethodPost, r.adminURL+"/reopen", ""); status != http.StatusNoContent {
		t.Fatalf("/reopen gave %d %s", status, reply)
	}
	r.post("after\n", http.StatusNoContent)
	r.stop()
	r.want("old.log", "before\n")
	r.want("all.log", "after\n")
}

func TestSpoolOutlivesACrash(t *testing.T) {
	endpoint := newReceiver(t)
	f := newFolder(t, onlyEndpoint("http://"+endpoint.address))
	r := f.start()
	r.post("one\n", http.StatusNoContent)
	r.post("two\n", http.StatusNoContent)
	must(t, r.cmd.Process.Kill())
	_ = r.cmd.Wait() // it says that the relay was killed

	r = f.start()
	r.wantHealth(http.StatusOK, framework.Degraded)
	r.post("three\n", http.StatusNoContent)
	endpoint.start()
	await(t, "the spool to empty", r.spoolIsEmpty)
	r.stop()
	if got := endpoint.received(); got != "one\ntwo\nthree\n" {
		t.Errorf("the endpoint got %q", got)
	}
}

func TestOnlySuccessCountsAsDelivered(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"error":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"silence":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body) // the server notices a client's leaving only after this
				if r.Method == http.MethodPost && r.Header.Get("Authorization") == "Bearer open-sesame" {
					answer(w, r)
				}
			}))
			t.Cleanup(endpoint.Close)
			r := newFolder(t, onlyEndpoint(endpoint.URL)).start()
			r.post("one\n", http.StatusNoContent)
			r.stop()
			if r.spoolIsEmpty() {
				t.Error("the record is not in the spool")
			}
		})
	}
}

func TestRecordThatCannotBeSpooledIsRefused(t *testing.T) {
	r := newFolder(t, onlyEndpoint("http://"+newReceiver(t).address)).start()
	must(t, os.RemoveAll(filepath.Join(r.path, "spool")))
	r.post("one\n", http.StatusServiceUnavailable)
	r.stop()
	if !strings.Contains(r.log.String(), "refusing records") {
		t.Error("the log does not say so")
	}
}

func TestFullFileRefusesRecordsUntilThereIsRoom(t *testing.T) {
	f := newFolder(t, onlyFile+"[sink.file.other]\npath = 'other.log'")
	cmd := f.command("serve")
	// A limit on the size of files, in blocks of 512 or 1,024 bytes, stands for a full disk.
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 100 && exec "$@"`, "sh"}, cmd.Args...)
	r := f.startWith(cmd)

	r.post(strings.Repeat("x", 200<<10), http.StatusServiceUnavailable)
	await(t, "the file to fail", func() bool { return !r.serves("sink/file/all") })
	r.wantHealth(http.StatusServiceUnavailable, framework.Down)
	r.post("refused\n", http.StatusServiceUnavailable)

	must(t, os.Remove(filepath.Join(r.path, "all.log")))
	await(t, "the file to recover", func() bool { return r.serves("sink/file/all") })
	r.post("taken\n", http.StatusNoContent)
	r.stop()
	r.want("all.log", "taken\n")
	r.want("other.log", "taken\n")
}
