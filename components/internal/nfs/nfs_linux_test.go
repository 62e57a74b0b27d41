package nfs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/internal/nfs"
)

func TestStatOpensTheFoldersAboveAMissingName(t *testing.T) {
	folder := t.TempDir()
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		defer unix.Close(events)
		_, err = unix.InotifyAddWatch(events, folder, unix.IN_OPEN)
	}
	if err != nil {
		t.Fatal(err)
	}
	opened := func() bool {
		n, _ := unix.Read(events, make([]byte, 4096))
		return n > 0
	}
	if _, err := nfs.Stat(folder); err != nil || opened() {
		t.Errorf("a name that is there gave %v, or cost a refresh", err)
	}
	if _, err := nfs.Stat(filepath.Join(folder, "new", "file")); !errors.Is(err, fs.ErrNotExist) || !opened() {
		t.Errorf("a missing name gave %v, or no refresh", err)
	}

	// Opening this would wait for a writer.
	pipe := filepath.Join(folder, "pipe")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := nfs.Stat(pipe + string(os.PathSeparator) + "file"); !errors.Is(err, unix.ENOTDIR) {
		t.Errorf("a name below a pipe gave %v", err)
	}
}
