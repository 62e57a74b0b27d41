package region

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const fileName = "mca-memheap"

// Map maps size bytes, a multiple of HugePageSize. Normal pages take no memory yet, unless they are pinned.
func Map(size int, mode Mode) (*Region, error) {
	if mode == NormalPages {
		return mapFile(size, false)
	}
	if mode == PinnedPages {
		return mapPinned(size)
	}
	r, err := mapFile(size, true)
	if err != nil && mode == PreferHugePages {
		return mapFile(size, false)
	}
	return r, err
}

func mapFile(size int, huge bool) (*Region, error) {
	flags := unix.MFD_CLOEXEC | unix.MFD_ALLOW_SEALING
	if huge {
		flags |= unix.MFD_HUGETLB | unix.MFD_HUGE_2MB
	}
	fd, err := unix.MemfdCreate(fileName, flags)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), fileName)
	key, err := prepare(file, size)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// Without MAP_NORESERVE a short pool of huge pages fails here, not as SIGBUS later.
	start, err := unix.MmapPtr(fd, 0, nil, uintptr(size), readWrite, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("mmap of %d bytes: %w", size, err), file.Close())
	}
	r := &Region{Bytes: unsafe.Slice((*byte)(start), size), Huge: huge, File: file, Key: key}
	if !huge {
		return r, nil
	}
	// A container's limit on huge pages may count only those in use, and would refuse one at its first touch.
	if err := allocate(file, size); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func prepare(file *os.File, size int) (key string, err error) {
	if err := errors.Join(file.Chmod(0o600), file.Truncate(int64(size))); err != nil {
		return "", err
	}
	// Were it to shrink, touching it would be a fatal signal.
	if _, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK); err != nil {
		return "", os.NewSyscallError("fcntl", err)
	}
	return keyOf(file, os.Getpid(), int(file.Fd()))
}

// keyOf describes a file that process pid has open as fd.
func keyOf(file *os.File, pid, fd int) (string, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return fmt.Sprintln(pid, fd, stat.Size, stat.Dev, stat.Ino), os.NewSyscallError("fstat", err)
}

var errNotVisible = errors.New("its heap is closed, or its process is not visible from here, as between containers")

// openPeer opens the file of another process's region, which must have that size.
func openPeer(key string, size int) (*os.File, error) {
	var pid, fd, theirSize int
	if _, err := fmt.Sscan(key, &pid, &fd, &theirSize); err != nil {
		return nil, fmt.Errorf("%.40q is not the key of a heap", key)
	}
	if theirSize != size {
		return nil, fmt.Errorf("its heap maps %d bytes, and this one %d", theirSize, size)
	}
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	// In another PID namespace the number is someone else's, whose files are not ours to open.
	target, err := os.Readlink(path)
	if errors.Is(err, os.ErrPermission) {
		return nil, err
	}
	if target != "/memfd:"+fileName+" (deleted)" {
		return nil, errNotVisible
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if found, err := keyOf(file, pid, fd); found != key {
		return nil, errors.Join(errNotVisible, err, file.Close())
	}
	return file, nil
}

// Clear zeroes a range that is not empty.
func (r *Region) Clear(offset, size int) error {
	if r.Huge || r.Pinned {
		// A hole would give the pages up.
		clear(r.Bytes[offset:][:size])
		return nil
	}
	err := unix.Fallocate(int(r.File.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size))
	return os.NewSyscallError("fallocate", err)
}

// Close lets go of the region, whose views must be closed. Touching its bytes afterwards is a fault.
func (r *Region) Close() error {
	return errors.Join(processPool().quarantine(r.Bytes), r.File.Close())
}
