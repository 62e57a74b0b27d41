package source

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/watch"
)

func inventedCatalog(t *testing.T) *params.Catalog {
	t.Helper()
	dump, err := os.Open("../testdata/invented.txt")
	if err != nil {
		t.Fatal(err)
	}
	defer dump.Close()
	var c params.Catalog
	if err := c.ReadDump(dump); err != nil {
		t.Fatal(err)
	}
	return &c
}

func TestParseGivesWhatWasMeantAndWhatOpenMPIUses(t *testing.T) {
	c := inventedCatalog(t)
	for _, test := range []struct{ file, text, want string }{
		{"a.conf", "\nbtl_tcp_links = 2k # why\n", `2: btl_tcp_links meant "2k", gets "2k # why", uses "2048", refused false`},
		{"a.conf", "pml_ob1_use_all_rdma = on\n", `1: pml_ob1_use_all_rdma meant "on", gets "on", uses "on", refused true`},
		{"a.toml", "[btl]\nexclude = ['TCP']", `2: btl meant "^tcp", gets "^tcp", uses "^tcp", refused false`},
	} {
		set, ok := Parse(c, config.Origin{Kind: config.KindFile, Name: test.file}, "", watch.Content{Data: []byte(test.text)}, nil)
		if !ok || len(set.Entries) != 1 || len(set.Problems) != 0 {
			t.Fatalf("%q: got %+v", test.text, set)
		}
		e := set.Entries[0]
		if got := fmt.Sprintf("%d: %s meant %q, gets %q, uses %q, refused %t", e.Origin.Line, e.Key, e.Intended, e.Raw, e.Used, e.Refused); got != test.want {
			t.Errorf("%q:\n got %s\nwant %s", test.text, got, test.want)
		}
	}
}

func TestALaunchersVariablesAreSkippedOnlyInAJob(t *testing.T) {
	c := inventedCatalog(t)
	for rank, want := range map[string][]string{"": {"num_restarts", "pml"}, "0": {"pml"}} {
		environ := []string{"OMPI_COMM_WORLD_RANK=" + rank, Prefix + "num_restarts=0", Prefix + "pml=ob1"}
		var keys []string
		for _, e := range Read(t.Context(), c, Options{Environ: environ}).Entries {
			if e.Rank == RankVariables {
				keys = append(keys, e.Key)
			}
		}
		if !slices.Equal(keys, want) {
			t.Errorf("rank %q: got %q, want %q", rank, keys, want)
		}
	}
}
