package remote_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

// A shipper is a program with named sinks, a setting that needs a restart, and required secrets.
type shipper struct {
	opened     atomic.Int32
	components []*framework.Component
}

func newShipper() *shipper {
	s := &shipper{}
	open := func(context.Context, *framework.Host) (int, error) { return int(s.opened.Add(1)), nil }
	sinks := framework.NewMany[int]("sink", "takes lines")
	stores := framework.NewOne[int]("store", "keeps lines")
	s.components = []*framework.Component{
		sinks.Component("file", 1, open).Named().Params(config.New("sink_file_path", "", ""), config.New("sink_file_mode", "text", "")),
		stores.Component("memory", 1, open),
		stores.Component("disk", 2, open).Params(
			config.New("store_disk_folder", "data", "").Fixed(), config.New("store_disk_copies", 1, ""),
			config.New("store_disk_key", "", "").Secret().Required(), config.New("store_disk_password", "", "").Secret(),
		),
	}
	return s
}

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

const shipperFile = `[sink.file]
mode = "json"
[sink.file.audit]
path = "audit.log"
[sink.file.debug]
[store.disk]
folder = "one"
password = "hunter2"
`

func TestDiffSaysWhatAReloadWouldDo(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "mca-params.toml", shipperFile)
	program := newShipper()
	standard := config.Standard{Args: []string{}, SystemFolder: "etc", Environ: []string{"OMPI_MCA_store_disk_key=sesame99", "OMPI_MCA_store_disk_copies=3"}}
	rt, err := framework.Open(t.Context(), framework.Options{Standard: standard, Logger: new(zerolog.Nop())}, program.components...)
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close(t.Context())
	url := serve(t, inspect.Handler(rt).ServeHTTP)
	opened := program.opened.Load()

	for _, test := range []struct {
		name, from, to string
		want, unwanted []string
		status         int
	}{
		{name: "nothing", want: []string{"Nothing would change."}},
		{"one instance", "audit.log", "other.log", []string{`sink_file_audit_path: "audit.log" -> "other.log" (new.toml:4)`, "reopen sink/file/audit"}, []string{"debug", "store/"}, 0},
		{"what instances inherit", "json", "text", []string{"reopen sink/file/audit", "reopen sink/file/debug"}, []string{"store/"}, 0},
		{"instances come and go", "file.debug", "file.trace", []string{"try    sink/file/trace", "close  sink/file/debug"}, []string{"audit"}, 0},
		{"a restart", `"one"`, `"two"`, []string{"wait for a restart:\n  store_disk_folder: \"one\" -> \"two\""}, []string{"Modules"}, 0},
		{"a swap", "[store.disk]", "[store]\ninclude = 'memory'\n[store.disk]", []string{"try    store/memory", "close  store/disk"}, []string{"sink"}, 0},
		{"a bad value", "folder =", "copies = 'x'\nfolder =", []string{"would be rejected", "new.toml:7"}, []string{"Modules"}, 1},
		{"a mistyped name", "folder =", "foldr =", []string{"would be rejected", "new.toml:7"}, []string{"Modules"}, 1},
	} {
		save(t, "new.toml", strings.Replace(shipperFile, test.from, test.to, 1))
		for _, line := range []string{"diff new.toml", "diff mca-params.toml new.toml", "diff new.toml --url " + url} {
			// Under the program's own variables, the bad value is outranked.
			if test.name == "a bad value" && strings.Contains(line, "--url") {
				continue
			}
			stdout, stderr, status := run(t, line, program.components...)
			if status != test.status {
				t.Errorf("%s: %s exits with %d:\n%s%s", test.name, line, status, stdout, stderr)
			}
			for _, want := range test.want {
				if !strings.Contains(stdout+stderr, want) {
					t.Errorf("%s: %s lacks %q:\n%s%s", test.name, line, want, stdout, stderr)
				}
			}
			for _, unwanted := range append(test.unwanted, "hunter2", "sesame99") {
				if strings.Contains(stdout, unwanted) {
					t.Errorf("%s: %s has %q:\n%s", test.name, line, unwanted, stdout)
				}
			}
		}
	}

	t.Run("the program's own variables count", func(t *testing.T) {
		save(t, "new.toml", shipperFile+"copies = 2\n")
		stdout, stderr, _ := run(t, "diff new.toml --json --url "+url, program.components...)
		var got struct {
			framework.Difference
			NotCompared []string `json:"not_compared"`
		}
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatal(err, stderr)
		}
		if len(got.Changes)+len(got.Modules)+len(got.Problems) > 0 || len(got.Outranked) != 1 || got.Outranked[0].Source.Name != "OMPI_MCA_store_disk_copies" {
			t.Errorf("got %s", stdout)
		}
		if names := strings.Join(got.NotCompared, " "); names != "store_disk_password" {
			t.Errorf("not compared: %s", names)
		}
	})
	t.Run("a changed secret stays hidden", func(t *testing.T) {
		save(t, "new.toml", strings.Replace(shipperFile, "hunter2", "hunter3", 1))
		stdout, _, _ := run(t, "diff new.toml", program.components...)
		if strings.Contains(stdout, "hunter") || !strings.Contains(stdout, "store_disk_password") || !strings.Contains(stdout, "reopen store/disk") {
			t.Errorf("got\n%s", stdout)
		}
	})
	t.Run("the running values count, not the saved file", func(t *testing.T) {
		save(t, "mca-params.toml", strings.Replace(shipperFile, "audit.log", "other.log", 1))
		stdout, _, _ := run(t, "diff mca-params.toml --url "+url, program.components...)
		if !strings.Contains(stdout, "reopen sink/file/audit") {
			t.Errorf("got\n%s", stdout)
		}
	})
	t.Run("another program cannot judge", func(t *testing.T) {
		_, stderr, status := run(t, "diff new.toml --url "+url, lru)
		if status != 1 || !strings.Contains(stderr, "that program's own diff command") {
			t.Errorf("status %d: %s", status, stderr)
		}
	})
	if now := program.opened.Load(); now != opened {
		t.Errorf("diff opened %d modules", now-opened)
	}
}

func TestInstancesAppearUnderTheirOwnNames(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "mca-params.toml", shipperFile+"key = 'sesame99'\n")
	program := newShipper()
	standard := config.Standard{Args: []string{}, SystemFolder: "etc", Environ: []string{}}
	rt, err := framework.Open(t.Context(), framework.Options{Standard: standard, Logger: new(zerolog.Nop())}, program.components...)
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close(t.Context())
	url := serve(t, inspect.Handler(rt).ServeHTTP)
	for line, want := range map[string]string{
		"components":                   "file/audit",
		"params sink":                  "sink_file_debug_mode",
		"explain sink.file.audit.path": "mca-params.toml:4",
		"explain sink_file_audit_mode": "mca-params.toml:2",
		"get sink_file_audit_path":     "audit.log\n",
		"check":                        "0 errors, 0 warnings",
	} {
		for _, line := range []string{line, line + " --url " + url} {
			stdout, stderr, status := run(t, line, program.components...)
			if status != 0 || !strings.Contains(stdout, want) {
				t.Errorf("%s exits with %d and lacks %q:\n%s%s", line, status, want, stdout, stderr)
			}
		}
	}
	save(t, "new.toml", "[sink.file.audit]\npth = 'x'\n")
	if stdout, _, status := run(t, "check new.toml", program.components...); status != 1 || !strings.Contains(stdout, "new.toml:2: error") {
		t.Errorf("a mistyped key gives status %d:\n%s", status, stdout)
	}
}
