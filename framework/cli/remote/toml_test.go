package remote_test

import (
	"context"
	"encoding/json"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/remote"
	"github.com/mca/mca/framework/inspect"
)

type route struct {
	URL    string
	Token  string `config:"secret"`
	Weight float64
	Wait   time.Duration
}

func opens(context.Context, *framework.Host) (int, error) { return 0, nil }

var (
	sinks     = framework.NewMany[int]("sink", "takes lines")
	stages    = framework.NewMany[int]("stage", "changes lines").Ordered()
	tomlParts = []*framework.Component{
		sinks.Component("file", 1, opens).Named().Params(
			config.New("sink_file_path", "out", ""), config.New("sink_file_mode", "text", ""), config.New("sink_file_key", "", "").Secret(),
			config.New("sink_file_labels", map[string]string{"a": "1"}, "").Merge(),
		),
		sinks.Component("null", 1, opens).Params(config.New("sink_null", false, "is named as its component's table")),
		stages.Component("trim", 1, opens),
		lru,
	}
	// everyType gives each parameter a value that is hard to write down.
	everyType = map[config.Descriptor]string{
		config.New("on", false, ""):                                          "yes",
		config.New("pinned", config.AutoBool(0), ""):                         "auto",
		config.New("offset", 0, ""):                                          "-9223372036854775808",
		config.New("huge", uint64(0), ""):                                    "18446744073709551615",
		config.New("ratio", 0.0, ""):                                         "1e-300",
		config.New("whole", 0.5, ""):                                         "3",
		config.New("ceiling", 0.0, ""):                                       "inf",
		config.New("room", config.KiB, ""):                                   "1.5GiB",
		config.New("odd_room", config.KiB, ""):                               "1025",
		config.New("wait", time.Second, ""):                                  "30d 1ns",
		config.New("rights", fs.FileMode(0), ""):                             "2775",
		config.New("talk", config.Verbosity(0), ""):                          "debug",
		config.New("motto", "", ""):                                          " 'a' \"b\" \\ \x1b\x7f\u009b # ${HOME} $$ é\r\n[x]\t",
		config.New("version", "", ""):                                        "1.10",
		config.New("blank", "x", ""):                                         "",
		config.New("same", 7, ""):                                            "7",
		config.New("raw", []byte{}, ""):                                      "[0,255]",
		config.New("raw_text", []byte{}, ""):                                 "true",
		config.New("cert", config.Content{}, ""):                             "app.toml",
		config.New("home", url.URL{}, ""):                                    "https://a.example/v1?q=1",
		config.New("zone", time.UTC, ""):                                     "Local",
		config.New("day", time.Monday, ""):                                   "friday",
		config.New("net", net.IPNet{}, ""):                                   "192.0.2.0/24",
		config.New("since", time.Time{}, ""):                                 "2026-01-02T03:04:05+09:00",
		config.New("level", slog.LevelInfo, ""):                              "warn+1",
		config.New("extra", json.RawMessage{}, ""):                           `{"a": [null]}`,
		config.New("limit", new(3), ""):                                      "",
		config.New("tags", []string{}, ""):                                   `["a,b", " c", "", "$x"]`,
		config.New("none", []string{"a"}, ""):                                "",
		config.New("ports", []int{}, ""):                                     "80,443",
		config.New("peers", []netip.AddrPort{}, ""):                          "[::1]:80,127.0.0.1:1",
		config.New("colour", 0, "").Enum(map[string]int{"red": 0, "1.0": 1}): "1.0",
		config.New("modes", 0, "").Flags(map[string]int{"r": 1, "w": 2}):     "r,w",
		config.New("no_modes", 1, "").Flags(map[string]int{"r": 1}):          "0",
		config.New("quotas", map[string]config.Size{}, ""):                   `{"Acme Ltd": "1k", "a.b": 2, "": 3}`,
		config.New("emptied", map[string]int{"a": 1}, ""):                    "{}",
		config.New("merged", map[string]int{"a": 1, "b": 2}, "").Merge():     `{"a": null, "c": 3}`,
		config.New("optional", struct{ N *int }{new(1)}, ""):                 `{"n": null}`,
		config.New("grid", [][]int{}, ""):                                    "[[1],[],[2,3]]",
		config.New("routes", map[string]route{}, ""):                         `{"billing": {"url": "$b", "token": "hunter4", "weight": 1e21}}`,
		config.New("upstreams", []route{}, ""):                               `[{"url": "a", "wait": "1m"}, {"token": "hunter5"}]`,
		config.New("database", "", ""):                                       "postgres://app:hunter6@db/app",
	}
	secrets = []string{
		"APP_CACHE_LRU_TOKEN=hunter2", "APP_SINK_FILE_AUDIT_KEY=hunter3", "APP_ROUTES_BILLING_TOKEN=hunter4",
		"APP_UPSTREAMS_1_TOKEN=hunter5", "APP_DATABASE=postgres://app:hunter6@db/app",
	}
)

const instances = `
[cache]
exclude = ["other"]
[stage]
include = []
[sink]
include = ["file/audit", "file/Two-Words", "null"]
null = true
[sink.file]
mode = "json"
labels.b = "2"
[sink.file.audit]
path = "audit.log"
labels = '{"b": null}'
[sink.file.Two-Words]
mode = "text"
[sink.file.bare]
`

func TestTOMLLoadsToTheSameValues(t *testing.T) {
	for _, expand := range []bool{false, true} {
		t.Chdir(t.TempDir())
		save := func(text string) {
			if err := os.WriteFile("app.toml", []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		opts := framework.Options{Logger: new(zerolog.Nop()), Standard: config.Standard{
			Prefix: "APP_", Files: []string{"app.toml"}, Args: []string{}, SystemFolder: "etc", Expand: expand, Environ: secrets[:2:2],
		}}
		for p, value := range everyType {
			opts.Params, opts.Standard.Environ = append(opts.Params, p), append(opts.Standard.Environ, "APP_"+p.Name()+"="+value)
		}
		save(instances)
		rt, err := framework.Open(t.Context(), opts, tomlParts...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = rt.Close(context.Background()) })

		var local strings.Builder
		root := &cobra.Command{Use: "app"}
		root.SetOut(&local)
		root.SetErr(&strings.Builder{})
		commands := cli.Mount(root, opts, tomlParts...)
		remote.Mount(root)
		commands.Execute(t.Context(), []string{"params", "--changed", "--toml"})

		save("broken =")
		if err := rt.Reload(t.Context()); err == nil {
			t.Fatal("the broken file was accepted")
		}
		text, stderr, status := run(t, "--url "+serve(t, inspect.Handler(rt).ServeHTTP)+" params --changed --toml")
		if status != 0 || !strings.Contains(stderr, "app.toml:1") || text != local.String() {
			t.Fatalf("status %d, %s\nwith --url:\n%s\nwithout:\n%s", status, stderr, text, &local)
		}
		for _, name := range []string{"cache_lru_token", "sink_file_audit_key", "routes.billing.token", "upstreams.1.token", "database"} {
			if !strings.Contains(text, "# "+name+" is left out, since it holds a secret") {
				t.Errorf("no comment on %s in:\n%s", name, text)
			}
		}
		if strings.Contains(text, "hunter") || strings.Contains(text, "***") || strings.Contains(text, "priority") || strings.Count(text, "'json'") != 1 {
			t.Errorf("a secret, a default or an inherited value is in:\n%s", text)
		}

		save(text)
		opts.Standard.Environ = secrets
		report, err := framework.Load(t.Context(), opts, tomlParts...)
		if err != nil || report.Err() != nil {
			t.Fatalf("%v, %v in:\n%s", err, report.Err(), text)
		}
		want, got := rt.Snapshot().Settings(), report.Snapshot.Settings()
		if len(got) != len(want) {
			t.Fatalf("%d settings, want %d, from:\n%s", len(got), len(want), text)
		}
		for i := range want {
			if got[i].Name != want[i].Name || got[i].Value != want[i].Value {
				t.Errorf("%s = %q, want %s = %q", got[i].Name, got[i].Value, want[i].Name, want[i].Value)
			}
		}
	}
}
