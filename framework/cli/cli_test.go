package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

var (
	motto  = config.New("motto", "", "what the shop says")
	level  = config.New("level", 1, "shares its name with a flag of params")
	token  = config.New("token", "", "opens the till").Secret().Required()
	stores = framework.NewOne[int]("store", "keeps goods")
	broken = stores.Component("disk", 1, func(context.Context, *framework.Host) (int, error) { return 0, errors.New("no disk") })
)

func shop(t *testing.T, args ...string) (stdout, stderr string, status int) {
	root := &cobra.Command{Use: "shop"}
	root.PersistentFlags().String("motto", "", "")
	commands := cli.Mount(root, framework.Options{
		Params: []config.Descriptor{motto, level, token},
		Standard: config.Standard{
			Flag: "set", Environ: []string{"OMPI_MCA_token=hunter2"}, SystemFolder: t.TempDir(), File: "cli-test.toml",
		},
	}, broken)
	run := &cobra.Command{Use: "run", Run: func(cmd *cobra.Command, args []string) {
		standard := commands.Options().Standard
		cmd.Println(standard.Files, standard.Args, args)
	}}
	run.Flags().IntP("ranks", "n", 1, "")
	run.Flags().SetInterspersed(false)
	root.AddCommand(run, &cobra.Command{Use: "fail", RunE: func(*cobra.Command, []string) error { return errors.New("sold out") }})
	var out, errs strings.Builder
	root.SetOut(&out)
	root.SetErr(&errs)
	status = commands.Execute(t.Context(), args)
	return out.String(), errs.String(), status
}

func TestCommandLines(t *testing.T) {
	for _, test := range []struct {
		args, stdout, stderr string
		status               int
	}{
		{"--set motto --help get motto", "--help\n", "", 0},
		{"get motto --set motto a=b", "a=b\n", "", 0},
		{"get --motto --set motto", "--set\n", "", 0},
		{"explain token", "***", "", 0},
		{"params --level 9 level --parsable", "level:value:1\n", "", 0},
		{"--set a 1 run -n 2 --file f --set b=2 prog --set c 3", "[f] [--set a=1 --set b=2] [prog --set c 3]\n", "", 0},
		{"run -- --set c 3", "[] [] [--set c 3]\n", "", 0},
		{"components", "failed", "no disk", 1},
		{"components --set foreign 1", "failed", "--set foreign: warning: unknown setting foreign\n", 1},
		{"fail", "", "error: sold out\n", 1},
		{"fail --what", "", "shop fail --help", 2},
		{"get motto --set motto", "", "want --set NAME VALUE", 2},
		{"get motto --json --set motto \x1b\u009b", `"\u001b\u009b"`, "", 0},
		{"params --set motto \x1b\u009b", `\x1b\u009b`, "", 0},
	} {
		stdout, stderr, status := shop(t, strings.Split(test.args, " ")...)
		if status != test.status || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) ||
			test.stderr == "" && stderr != "" || strings.Contains(stdout+stderr, "hunter2") {
			t.Errorf("%q: status %d, stdout %q, stderr %q", test.args, status, stdout, stderr)
		}
	}
}

func TestLongValuesWrap(t *testing.T) {
	for _, command := range []string{"params", "explain"} {
		stdout, _, _ := shop(t, command, "motto", "--motto", strings.Repeat("界", 300))
		if n := strings.Count(stdout, "界"); n != 300 {
			t.Errorf("%s shows %d of 300 characters", command, n)
		}
		for line := range strings.SplitSeq(stdout, "\n") {
			if len(strings.ReplaceAll(line, "界", "xx")) > 100 {
				t.Errorf("%s is too wide: %s", command, line)
			}
		}
	}
}

func TestCheckCountsManyProblemsAndAsksForNothingElse(t *testing.T) {
	var text []byte
	for i := range 2000 {
		text = fmt.Appendf(text, "foreign%d = 1\n", i)
	}
	path := filepath.Join(t.TempDir(), "many.conf")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	const end = "and 1980 more problems\n2000 settings checked, 2000 unknown to this program: 0 errors, 2000 warnings\n"
	if stdout, _, status := shop(t, "check", path); status != 0 || !strings.HasSuffix(stdout, end) {
		t.Errorf("status %d: %s", status, stdout)
	}
	if stdout, _, _ := shop(t, "check", "--json", path); strings.Count(stdout, `"severity"`) != 2000 {
		t.Error("JSON lacks some problems")
	}
}

func TestPlainExecute(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"shop", "--mca", "level", "-3", "get", "level"}
	root := &cobra.Command{Use: "shop"}
	cli.Mount(root, framework.Options{Params: []config.Descriptor{level}})
	var out strings.Builder
	root.SetOut(&out)
	if err := root.Execute(); err != nil || out.String() != "-3\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func ExampleMount() {
	size := config.New("cache_size", config.MiB, "bytes to keep")
	root := &cobra.Command{Use: "shop"}
	commands := cli.Mount(root, framework.Options{Params: []config.Descriptor{size}})
	commands.Execute(context.Background(), []string{"--mca", "cache_size", "4k", "get", "cache_size"})
	// Output: 4096
}
