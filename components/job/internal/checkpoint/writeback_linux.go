package checkpoint

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is a hint. Whatever goes wrong with the writing shows in the sync.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
