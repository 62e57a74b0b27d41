package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/knadh/koanf/v2"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

type jsonParser struct{ koanf.Parser }

func (jsonParser) Unmarshal(text []byte) (tree map[string]any, err error) {
	err = json.Unmarshal(text, &tree)
	return tree, err
}

// expectOutput runs a program with the parameters host and port over the sources.
func expectOutput(t *testing.T, sources []config.Source, command string, status int, parts ...string) {
	t.Helper()
	var out strings.Builder
	root := &cobra.Command{Use: "app"}
	root.SetOut(&out)
	root.SetErr(&out)
	opts := framework.Options{Params: []config.Descriptor{config.New("host", "a", ""), config.New("port", 80, "")}, Sources: sources}
	got := cli.Mount(root, opts).Execute(t.Context(), strings.Fields(command))
	for _, part := range parts {
		if got != status || !strings.Contains(out.String(), part) {
			t.Errorf("%s: want status %d and %q, got %d and:\n%s", command, status, part, got, &out)
		}
	}
}

func TestCommandsFollowTheFormatOfTheSources(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"app.json", "next.json"} {
		if err := os.WriteFile(name, []byte(`{"port": 1}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fromJSON := []config.Source{config.File("app.json").Parser(jsonParser{})}
	expectOutput(t, fromJSON, "check app.json next.json", 0, "2 settings checked")
	expectOutput(t, fromJSON, "init -", 1, "cannot write a commented .json file")
	expectOutput(t, []config.Source{config.File("app.yaml").Parser(jsonParser{})}, "init -", 0, "\n# host: \"a\"\n", "\n# port: 80\n")
}

func TestParamsAndExplainAnswerBesideABadValue(t *testing.T) {
	sources := []config.Source{config.Env("APP_", []string{"APP_PORT=eighty", "APP_HOST=db"})}
	expectOutput(t, sources, "params", 1, "db", `"eighty" (not valid)`, "want a whole number")
	expectOutput(t, sources, "explain port", 1, `"eighty" (not valid)`, "APP_PORT (environment)")
	expectOutput(t, sources, "get host", 1, "want a whole number")
}
