package peers

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

type serviceSettings struct {
	Listen string
	DB     struct{ MaxConns int }
	Limit  *int
	Labels map[string]string
	Extra  json.RawMessage
}

func opensNothing(context.Context, *framework.Host) (int, error) { return 0, nil }

var (
	storage      = framework.NewOne[int]("storage", "keeps values")
	sinks        = framework.NewMany[int]("sink", "takes lines")
	serviceParts = []*framework.Component{
		storage.Component("disk", 1, opensNothing).Alias("files").Params(config.New("storage_disk_folder", "", "")),
		sinks.Component("file", 1, opensNothing).Named().Params(
			config.New("sink_file_path", "", ""), config.New("sink_file_tls_cert", "", ""), config.New("sink_file_keep", 1, "").Min(1),
		),
	}
	serviceParams = config.Bind("", serviceSettings{}).Params()
)

func runService(t *testing.T, file string, args ...string) (output string, status int) {
	root := &cobra.Command{Use: "service"}
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(&out)
	opts := framework.Options{Params: serviceParams, Standard: config.Standard{File: file, Expand: true}}
	status = cli.Mount(root, opts, serviceParts...).Execute(t.Context(), args)
	return out.String(), status
}

func TestSchemaOffersOneSpelling(t *testing.T) {
	type table struct{ Properties map[string]json.RawMessage }
	var schema struct {
		table
		Definitions map[string]table
	}
	text, _ := runService(t, "service.toml", "schema")
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string]table{
		"db_max_conns extra labels limit listen sink storage": schema.table,
		"folder priority verbose":                             schema.Definitions["storage_disk"],
		"keep path priority tls_cert verbose":                 schema.Definitions["sink_file"],
		"max_conns":                                           schema.Definitions["db"],
	} {
		if offered := strings.Join(slices.Sorted(maps.Keys(got.Properties)), " "); offered != want {
			t.Errorf("a table offers %q, want %q", offered, want)
		}
	}
}

func TestSchemaOfAServiceAgreesWithAStrictCheck(t *testing.T) {
	t.Setenv("SCHEMA_TEST_CONNS", "5")
	good := []string{
		`listen = ":80"`, `Listen = ":80"`, `LISTEN = ":80"`, `limit = ""`, `limit = 3`, `extra = {a = [1.5]}`,
		`db_max_conns = 1`, `db-max-conns = 1`, `db__max_conns = 1`, `db.max_conns = 1`, "[db]\nmax-conns = 1", "[DB]\nmaxConns = 1",
		`db.max_conns = "${SCHEMA_TEST_CONNS}"`, "[labels]\nAny = 'x'", `labels_team = "core"`,
		`storage = "disk"`, "[storage]\ninclude = ['files']\ndisk.folder = 'x'", "[storage.files]\nfolder = 'x'", `storage_disk_folder = "x"`,
		`mca_base_component_distill_checkpoint_ready = false`,
		"[sink.file]\nkeep = 2\n[sink.file.audit]\npath = 'a'\ntls.cert = 'c'\n[sink.file.paths]\n[sink.file.Two-Words]\nKEEP = 3",
		"[sink]\ninclude = ['file/audit']\n[sink.file.audit]", "[sink.file.tls]\ncert = 'c'",
	}
	bad := []string{
		`lisen = ":80"`, `litsen = ":80"`, "[storge.disk]\nfolder = 'x'", "[storage.dsik]\nfolder = 'x'", "[storage.disk]\nfoldr = 'x'",
		`storage_disk_foldr = "x"`, "[db]\nmax_con = 1", "[DB]\nmaxConns = 'many'", `limit = "none"`, `storage = "disk/a"`,
		"[sink.file.audit]\npth = 'a'", "[sink.file.audit]\nkeep = 0", "[sink.file.audit.inner]\npath = 'a'", "[sink.file]\npth = 'a'",
	}
	others := []string{"[other]\nkey = 1", "other_key = 1", "[storage.cloud]\nregion = 'x'"}
	for _, file := range []string{"service.toml", "mca-params.toml"} {
		schema, _ := runService(t, file, "schema")
		validate := validator(t, schema)
		path := filepath.Join(t.TempDir(), file)
		for i, text := range slices.Concat(good, bad) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			out, status := runService(t, file, "check", "--strict", path)
			if err, want := validate(text), i < len(good); (err == nil) != want || (status == 0) != want {
				t.Errorf("%s: %s\nwant valid = %t, but the schema says %.300v and check says %s", file, text, want, err, out)
			}
		}
		for _, text := range others {
			if err, shared := validate(text), file == "mca-params.toml"; (err == nil) != shared {
				t.Errorf("%s: %s\nwant valid = %t, got %v", file, text, shared, err)
			}
		}
	}
}

func TestSchemaPassesTheTablesOfARuntimeWithAnotherPrefix(t *testing.T) {
	root := &cobra.Command{Use: "service"}
	var schema strings.Builder
	root.SetOut(&schema)
	opts := framework.Options{Standard: config.Standard{File: "service.toml"}}
	cli.Mount(root, opts, framework.Under("a", serviceParts...)...).Execute(t.Context(), []string{"schema"})
	validate := validator(t, schema.String())
	for table, valid := range map[string]bool{"a_storage": true, "a.storage": true, "b_storage": true, "b.storage": true, "a_storge": false, "a.storge": false} {
		if err := validate("[" + table + ".disk]\nfolder = 'x'"); (err == nil) != valid {
			t.Errorf("[%s.disk]: want valid = %t, got %v", table, valid, err)
		}
	}
}
