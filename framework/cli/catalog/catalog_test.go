package catalog

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

func TestCommands(t *testing.T) {
	dump, err := os.ReadFile("../../../internal/openmpi/testdata/invented.txt")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	for name, text := range map[string]string{
		"good.toml": "[btl.tcp]\neager_limit = '1.5MiB'\nuse_nagle = true\n", "bad.toml": "btl_tcp_links = 'x'\n",
		"odd.toml": "btl_tcp_bandwidth_br-0 = 1\n", "site.conf": "btl_tcp_eager_limit = 128 k\n", "other.conf": "site_thing = 1\n",
		"old.conf": "btl = self,vader\nplm = rsh\n", "job.sh": "cd /\nmpirun --mca btl_tcp_links 1.5 a.out\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string // a part of it, or after a ! what it must lack
	}{
		{"--catalog - --file site.conf get btl.tcp.eager_limit", 0, "128\n", "reads it as 128"},
		{"--catalog - --file bad.toml get btl", 1, "!\n", "bad.toml:1: error"},
		{"--catalog - --file missing.conf get btl", 1, "!\n", "cannot be read"},
		{"--catalog - get btl_tcp_link", 1, "!\n", "did you mean btl_tcp_links?"},
		{"--catalog - explain btl_tcp_links", 0, "not known", "!\n"},
		{"--catalog - params --search ONCE", 0, "btl_tcp_eager_limit", "!\n"},
		{"--catalog - params --search once", 0, "!btl_sm", "!\n"},
		{"--catalog - --mca btl ^vader components btl", 0, "excluded   btl = ^vader (--mca btl)", "!\n"},
		{"--catalog - check site.conf good.toml", 1, "3 settings checked, 0 unknown to this Open MPI: 1 error", "!\n"},
		{"--catalog - check --format conf good.toml", 1, "good.toml:1: error", "!\n"},
		{"--catalog - check other.conf", 0, "1 warning", "!\n"},
		{"--catalog - check --strict other.conf", 1, "1 error", "!\n"},
		{"--catalog - check --strict --allow x,site_* other.conf", 0, "0 errors", "!\n"},
		{"--catalog - check --allow [", 2, "!\n", "syntax error in pattern"},
		{"get --no-mpirun btl", 2, "!\n", "needs --catalog"},
		{"--catalog - get --no-mpirun mca_base_param_files", 0, "/home/u/.openmpi/mca-params.conf,", "!\n"},
		{"--catalog - get mca_base_param_files", 0, "!.openmpi", "!\n"},
		{"check --allow x", 2, "!\n", "needs --catalog"},
		{"--catalog - --file good.toml env", 0, "export OMPI_MCA_btl_tcp_eager_limit='1572864'\n", "good.toml:3: warning: btl_tcp_use_nagle is left out"},
		{"--catalog - --file odd.toml env", 0, "!\n", "a shell cannot export it"},
		{"--catalog - --file bad.toml env", 1, "!\n", "error"},
		{"--catalog - convert site.conf", 0, "\nbtl_tcp_eager_limit = 128\n", "site.conf:1: warning"},
		{"--catalog - convert --to conf good.toml", 0, "btl_tcp_use_nagle = 1\n", "!\n"},
		{"--catalog - convert --to conf site.conf", 2, "!\n", ".toml"},
		{"--catalog - convert missing.conf", 1, "!\n", "cannot be read"},
		{"--catalog - upgrade old.conf", 0, "\nbtl = self,sm\n", "old.conf:2: warning: plm moves to PRRTE's file as plm = ssh"},
		{"--catalog - upgrade --prte old.conf", 0, "plm = ssh\n", "!\n"},
		{"--catalog - upgrade good.toml", 2, "!\n", "want a .conf file"},
		{"--catalog - check job.sh", 1, "job.sh:2: error: btl_tcp_links", "!\n"},
		{"--catalog - --file bad.toml init -", 0, "!mca_base_param_files", "!\n"},
		{"--catalog - init -", 0, `"mca --catalog DUMP params"`, "!\n"},
		{"--catalog - params btl_tcp_links", 0, ":9 (dump)", "!\n"},
		{"--catalog - init -", 0, "!# links =", "!\n"},
		{"--catalog - watch", 2, "!\n", "cannot be used with --catalog"},
		{"--catalog site.conf check", 1, "!\n", "ompi_info --all --parsable"},
		{"exec", 2, "!\n", "want a command"},
		{"env", 1, "!\n", "no ompi_info on PATH"},
	} {
		root := &cobra.Command{Use: "mca"}
		commands := cli.Mount(root, framework.Options{Standard: config.Standard{Environ: []string{"OMPI_MCA_btl_tcp_use_nagle=0", "HOME=/home/u"}}})
		Mount(root, commands)
		var stdout, stderr strings.Builder
		root.SetIn(strings.NewReader(string(dump)))
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		status := commands.Execute(t.Context(), strings.Fields(c.line))
		if status != c.status || !matches(stdout.String(), c.stdout) || !matches(stderr.String(), c.stderr) {
			t.Errorf("%s: status %d\n%s\n%s\nwant %+v", c.line, status, &stdout, &stderr, c)
		}
	}
}

func matches(text, want string) bool {
	part, negated := strings.CutPrefix(want, "!")
	return strings.Contains(text, part) != negated
}
