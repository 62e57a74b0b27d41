package openmpi

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestExport(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	for s, want := range map[site]string{
		{toml: "[btl]\nexclude = ['sm', 'TCP']\ntcp.use_nagle = true"}:             "btl=^sm,tcp|btl_tcp_use_nagle=1",
		{toml: "btl_tcp_if_include = 'a, b'\nmpi_ft_period = 1e-3"}:                "btl_tcp_if_include=a,b|mpi_ft_period=0.001",
		{flags: "BTL.tcp.eager_limit=1.5MiB", toml: "btl_tcp_links = 2"}:           "btl_tcp_eager_limit=1572864|btl_tcp_links=2",
		{toml: "btl_sm_eager_limit = '8k'", variables: "btl_vader_eager_limit=1k"}: "",
		{toml: "site_flag = true\nplm_rsh_agent = 'ssh'"}:                          "site_flag=1|PRTE_MCA_plm_ssh_agent=ssh",
		{toml: "plm_rsh_agent = 'ssh'", variables: "PRTE_MCA_plm_ssh_agent=rsh"}:   "",
		{toml: "'a=b' = 1\nmca_base_param_files = 'x'"}:                            "",

		// Several old names have one successor, and PRRTE has other launchers.
		{toml: "orte_rsh_agent = 'a'\nplm_ssh_agent = 'a'", flags: "plm_rsh_agent=b"}: "PRTE_MCA_plm_ssh_agent=b",
		{toml: "plm_ssh_agent = 'a'", variables: "plm_rsh_agent=b"}:                   "",
		{toml: "plm = 'isolated'"}:      "PRTE_MCA_plm=ssh",
		{toml: "plm = '^rsh,isolated'"}: "PRTE_MCA_plm=^ssh,isolated",

		// Names that the catalog lacks still have our syntax.
		{toml: "memheap.include = ['buddy']\nras.exclude = ['tm', 'pbs']"}: "memheap=buddy|PRTE_MCA_ras=^tm,pbs",
		{toml: "plm.rsh.args = ['-p', '22']\noob.tcp.sndbuf = '1.5MiB'"}:   "PRTE_MCA_oob_tcp_sndbuf=1572864|PRTE_MCA_plm_ssh_args=-p 22",
		{toml: "[[upstreams]]\nport = 1"}:                                  `upstreams=[{"port":1}]`,

		// An unquoted number may be meant as text.
		{toml: "a = 0x1f\nb = 1.10\nc = 1_000"}: "a=0x1f|b=1.10|c=1000",

		// A weaker source must not win by its spelling.
		{toml: "btl_sm_eager_limit = '8k'", system: "btl_vader_eager_limit = 1k\n"}: "btl_sm_eager_limit=8192|btl_vader_eager_limit=8192",
		{flags: "pml=ob1", variables: "ompi_pml=ucx"}:                               "ompi_pml=ob1|pml=ob1",
	} {
		variables, _ := c.Export(t.Context(), s.options(t))
		if got := strings.ReplaceAll(strings.Join(variables, "|"), "OMPI_MCA_", ""); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", s, got, want)
		}
	}
}

func TestFilesReplaceOnlyTheirOwnKind(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	opts := site{system: "btl_tcp_links = 1\n", toml: "pml = 'ob1'"}.options(t)
	first := write(t, filepath.Join(t.TempDir(), "a.conf"), "pml = ucx\nbtl = self,tcp\n")
	last := write(t, filepath.Join(t.TempDir(), "b.conf"), "btl = self,sm\n")
	opts.Files = append(opts.Files, first, last)
	variables, report := c.Export(t.Context(), opts)
	if want := []string{"OMPI_MCA_mca_base_param_files=" + last + "," + first, "OMPI_MCA_pml=ob1"}; !slices.Equal(variables, want) {
		t.Errorf("got %q, want %q", variables, want)
	}
	for name, want := range map[string]string{"pml": "ob1", "btl": "self,sm", "btl_tcp_links": "4"} {
		if s, _ := report.Lookup(name); s.Value != want {
			t.Errorf("%s is %q, want %q", name, s.Value, want)
		}
	}
}
