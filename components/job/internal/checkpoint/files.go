package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/mca/mca/components/internal/nfs"
)

// A checkpoint holds the program's memory, so only its user may read it.
const (
	privateFile   = 0o600
	privateFolder = 0o700
)

// openRegular looks first, since opening a pipe would wait for ever.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := nfs.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil, damagef("%q is missing", path)
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, damagef("%q is not a file", path)
	}
	f, err := os.Open(path)
	return f, info, err
}

func createSynced(path string, fill func(*os.File) error) (err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateFile)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	if err := fill(f); err != nil {
		return err
	}
	return f.Sync()
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it can sync only what is open for writing
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	err = f.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // the file system has no sync for folders
	}
	return err
}

// makeFolder is os.MkdirAll whose folders outlast a power cut.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	switch info, err := os.Stat(path); {
	case err == nil && !info.IsDir():
		return fmt.Errorf("%q is not a folder", path)
	case !errors.Is(err, fs.ErrNotExist) || parent == path:
		return err
	}
	if target, err := os.Readlink(path); err == nil {
		return fmt.Errorf("%q is a link to %q, which is missing", path, target)
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, privateFolder); err != nil {
		return err
	}
	return syncFolder(parent)
}
