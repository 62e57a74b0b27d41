package region

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const fileName = "mca-memheap"

// Map maps size bytes, a multiple of HugePageSize, without touching them.
func Map(size int, mode Mode) (*Region, error) {
	if mode == NormalPages {
		return mapFile(size, false)
	}
	r, err := mapFile(size, true)
	if err != nil && mode == PreferHugePages {
		return mapFile(size, false)
	}
	return r, err
}

func mapFile(size int, huge bool) (*Region, error) {
	flags := unix.MFD_CLOEXEC
	if huge {
		flags |= unix.MFD_HUGETLB | unix.MFD_HUGE_2MB
	}
	fd, err := unix.MemfdCreate(fileName, flags)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), fileName)
	if err := file.Truncate(int64(size)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// Without MAP_NORESERVE a short pool of huge pages fails here, not as SIGBUS later.
	bytes, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("mmap of %d bytes: %w", size, err), file.Close())
	}
	return &Region{Bytes: bytes, Huge: huge, File: file}, nil
}

// Close unmaps the region. Touching its bytes afterwards is a fault.
func (r *Region) Close() error {
	return errors.Join(os.NewSyscallError("munmap", unix.Munmap(r.Bytes)), r.File.Close())
}
