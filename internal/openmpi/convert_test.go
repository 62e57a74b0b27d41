package openmpi

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/internal/settings/tomlfile"
)

// converted returns the result with each warning as one !.
func converted(t *testing.T, c *Catalog, name, text string) string {
	t.Helper()
	result, warnings, err := c.Convert(t.Context(), write(t, filepath.Join(t.TempDir(), name), text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range warnings {
		before := result
		result = strings.Replace(result, "# warning: "+warning.Message+"\n", "!", 1)
		if result == before {
			t.Errorf("the result lacks %v", warning)
		}
	}
	return result
}

func TestConvertToTOML(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	for conf, want := range map[string]string{
		"## a\n\n// b\n/* c\n\n d\x1b */ pml = ob1\n":                "## a\n\n# b\n# c\n#\n#  d\\x1b\npml = 'ob1'\n",
		"btl_tcp_eager_limit = 32k # why\npml_ob1_use_all_rdma=true": "btl_tcp_eager_limit = '32k' # why\npml_ob1_use_all_rdma = true\n",
		"--mca pml ob1 -x A --mca btl_tcp_links 2\n":                 "!# --mca pml ob1 -x A --mca btl_tcp_links 2\npml = 'ob1'\nbtl_tcp_links = 2\n",
		"site.thing = 7\r\n":                                         "!'site.thing' = 7\n",

		// What Open MPI misreads stays so.
		"btl_tcp_links = 2.9\n":           "!!btl_tcp_links = 2\n",
		"btl_tcp_use_nagle = true\n":      "!!btl_tcp_use_nagle = 0\n",
		"pml_ob1_allocator = basic # c\n": "!!pml_ob1_allocator = 'basic # c' # c\n",
		"btl_tcp_if_include = \"eth0\"\n": "!!btl_tcp_if_include = ['\"eth0\"']\n",
		"btl = ^sm, tcp\n":                "!!btl = '^sm'\n",
		"; pml = ob1\n":                   "!# ; pml = ob1\npml = 'ob1'\n",
		"/* a\npml = ob1\n":               "!# /* a\n# pml = ob1\n",
		"memheap_include = buddy\n":       "!# memheap_include = buddy\n",
		"PML = ob1\n":                     "!!# PML = ob1\n",
		"pml = ucx\npml = ob1\n":          "!!# pml = ucx\npml = 'ob1'\n",
		"pml_ob1_allocator = caf\xe9\n":   "!# pml_ob1_allocator = caf\\xe9\n!# pml_ob1_allocator = caf\\xe9\n",
		"mca_base_param_files = a\n":      "!mca_base_param_files = 'a'\n",

		// Where it can use no value, the meaning is written.
		"pml_ob1_use_all_rdma = on\n":    "!!pml_ob1_use_all_rdma = true\n",
		"btl = tcp,self\r\n":             "!!btl = 'tcp,self'\n",
		"pml: ob1\n":                     "!# pml: ob1\n!pml = 'ob1'\n",
		"pml_ob1_use_all_rdma = maybe\n": "!!# pml_ob1_use_all_rdma = maybe\n",
	} {
		if got := converted(t, c, "a.conf", conf); got != want {
			t.Errorf("%q:\n got %q\nwant %q", conf, got, want)
		}
	}
}

func TestConvertToConf(t *testing.T) {
	const text = `# top

[btl] # table
include = [ # first
  "self", # me
  "tcp",
]
tcp.eager_limit = "1.5MiB" # big
tcp.if_include = ""
tcp.links = "many"
[pml.ob1]
allocator = "a\nbtl = sm"`
	const want = `# top

# table
# first
btl = self,tcp
# me
# big
btl_tcp_eager_limit = 1572864
btl_tcp_if_include =
!!# btl_tcp_links = many
!# pml_ob1_allocator = a\nbtl = sm
`
	if got := converted(t, catalogOf(t, inventedDump(t)), "a.toml", text); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// FuzzConvert asks for valid TOML with the same values, but for those that it says it repaired.
func FuzzConvert(f *testing.F) {
	for _, seed := range []string{
		"btl_tcp_links = 1.5 # c\r\n/* a\nb */ pml_ob1_allocator = 'v' // c", `--mca btl_tcp_if_include "x y" -x B=1 --mca pml "cm" `,
		"; btl_vader_eager_limit = 1k\nbtl_sm_eager_limit: 2k\n# opal_leave_pinned = on",
	} {
		f.Add(seed)
	}
	c, folder := catalogOf(f, inventedDump(f)), f.TempDir()
	f.Fuzz(func(t *testing.T, conf string) {
		path := write(t, filepath.Join(folder, "a.conf"), conf)
		text, _, err := c.Convert(t.Context(), path, Options{})
		if err != nil {
			return
		}
		if _, err := tomlfile.Read([]byte(text)); err != nil && len(conf) < 1000 {
			t.Fatalf("%v in\n%s", err, text)
		}
		after := c.LoadFile(t.Context(), write(t, filepath.Join(folder, "a.toml"), text), Options{})
		for _, before := range c.LoadFile(t.Context(), path, Options{}).Settings() {
			repaired := strings.Contains(text, "gets its likely meaning") || strings.Contains(text, "no clear meaning") || before.Type == "filter"
			if s, _ := after.Lookup(before.Name); s.Value != before.Value && !repaired {
				t.Fatalf("%s was %q and is %q in\n%s", s.Name, before.Value, s.Value, text)
			}
		}
	})
}
