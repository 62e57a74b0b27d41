package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const testToken = "open-sesame"

// service is the running program, with the shipped settings file copied to the working folder.
type service struct {
	t      *testing.T
	rt     *framework.Runtime
	url    string
	client *http.Client
	events chan config.Event
	stop   func()
}

// inNewFolder moves the test to a folder that holds only a copy of service.toml.
func inNewFolder(t *testing.T) {
	t.Helper()
	shipped, err := os.ReadFile("service.toml")
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("service.toml", shipped, 0o600))
}

func start(t *testing.T, variables ...string) *service {
	t.Helper()
	quiet := zerolog.Nop()
	opts := options()
	opts.Watch, opts.Strict, opts.Logger = true, true, &quiet
	opts.Standard.Environ = append(variables, "SERVICE_TOKEN="+testToken, "SERVICE_LISTEN=127.0.0.1:0")
	opts.Standard.Files = []string{"service.toml"}
	rt, err := framework.Open(t.Context(), opts, memory, disk)
	must(t, err)
	s := &service{t: t, rt: rt, events: make(chan config.Event, 64)}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	rt.Subscribe(func(event config.Event) { s.events <- event })

	ctx, cancel := context.WithCancel(t.Context())
	announced, out := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer out.Close()
		if err := serve(ctx, rt, out); err != nil {
			t.Error(err)
		}
	}()
	s.stop = func() {
		s.client.CloseIdleConnections()
		cancel()
		<-done
		must(t, rt.Close(context.Background()))
	}
	t.Cleanup(s.stop)
	line, err := bufio.NewReader(announced).ReadString('\n')
	must(t, err)
	s.url = strings.TrimSpace(strings.TrimPrefix(line, "serving on "))
	return s
}

func rewrite(t *testing.T, from, to string) {
	t.Helper()
	text, err := os.ReadFile("service.toml")
	must(t, err)
	if !strings.Contains(string(text), from) {
		t.Fatalf("service.toml has no %s", from)
	}
	path, err := filepath.Abs("service.toml")
	must(t, err)
	must(t, maybe.WriteFile(path, []byte(strings.Replace(string(text), from, to, 1)), 0o600))
}

// edit changes the file, waits for the service to notice, and returns its objection.
func (s *service) edit(from, to string) error {
	s.t.Helper()
	rewrite(s.t, from, to)
	select {
	case event := <-s.events:
		return event.Err
	case <-time.After(30 * time.Second):
		s.t.Fatal("the edit went unnoticed")
		return nil
	}
}

func (s *service) swap(from, to string) {
	s.t.Helper()
	must(s.t, s.edit(`["`+from+`"]`, `["`+to+`"]`))
	for _, c := range s.rt.Components() {
		if (c.State == framework.Selected) != (c.Component == to) {
			s.t.Fatalf("after the swap to %s, %s is %s", to, c.Component, c.State)
		}
	}
}

// want makes a request and checks its status. For a GET that succeeds, value is the body to expect.
func (s *service) want(status int, method, path, value string) {
	s.t.Helper()
	s.wantAs(testToken, status, method, path, value)
}

func (s *service) wantAs(token string, status int, method, path, value string) {
	s.t.Helper()
	var body io.Reader
	if method == http.MethodPut {
		body = strings.NewReader(value)
	}
	request, err := http.NewRequest(method, s.url+path, body)
	if err != nil {
		s.t.Error(err)
		return
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Error(err)
		return
	}
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || status == http.StatusOK && string(got) != value {
		s.t.Errorf("%s %s gave %d %q, %v; want %d %q", method, path, response.StatusCode, got, err, status, value)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
