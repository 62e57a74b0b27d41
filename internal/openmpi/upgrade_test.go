package openmpi

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func withoutComments(text string) string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return line[0] == '#' })
	return strings.Join(lines, "")
}

func TestUpgradeRefusesAScript(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "job"), "#!/bin/sh\nexport OMPI_MCA_plm=rsh\n")
	if got, err := catalogOf(t, inventedDump(t)).Upgrade(t.Context(), path, Options{}); err == nil {
		t.Errorf("got %+v", got)
	}
}

func TestUpgrade(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	const mapping = "rmaps_default_mapping_policy = "
	for _, test := range []struct{ old, library, prrte, note string }{
		{"pml = ob1\n\n-x A\n", "pml = ob1\n\n-x A\n", "", ""},
		{"\ufeffpml = ob1\r\n", "pml = ob1\n", "", "LF line ends"},
		{"btl = self,vader,openib\n", "btl = self,sm\n", "", "pml = ucx"},
		{"btl = ^sm,tcp\n", "btl = ^tcp\n", "", "sm was unused"},
		{"btl = ^tcp\nbtl = ^openib\n", "", "", "a later line sets it"},
		{"btl_base_exclude = vader\n", "btl_base_exclude = sm\n", "", "becomes"},
		{"btl_sm_eager_limit = 1k\nbtl_vader_eager_limit = 2k\n", "btl_sm_eager_limit = 2k\n", "", "version 4.1 ignores"},
		{"btl_tcp_links = 1.5\n", "btl_tcp_links = 1.5\n", "", "reads it as 1"},
		{"# our wrapper\nplm_rsh_agent = ssh -q\n", "", "# our wrapper\nplm_ssh_agent = ssh -q\n", "moves to PRRTE's file"},
		{"/* a\n*/ plm = rsh\n", "/* a\n*/\n", "plm = ssh\n", "moves"},
		{"--mca plm rsh --mca pml ob1\n", "pml = ob1\n", "plm = ssh\n", "moves"},
		{"orte_tag_output = 1\n", "", "", "no successor"},
		{"rmaps_base_ranking_policy = core\n", "", "", "no successor"},
		{"rmaps_base_oversubscribe = 0\n", "", "", "it is off"},
		{"rmaps_base_oversubscribe = 1\nrmaps_base_mapping_policy = slot\n", "", mapping + "slot:oversubscribe\n", "moves"},
		{"rmaps_base_mapping_policy = ppr:2:socket:pe=2,span\n", "", mapping + "ppr:2:package:pe=2:span\n", "moves"},
		{"hwloc_base_report_bindings = true\nrmaps_base_display_map = 1\n", "", "display = bind,map\n", "moves"},
		{"hwloc_base_binding_policy = socket\n", "", "hwloc_default_binding_policy = package\n" +
			"# Version 5 binds a process only within the object that it was mapped to.\n" + mapping + "package\n", "moves"},
	} {
		got, err := c.Upgrade(t.Context(), write(t, filepath.Join(t.TempDir(), "a.conf"), test.old), Options{})
		if err != nil || withoutComments(got.Library) != test.library || got.PRRTE != test.prrte {
			t.Errorf("%q: got %+v, %v", test.old, got, err)
		}
		if (test.note == "") != (got.Notes == nil) || got.Notes != nil && !strings.Contains(got.Notes[0].Message, test.note) {
			t.Errorf("%q: want %q in %v", test.old, test.note, got.Notes)
		}
		for line := range strings.Lines(strings.NewReplacer("\ufeff", "", "\r", "", "*/", "").Replace(test.old)) {
			if !strings.Contains(got.Library, line) {
				t.Errorf("%q is lost in %q", line, got.Library)
			}
		}
	}
}
