package progress

import (
	"math/big"
	"unsafe"

	"golang.org/x/sys/unix"
)

// yieldCPU lets another process run, if one is waiting for this CPU.
func yieldCPU() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

func allowedCPUs() *big.Int {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set)
	cpus := new(big.Int)
	for cpu := range 8 * int(unsafe.Sizeof(set)) {
		if set.IsSet(cpu) {
			cpus.SetBit(cpus, cpu, 1)
		}
	}
	return cpus
}
