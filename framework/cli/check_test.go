package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/knadh/koanf/v2"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

func TestCheckKnowsTheSyntaxOfEachInput(t *testing.T) {
	const asTOML, asConf, asJSON = "[http]\nport = 81\n", "http_port = 81 // a comment\n", `{"http_port": 81}`
	const passes = "1 setting checked, 0 unknown to this program: 0 errors"
	t.Chdir(t.TempDir())
	t.Setenv("CHECK_TEST_PORT", "82")
	for name, text := range map[string]string{
		"app.toml.new": asTOML, "APP.TOML.2026-01-02.bak": asTOML, "app.toml~": asTOML, "draft": asTOML,
		"app.toml.conf": asConf, "old.toml": asConf, "app.js.new": asJSON, "expands.toml": "http_port = '${CHECK_TEST_PORT}'",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		file, line, stdin, want string
		status                  int
	}{
		{"app.toml", "check app.toml.new", "", passes, 0},
		{"app.toml", "check APP.TOML.2026-01-02.bak", "", passes, 0},
		{"app.toml", "check app.toml~", "", passes, 0},
		{"app.toml", "check app.toml.conf", "", passes, 0},
		{"app.toml", "check app.js.new", "", passes, 0},
		{"app.toml", "check expands.toml", "", passes, 0},
		{"app.toml", "--file app.toml.new get http_port", "", "81", 0},
		{"app.toml", "--file app.js.new get http_port", "", "81", 0},
		{"app.toml", "check draft", "", "draft:1: error", 1},
		{"app.toml", "check --format TOML draft", "", passes, 0},
		{"app.toml", "check --format conf old.toml", "", passes, 0},
		{"app.toml", "check -", asTOML, passes, 0},
		{"app.conf", "check -", asConf, passes, 0},
		{"app.toml", "check --format js -", asJSON, passes, 0},
		{"app.toml", "check app.toml.new -", "\n[http]\nprot = 1", "standard input:3: error: unknown setting http_prot", 1},
		{"app.toml", "check -", strings.Repeat("#", 8<<20+1), "limit of 8 MiB", 1},
		{"app.toml", "check missing.toml", "", "missing.toml: error: cannot be read", 1},
		{"app.toml", "check - -", "", "only once", 2},
		{"app.toml", "check --format toml", "", "needs a file", 2},
		{"app.toml", "check --format yaml -", "", "want one of toml, conf, js", 2},
	} {
		var out strings.Builder
		root := &cobra.Command{Use: "app"}
		root.SetIn(strings.NewReader(c.stdin))
		root.SetOut(&out)
		root.SetErr(&out)
		status := cli.Mount(root, framework.Options{
			Params: []config.Descriptor{config.New("http_port", 80, "")},
			Standard: config.Standard{
				File: c.file, Environ: []string{}, SystemFolder: "etc", Expand: true, Parsers: map[string]koanf.Parser{".js": jsonParser{}},
			},
		}).Execute(t.Context(), strings.Fields(c.line))
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: want status %d and %q, got %d and:\n%s", c.line, c.status, c.want, status, &out)
		}
	}
}
