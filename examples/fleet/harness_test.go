package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience = 20 * time.Second
	// never, as a recheck, leaves everything to the watch.
	never = time.Hour
	often = 100 * time.Millisecond
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lines is a writer whose writes a test can wait for.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- strings.TrimSpace(string(line))
	return len(line), nil
}

func (l lines) next(t *testing.T) string {
	t.Helper()
	select {
	case line := <-l:
		return line
	case <-time.After(patience):
		t.Fatal("nothing was written")
		return ""
	}
}

// A member is a running instance.
type member struct {
	file      string
	out, logs lines
}

type fleet struct {
	t       *testing.T
	members []member
}

// launch starts instances, which end with the test.
func launch(e *etcd, count int, timeout, recheck time.Duration) fleet {
	f := fleet{t: e.t}
	for range count {
		m := member{filepath.Join(e.t.TempDir(), "local.toml"), make(lines, 1000), make(lines, 1000)}
		in := instance{e.address, prefix, m.file, timeout, recheck, m.out, new(zerolog.New(m.logs))}
		ctx, stop := context.WithCancel(context.Background())
		ended := make(chan error, 1)
		go func() { ended <- in.run(ctx) }()
		e.t.Cleanup(func() {
			stop()
			select {
			case err := <-ended:
				must(e.t, err)
			case <-time.After(patience):
				e.t.Error("an instance did not end")
			}
		})
		f.members = append(f.members, m)
	}
	return f
}

func (f fleet) only(i int) fleet { return fleet{f.t, f.members[i : i+1]} }

// greets checks the very next greeting of each instance, so one in between fails the test.
func (f fleet) greets(want string) {
	f.t.Helper()
	for i, m := range f.members {
		if got := m.out.next(f.t); got != want {
			f.t.Fatalf("instance %d said %q, want %q", i, got, want)
		}
	}
}

// logs checks each instance's next log entry that has the first part.
func (f fleet) logs(first string, others ...string) {
	f.t.Helper()
	for i, m := range f.members {
		line := m.logs.next(f.t)
		for !strings.Contains(line, first) {
			line = m.logs.next(f.t)
		}
		for _, part := range others {
			if !strings.Contains(line, part) {
				f.t.Fatalf("instance %d logged %s, without %q", i, line, part)
			}
		}
	}
}

func (f fleet) saves(text string) {
	f.t.Helper()
	for _, m := range f.members {
		must(f.t, os.WriteFile(m.file+".new", []byte(text), 0o600))
		must(f.t, os.Rename(m.file+".new", m.file))
	}
}
