package progress

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTightestQuota(t *testing.T) {
	for name, c := range map[string]struct {
		memberships string
		files       map[string]string
		want        float64
	}{
		"none":       {"0::/a\n", map[string]string{"a/cpu.max": "max 100000\n"}, 0},
		"own":        {"0::/a/b\n", map[string]string{"a/cpu.max": "400000 100000\n", "a/b/cpu.max": "150000 100000\n"}, 1.5},
		"above":      {"0::/a/b\n", map[string]string{"a/cpu.max": "50000 100000\n", "a/b/cpu.max": "max 100000\n"}, 0.5},
		"no cgroups": {"", nil, 0},
		"version 1, in a container": {
			"3:cpuset:/x\n2:cpu,cpuacct:/docker/x\n0::/\n",
			map[string]string{"cpu,cpuacct/cpu.cfs_quota_us": "200000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}, 2,
		},
		"version 1, none": {"1:cpu:/\n", map[string]string{"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 0},
	} {
		root := t.TempDir()
		for file, text := range c.files {
			path := filepath.Join(root, file)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := tightestQuota(c.memberships, root); got.CPUs != c.want {
			t.Errorf("%s: got %v CPUs, want %v", name, got.CPUs, c.want)
		}
	}
}
