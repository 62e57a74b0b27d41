//go:build unix

package config_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

func TestSIGHUPReloadsOnlyWhenAskedTo(t *testing.T) {
	// This keeps the test's process alive whatever the stores do.
	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, syscall.SIGHUP)
	defer signal.Stop(arrived)

	port := config.New("port", 1, "")
	path := save(t, filepath.Join(t.TempDir(), "app.toml"), "port = 2")
	opts := config.Options{Params: params{port}, Sources: sources{config.File(path)}, Logger: new(zerolog.Nop())}
	deaf, err := config.Open(t.Context(), opts)
	must(t, err)
	defer deaf.Close()
	opts.ReloadOnSIGHUP = true
	store, err := config.Open(t.Context(), opts)
	must(t, err)
	defer store.Close()
	events := make(chan config.Event, 1)
	store.Subscribe(func(event config.Event) { events <- event })

	for _, step := range []struct {
		file     string
		rejected bool
		want     int
	}{{"port = 3", false, 3}, {"port = 'x'", true, 3}, {"port = 4", false, 4}} {
		save(t, path, step.file)
		must(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
		equal(t, (<-events).Err != nil, step.rejected)
		equal(t, port.Get(store.Snapshot()), step.want)
	}
	equal(t, port.Get(deaf.Snapshot()), 2)
}

func TestFoldersThatTheUserMayNotEnter(t *testing.T) {
	for _, c := range []struct {
		name, closed string
		files        []string // each sets the port to the length of its path
		port         int
		err          string
	}{
		{name: "working folder", closed: "outer/work", files: []string{"etc/app.toml"}, port: 12},
		{name: "its parent", closed: "outer", files: []string{"etc/app.toml"}, port: 12},
		{name: "its parent, with a file", closed: "outer", files: []string{"etc/app.toml", "outer/work/app.toml"}, port: 19},
		{name: "home", closed: "home", files: []string{"etc/app.toml"}, port: 12},
		{name: "a file", closed: "outer/work/app.toml", files: []string{"outer/work/app.toml"}, err: "app.toml: error: cannot be read: permission denied"},
		{name: "system folder", closed: "etc", err: "this user may not look into its folder"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !inOwnProcess(t) {
				return
			}
			top := becomeOrdinaryUser(t)
			for _, folder := range []string{"etc", "home", "outer/work"} {
				must(t, os.MkdirAll(filepath.Join(top, folder), 0o700))
			}
			for _, name := range c.files {
				save(t, filepath.Join(top, name), fmt.Sprint("port = ", len(name)))
			}
			t.Setenv("HOME", filepath.Join(top, "home"))
			t.Setenv("XDG_CONFIG_HOME", "")
			must(t, os.Chdir(filepath.Join(top, "outer/work")))
			must(t, os.Chmod(filepath.Join(top, c.closed), 0))
			t.Cleanup(func() { must(t, os.Chmod(filepath.Join(top, c.closed), 0o700)) })

			port := config.New("port", 1, "")
			var log strings.Builder
			store, err := config.Open(t.Context(), config.Options{
				Params: params{port}, Watch: true, Logger: new(zerolog.New(zerolog.SyncWriter(&log))),
				Standard: config.Standard{File: "app.toml", SystemFolder: filepath.Join(top, "etc"), Environ: []string{}},
			})
			if c.err != "" {
				says(t, fmt.Sprint(err), c.err)
				return
			}
			must(t, err)
			must(t, store.Reload(t.Context()))
			equal(t, port.Get(store.Snapshot()), c.port)

			events := make(chan config.Event, 1)
			store.Subscribe(func(event config.Event) { events <- event })
			save(t, filepath.Join(top, "etc/app-override.toml"), "port = 7")
			must(t, (<-events).Err)
			equal(t, port.Get(store.Snapshot()), 7)
			must(t, store.Close())
			for line := range strings.Lines(log.String()) {
				if !strings.Contains(line, "settings applied") && !strings.Contains(line, "the override at") {
					t.Errorf("the log has %s", line)
				}
			}
		})
	}
}

// inOwnProcess runs the test again in a process of its own, and reports whether this is that process.
func inOwnProcess(t *testing.T) bool {
	const variable = "CONFIG_TEST_CHILD"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.timeout=30s", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), variable+"=1", "GORACE=atexit_sleep_ms=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

// becomeOrdinaryUser gives up root's rights, since no folder is closed to root. It returns a folder of that user's.
func becomeOrdinaryUser(t *testing.T) string {
	const nobody = 65534
	if os.Geteuid() == 0 {
		must(t, syscall.Setuid(nobody))
		t.Setenv("TMPDIR", "/tmp")
	}
	return t.TempDir()
}
