package checkpoint

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const lockName = "mca-checkpoint.lock"

// A folderLock keeps other jobs out of a folder. The kernel drops it when this process ends.
type folderLock struct {
	*flock.Flock
	folder folder
	locked os.FileInfo
}

func (f folder) newLock() *folderLock {
	return &folderLock{folder: f, Flock: flock.New(f.path(lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(privateFile))}
}

// held reports whether the file that was locked is still the folder's.
func (l *folderLock) held() bool {
	now, err := os.Stat(l.Path())
	return err == nil && os.SameFile(now, l.locked)
}

func (l *folderLock) release() error {
	l.locked = nil
	return l.Unlock()
}

// hold makes the folder and takes the lock, unless it has it. A lock whose file was deleted keeps
// nobody out, so that is taken anew.
func (l *folderLock) hold(ctx context.Context, timeout time.Duration) error {
	if l.held() {
		return nil
	}
	if err := l.release(); err != nil {
		return err
	}
	if err := makeFolder(string(l.folder)); err != nil {
		return err
	}
	for limit := time.Now().Add(timeout); ; {
		locked, err := l.TryLock()
		switch {
		case err != nil:
			return err
		case locked:
			l.locked, err = l.Stat()
			return err
		case time.Now().After(limit):
			return fmt.Errorf("a running job is using %q, and has not let go of it within crcp_base_lock_wait, %v", l.folder, timeout)
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
