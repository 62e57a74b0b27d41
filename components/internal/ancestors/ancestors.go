// Package ancestors looks at the processes above a rank. Outside Linux it sees only the parent.
package ancestors

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
)

// rankVariables are those in which the launchers give a process its rank.
var rankVariables = []string{"PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}

// Launcher returns the process that started this rank, and the child of it from which this process
// descends. The launcher is the nearest ancestor that lacks this process's rank variables: those in
// between are wrappers, such as a script. Without any such variable, it is the parent.
func Launcher() (launcher, child int) {
	launcher, child = os.Getppid(), os.Getpid()
	names := slices.DeleteFunc(slices.Clone(rankVariables), func(name string) bool { return os.Getenv(name) == "" })
	for len(names) > 0 && SharesVariables(launcher, names...) {
		above, err := Parent(launcher)
		if err != nil || above == 0 {
			break
		}
		launcher, child = above, launcher
	}
	return launcher, child
}

// SharesVariables reports whether a process started with this one's values of all the named variables.
// That is false of another user's process.
func SharesVariables(pid int, names ...string) bool {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	environ := strings.Split(string(data), "\x00")
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(environ, name+"="+os.Getenv(name)) })
}

// Parent returns the parent of a process.
func Parent(pid int) (parent int, err error) {
	if pid == os.Getpid() {
		return os.Getppid(), nil
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var state string
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent, err
}
