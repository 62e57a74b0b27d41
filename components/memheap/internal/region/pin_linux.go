package region

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file all its pages now, where a lack of them is an error and not a fatal signal.
func allocate(file *os.File, size int) error {
	for {
		// A signal interrupts it, and the pages that it has allocated stay.
		if err := unix.Fallocate(int(file.Fd()), 0, 0, int64(size)); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fallocate", err)
		}
	}
}

// mapPinned maps a region whose pages all exist, and never leave RAM.
func mapPinned(size int) (*Region, error) {
	r, err := Map(size, PreferHugePages)
	if err != nil {
		return nil, err
	}
	r.Pinned = true
	if r.Huge { // which are allocated already, and are never swapped out
		return r, nil
	}
	if err := lock(r.Bytes); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func lock(b []byte) error {
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return os.NewSyscallError("sysinfo", err)
	}
	// No limit binds root, for whom the kernel would kill processes to make room.
	if ram := uint64(system.Totalram) * uint64(system.Unit); uint64(len(b)) >= ram { //nolint:unconvert // Totalram has 32 bits on some systems
		return fmt.Errorf("this host has only %d MiB of RAM", ram>>20)
	}
	return os.NewSyscallError("mlock", unix.Mlock(b))
}
