package progress

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// cpuQuota cannot use GOMAXPROCS, which is never below 2 for a quota's sake and hides it from a bound rank.
func cpuQuota() Quota { return tightestQuota(textOf("/proc/self/cgroup"), "/sys/fs/cgroup") }

// tightestQuota looks at the control groups that a process is a member of, and at all above them.
// In a container only the upper folders may exist, since its own group is mounted as the root.
func tightestQuota(memberships, root string) (tightest Quota) {
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		controllers, group := fields[1], filepath.Join("/", fields[2])
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu") {
			continue
		}
		for ; ; group = filepath.Dir(group) {
			q := quotaIn(filepath.Join(root, controllers, group))
			if q.CPUs > 0 && (tightest.CPUs == 0 || q.CPUs <= tightest.CPUs) {
				tightest = q
			}
			if group == "/" {
				break
			}
		}
	}
	return tightest
}

// quotaIn reads a group of version 2, or else of version 1. Without a limit these hold "max" and -1.
func quotaIn(folder string) Quota {
	text := textOf(folder+"/cpu.max") + textOf(folder+"/cpu.cfs_quota_us") + textOf(folder+"/cpu.cfs_period_us")
	var allowed, period float64
	var info unix.Stat_t
	if _, err := fmt.Sscan(text, &allowed, &period); err != nil || allowed <= 0 || period <= 0 || unix.Stat(folder, &info) != nil {
		return Quota{}
	}
	return Quota{Group: info.Ino, CPUs: allowed / period}
}

// textOf returns nothing for a file that cannot be read, which thus sets no limit.
func textOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
