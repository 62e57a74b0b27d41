package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Guard says how much of a file's path must be safe from other users. A file, link or folder
// is unsafe if it lies in a folder that everyone can write to, and belongs to neither this user nor root.
type Guard uint8

const (
	// GuardNothing is for a file that the user or the program has named.
	GuardNothing Guard = iota
	// GuardFile covers the file, and the whole way to its target if it is a link.
	// It leaves out the file's folder, for when the user has chosen that.
	GuardFile
	// GuardPath covers the folders on the way to the file too.
	GuardPath
)

// ErrUntrusted marks a guarded file that any user could have put in place.
var ErrUntrusted = errors.New("untrusted")

// checkOwners follows a guarded path as the kernel does, and returns the file at its end.
// It returns nil for a target that has no guard.
func checkOwners(target Target) (fs.FileInfo, error) {
	if target.Guard == GuardNothing || !hasOwners {
		return nil, nil
	}
	guarded := target.Guard == GuardPath
	_, file, err := followPath(".", target.Path, func(folder, name string, last bool) (fs.FileInfo, error) {
		path := filepath.Join(folder, name)
		info, err := os.Lstat(path)
		guarded = guarded || last
		if err != nil || !guarded {
			return info, err
		}
		return info, checkOwner(path, info)
	})
	return file, err
}

// checkOwner judges one step of a path, whose earlier steps are no links.
func checkOwner(path string, info fs.FileInfo) error {
	owner := ownerOf(info)
	if owner == 0 || owner == os.Geteuid() {
		return nil
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	const writableByAll = 0o002
	if folder.Mode()&writableByAll == 0 {
		return nil
	}
	return kindError{fmt.Errorf("%s belongs to user %d, in a folder that everyone can write to", path, owner), ErrUntrusted}
}
