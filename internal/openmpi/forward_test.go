package openmpi

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMpirunForwardsTheUsersFile(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	s := site{user: "pml_ob1_priority = 3\n"}
	opts := s.options(t)
	opts.Files = append(opts.Files, write(t, filepath.Join(t.TempDir(), "five.conf"), "pml_ob1_priority = 5\n"))
	report := c.Load(t.Context(), opts)
	expect(t, s, report.Problems, `warning: it has no effect under mpirun, which gives the job pml_ob1_priority = "3"`)
	if got, _ := report.Lookup("pml_ob1_priority"); got.Value != "3" {
		t.Errorf("under mpirun: got %s", got.Value)
	}
	opts.WithoutMpirun = true
	if got, _ := c.Load(t.Context(), opts).Lookup("pml_ob1_priority"); got.Value != "5" {
		t.Errorf("without mpirun: got %s", got.Value)
	}
}

func TestOMPIHOMETurnsTheOverrideFileOff(t *testing.T) {
	s := site{override: "pml_ob1_priority = 7\n", variables: "OMPIHOME=/nonexistent|pml_ob1_priority=2"}
	report := catalogOf(t, inventedDump(t)).Load(t.Context(), s.options(t))
	expect(t, s, report.Problems, "warning: OMPIHOME turns off every file")
	if got, _ := report.Lookup("pml_ob1_priority"); got.Value != "2" {
		t.Errorf("got %s", got.Value)
	}
}

func TestABuildCanLackTheUsersFile(t *testing.T) {
	dump := strings.ReplaceAll(inventedDump(t), "5.0.11", "4.1.4")
	s := site{user: "pml_ob1_priority = 3\n", system: "pml_ob1_priority = 4\n"}
	for arguments, want := range map[string]string{
		"'--disable-per-user-config-files' '--with-ucx'":                     "4",
		"'--enable-per-user-config-files=no'":                                "4",
		"'--disable-per-user-config-files' '--enable-per-user-config-files'": "3",
	} {
		c := catalogOf(t, "config:cli: "+arguments+"\n"+dump)
		if got, _ := c.Load(t.Context(), s.options(t)).Lookup("pml_ob1_priority"); got.Value != want {
			t.Errorf("%s: got %s, want %s", arguments, got.Value, want)
		}
	}
}
