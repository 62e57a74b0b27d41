package ob1

import "golang.org/x/sys/unix"

// yieldCPU lets another process run, if one is waiting for this CPU.
func yieldCPU() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
