package watch

import (
	"os"
	"strings"
)

// IsMountedAlone reports whether a file is itself a mount point, as in a container. Only Linux can tell.
func IsMountedAlone(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	table, _ := os.ReadFile("/proc/self/mountinfo") // without it, there is no mount to find
	const mountPoint = 4
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > mountPoint && strings.ReplaceAll(fields[mountPoint], `\040`, " ") == path {
			return true
		}
	}
	return false
}
