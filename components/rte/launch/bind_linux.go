package launch

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cpuShares divides this process's CPUs evenly among the ranks, or returns nil if they are too few.
// Left alone, the kernel tends to put two ranks that wake each other on one CPU, where each then
// spins while the other cannot run.
func cpuShares(ranks int) []unix.CPUSet {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || ranks == 1 || allowed.Count() < ranks {
		return nil
	}
	type cpu struct{ number, socket, core int }
	var cpus []cpu
	for number := range 8 * int(unsafe.Sizeof(allowed)) {
		if allowed.IsSet(number) {
			cpus = append(cpus, cpu{number, topology(number, "physical_package_id"), topology(number, "core_id")})
		}
	}
	// The threads of a core, and the cores of a socket, stay together.
	slices.SortStableFunc(cpus, func(a, b cpu) int { return cmp.Or(a.socket-b.socket, a.core-b.core) })
	shares := make([]unix.CPUSet, ranks)
	for i, c := range cpus {
		shares[i*ranks/len(cpus)].Set(c.number)
	}
	return shares
}

// topology returns 0 where the system does not say, which leaves the CPUs in the order of their numbers.
func topology(cpu int, field string) (id int) {
	text, _ := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/%s", cpu, field))
	_, _ = fmt.Sscan(string(text), &id)
	return id
}

// startOn starts a process on some CPUs. It inherits them from this thread, so that its runtime
// sizes itself by them from the first instruction.
func startOn(cmd *exec.Cmd, cpus *unix.CPUSet) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var own unix.CPUSet
	if unix.SchedGetaffinity(0, &own) == nil && unix.SchedSetaffinity(0, cpus) == nil {
		defer func() { _ = unix.SchedSetaffinity(0, &own) }()
	}
	return cmd.Start()
}
