package peers

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/cobra"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/catalog"
	"github.com/mca/mca/tests/need"
)

var shopParams = []config.Descriptor{
	config.New("shop_mode", "fast", "").Choices("fast", "safe"),
	config.New("shop_lanes", 2, "").Choices(1, 2, 4),
	config.New("shop_port", 80, "").Min(1).Max(65535).Synonym("shop_socket").Deprecated("shop_old_port"),
	config.New("shop_wait", time.Second, ""),
	config.New("shop_ratio", 0.5, "").Max(1),
	config.New("shop_name", "", ""),
	config.New("shop_days", []string{}, "").Choices([]string{"mon", "tue"}),
	config.New("shop_rights", 1, "").Flags(map[string]int{"read": 1, "write": 2}),
	config.New("shop_tenants", map[string]map[string]int{}, ""),
	config.New("shop_token", "hunter2", "").Secret(),
}

func runShop(t *testing.T, args ...string) (output string, status int) {
	root := &cobra.Command{Use: "shop"}
	commands := cli.Mount(root, framework.Options{Params: shopParams}, job.Components()...)
	catalog.Mount(root, commands)
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(&out)
	status = commands.Execute(t.Context(), args)
	return out.String(), status
}

// validator compiles a schema, which also checks it against its draft, and judges TOML by it.
func validator(t *testing.T, schema string) func(text string) error {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err != nil {
		t.Fatalf("%v in %.500s", err, schema)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("settings.json", document); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("settings.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		tree := map[string]any{}
		if err := toml.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		encoded, err := json.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(instance)
	}
}

func TestSchemaAgreesWithCheck(t *testing.T) {
	schema, _ := runShop(t, "schema")
	if strings.Contains(schema, "hunter2") {
		t.Error("the schema shows a secret")
	}
	validate := validator(t, schema)
	starter, _ := runShop(t, "init", "--level", "9", "-")
	sample, err := os.ReadFile("../../mca-params.toml")
	if err != nil {
		t.Fatal(err)
	}
	good := []string{
		starter, strings.ReplaceAll(starter, "\n# ", "\n"), string(sample),
		`pml_ob1_free_list_max = 8`, `pml.ob1.free_list_max = 8`, "[pml.ob1]\nfree_list_max = 8", "[pml]\nob1_free_list_max = 8",
		"[pml_ob1.free_list]\nmax = 8", `pml = {ob1 = {free_list_max = "8"}}`, "[pml.ob1]\nFree_List_Max = 8", `PML_OB1_PRIORITY = 3`,
		`btl = "self, TCP"`, `btl = "^sm,openib"`, `btl = ["self", "vader"]`, `btl = ["^sm", "openib"]`, `btl = ""`,
		"[btl]\ninclude = [\"self\", \"tcp\"]\n[btl.tcp]\neager_limit = \"32KiB\"", `btl.exclude = ["openib"]`, `btl_base_exclude = "sm"`,
		`btl_tcp_eager_limit = 32768`, `btl_tcp_eager_limit = "0.5 m"`, `btl_tcp_eager_limit = "0x8000"`, `btl.vader.priority = 5`,
		`btl_base_verbose = "DEBUG"`, `btl_base_verbose = 33`, `mpi_leave_pinned = "auto"`, `mpi_leave_pinned = true`, `opal_leave_pinned = 1`,
		`shmalloc_use_modex = "Off"`, `shop_mode = "SAFE"`, `shop_lanes = 4`, `shop_socket = 1`, `shop.old.port = 65535`, `shop_wait = "1h 30m"`,
		`shop_ratio = 1`, `shop_name = 7`, `shop_days = ["mon"]`, `shop_days = "mon,tue"`, `shop_rights = ["read", 2]`, `shop_rights = "read,write"`,
		"[shop.tenants.Acme]\nseats = 1", `orte_tmpdir_base = "/tmp"`, "[btl.openib]\nif_include = 1", "[other]\nkey = [1]", `btl_openib_x = 1`,
	}
	bad := []string{
		"[pml.ob1]\nfree_list_mx = 8", `pml.ob1.free_list.mx = 8`, `pml_ob1_free_list_mx = 8`, `btl_vader_typo = 1`, "[btl]\ninclde = [\"tcp\"]",
		`btl.include = ["tpc"]`, `btl = "self,tpc"`, `btl = "self,^tcp"`, `btl = true`, `btl.tcp = 1`,
		`btl_tcp_eager_limit = "lots"`, `btl_tcp_eager_limit = -1`, `btl_tcp_eager_limit = true`, `btl_tcp_eager_limit = [1]`,
		`pml_ob1_priority = 1.5`, `btl_base_verbose = 101`, `btl_base_verbose = "loud"`, `mpi_leave_pinned = "maybe"`, `shmalloc_use_modex = "auto"`,
		`shop_mode = "slow"`, `shop_lanes = 3`, `shop_socket = 0`, `shop_port = 65536`, `shop_wait = 5`, `shop_wait = "5"`, `shop_ratio = 1.5`,
		`shop_name = 1.10`, `shop_name = ["a"]`, `shop_days = ["sun"]`, `shop_rights = "read,exec"`, `shop_tenants = 1`, `shop.prot = 1`,
	}
	path := filepath.Join(t.TempDir(), "case.toml")
	for i, text := range append(good, bad...) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		out, status := runShop(t, "check", path)
		if err, want := validate(text), i < len(good); (err == nil) != want || (status == 0) != want {
			t.Errorf("%.200s\nwant valid = %t, but the schema says %v and check says %s", text, want, err, out)
		}
	}
}

func TestSchemaOfARealCatalog(t *testing.T) {
	dump, err := exec.Command(need.Program(t, "ompi_info"), "--all", "--parsable").Output()
	path := filepath.Join(t.TempDir(), "dump.txt")
	if err != nil || os.WriteFile(path, dump, 0o600) != nil {
		t.Fatal("cannot make a dump: ", err)
	}
	schema, _ := runShop(t, "--catalog", path, "schema")
	validate := validator(t, schema)
	starter, _ := runShop(t, "--catalog", path, "init", "--level", "9", "-")
	for text, valid := range map[string]bool{
		strings.ReplaceAll(starter, "\n# ", "\n"):                                                              true,
		"[btl]\nexclude = ['tcp']\n[btl.tcp]\neager_limit = '1.5MiB'\nif_include = ['eth0']\nuse_nagle = true": true,
		"btl_tcp_bandwidth_eth0 = 10":                                                                          true,
		"btl.tcp.eager_limit = 'large'":                                                                        false,
		"btl.include = ['tpc']":                                                                                false,
		"coll_tuned_bcast_algorithm = 'the fast one'":                                                          false,
	} {
		if err := validate(text); (err == nil) != valid {
			t.Errorf("%.200q: %.500v", text, err)
		}
	}
}
