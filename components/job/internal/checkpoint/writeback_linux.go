package checkpoint

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is a hint. Whatever goes wrong with the writing shows in the sync.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// awaitWriteback must pass on an error of the disk, because the kernel reports that only once for each open file.
func awaitWriteback(f *os.File, offset, length int64) error {
	err := unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
	if err == nil || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EPERM) { // as in some sandboxes
		return nil
	}
	return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
}
