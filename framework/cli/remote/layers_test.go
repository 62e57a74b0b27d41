package remote_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/remote"
	"github.com/mca/mca/framework/inspect"
)

const layeredFile = `port = 1
[probe.file]
every = 1
labels.site = "x"
[probe.file.disk1]
path = "a"
[probe.file.disk-2]
path = "b"
every = 5
labels.team = "core"
[routes.billing]
url = "one"
token = "hunter2"
`

// A layered is a running program whose main file lies below a file of every other kind.
type layered struct {
	*testing.T
	rt   *framework.Runtime
	opts framework.Options
	url  string
}

var fileProbe = framework.NewMany[int]("probe", "").Component("file", 1, opens).Named().Params(
	config.New("probe_file_path", "", "").Required(), config.New("probe_file_every", 0, ""),
	config.New("probe_file_key", "", "").Secret(), config.New("probe_file_labels", map[string]string{}, "").Merge(),
)

func startLayered(t *testing.T) layered {
	t.Chdir(t.TempDir())
	for _, folder := range []string{"etc", "conf.d", "secrets", "empty"} {
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for path, text := range map[string]string{
		"etc/app.toml": layeredFile, "etc/app-override.toml": "# nothing", ".env": "# nothing",
		"conf.d/10.toml": "routes.billing.weight = 2", "secrets/probe_file_disk1_key": "sesame99",
	} {
		save(t, path, text)
	}
	p := layered{T: t, opts: framework.Options{
		Params: []config.Descriptor{config.New("port", 0, ""), config.New("routes", map[string]route{}, "").Merge()},
		Logger: new(zerolog.Nop()),
		Standard: config.Standard{
			Prefix: "APP_", File: "app.toml", SystemFolder: "etc", Args: []string{}, Environ: []string{"APP_PORT=2"},
			Layers: []config.Source{config.Glob("conf.d/*.toml"), config.Dir("secrets"), config.Dir("empty"), config.DotEnv("APP_", ".env")},
		},
	}}
	var err error
	if p.rt, err = framework.Open(t.Context(), p.opts, fileProbe); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.rt.Close(context.Background()) })
	p.url = serve(t, inspect.Handler(p.rt).ServeHTTP)
	return p
}

func (p layered) run(line, stdin string) string {
	var out strings.Builder
	root := &cobra.Command{Use: "app"}
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&out)
	commands := cli.Mount(root, p.opts, fileProbe)
	remote.Mount(root)
	commands.Execute(p.Context(), strings.Fields(line))
	return out.String()
}

func summary(diff framework.Difference) string {
	var words []string
	for _, c := range diff.Changes {
		words = append(words, c.Name)
	}
	for _, c := range diff.Outranked {
		words = append(words, "outranked "+c.Name)
	}
	for _, m := range diff.Modules {
		words = append(words, m.Action+" "+m.Module)
	}
	for _, p := range diff.Problems {
		words = append(words, string(p.Severity)+" "+p.Name)
	}
	return strings.Join(words, ", ")
}

func TestEveryFormOfDiffReplacesTheMainFile(t *testing.T) {
	p := startLayered(t)
	for _, edit := range []struct{ from, to, want string }{
		{"", "", ""},
		{"port = 1", "port = 3", "outranked port"},
		{"every = 1", "every = 2", "probe_file_every, reopen probe/file/disk1"},
		{"every = 5", "", "probe_file_disk_2_every, reopen probe/file/disk-2"},
		{`"x"`, `"y"`, "probe_file_labels, probe_file_disk_2_labels, reopen probe/file/disk-2, reopen probe/file/disk1"},
		{`path = "a"`, "", "error probe_file_disk1_path"},
		{"[probe.file.disk1]\npath = \"a\"", "", "error probe_file_disk1_key"},
	} {
		text := strings.Replace(layeredFile, edit.from, edit.to, 1)
		save(t, "new.toml", text)
		if diff, err := p.rt.Diff(t.Context(), "new.toml"); err != nil || summary(diff) != edit.want {
			t.Errorf("%+v: Diff gives %q, %v", edit, summary(diff), err)
		}
		for _, line := range []string{"diff new.toml", "diff -", "diff new.toml --url " + p.url, "diff - --url " + p.url} {
			var diff framework.Difference
			out := p.run(line+" --json", text)
			if err := json.Unmarshal([]byte(out), &diff); err != nil || summary(diff) != edit.want {
				t.Errorf("%+v: %s gives %q, %v:\n%s", edit, line, summary(diff), err, out)
			}
		}
	}
}

func TestWhatTheCommandsSayOfInstancesAndMergedTables(t *testing.T) {
	p := startLayered(t)
	for _, c := range []struct{ line, stdin, want, unwanted string }{
		{"params probe_file_path", "", "default", "required"},
		{"params probe_file_path --url " + p.url, "", "default", "required"},
		{"params probe.file.disk-2", "", "probe_file_disk_2_path", "disk1"},
		{"explain probe_file_disk1_every", "", "inherited from  probe_file_every", "outranks"},
		{"explain probe_file_disk_2_every", "", "1 from etc/app.toml:3", "inherited"},
		{"explain probe_file_disk_2_labels", "", "site from etc/app.toml:4", "outranks"},
		{"params --toml", "", "routes.billing.token is left out, since it holds a secret. See etc/app.toml:13.", "hunter2"},
		{"diff -", strings.Replace(layeredFile, `"one"`, `"two"`, 1), `"one" -> "two" (standard input:12)`, "conf.d"},
		{"diff -", strings.Replace(layeredFile, `path = "a"`, "", 1), "APP_PROBE_FILE_DISK1_PATH, or path in the table at standard input:5", "secrets"},
		{"diff missing.toml", "", "missing.toml: no such file", "rejected"},
		{"diff - -", "", "only once", "rejected"},
		{"check --mca probe_file_disk3_path c", "", "error: unknown setting probe_file_disk3_path; probe_file has no instance disk3", "0 errors"},
		{"check -", "[[probe.file]]\npath = 'a'", "each instance is a table with a name of its own", "0 errors"},
		{"init -", "", "add a table [probe.file.NAME] for each", "disk1"},
	} {
		if out := p.run(c.line, c.stdin); !strings.Contains(out, c.want) || strings.Contains(out, c.unwanted) {
			t.Errorf("%s: want %q and no %q in:\n%s", c.line, c.want, c.unwanted, out)
		}
	}
}
