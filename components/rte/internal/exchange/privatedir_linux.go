package exchange

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/mca/mca/components/internal/nfs"
	"github.com/mca/mca/components/rte/internal/session"
)

// An ownership is a folder's owner and permissions.
type ownership struct {
	user int
	mode fs.FileMode
}

func ownershipOf(info fs.FileInfo) ownership {
	return ownership{int(info.Sys().(*syscall.Stat_t).Uid), info.Mode().Perm()}
}

// trialOwnership returns what a file system makes of a private folder of this user's. An NFS server may
// give it another owner, as with root_squash, and an SMB mount may give all folders one owner and mode.
func trialOwnership(parent string) (ownership, error) {
	trial, err := os.MkdirTemp(parent, "mca-trial-")
	if err != nil {
		return ownership{}, err
	}
	defer os.Remove(trial)
	info, err := os.Lstat(trial)
	if err != nil {
		return ownership{}, err
	}
	return ownershipOf(info), nil
}

// A privateDir is a job's folder, in which no other user can write. Every use opens and checks it afresh:
// it comes and goes, and opening a folder makes an NFS client forget what it knew of it.
type privateDir struct {
	path string
	// sealed says that the values are authenticated, so that they can bear a folder that is not private.
	sealed  bool
	granted func() (ownership, error)
}

func newPrivateDir(path string, sealed bool) privateDir {
	return privateDir{path, sealed, sync.OnceValues(func() (ownership, error) { return trialOwnership(filepath.Dir(path)) })}
}

func (d privateDir) checkPrivate(info fs.FileInfo) error {
	const othersWrite = 0o022
	inTheWay := fmt.Errorf("%q is in the way: it is not a folder of this user's with mode 0700", d.path)
	found := ownershipOf(info)
	if !info.IsDir() {
		return inTheWay
	}
	if found == (ownership{os.Geteuid(), 0o700}) {
		return nil
	}
	granted, err := d.granted()
	switch {
	case err != nil:
		return err
	case found != granted:
		return inTheWay
	case found.mode&othersWrite != 0 && !d.sealed:
		return fmt.Errorf("the file system of %q gives every folder the mode %#o, so other users could pose as ranks: set %s, or use another folder",
			filepath.Dir(d.path), found.mode, session.Secret.Name())
	}
	return nil
}

// create leaves nothing new behind if it fails. A folder that is there already may be a killed job's.
func (d privateDir) create() error {
	err := os.Mkdir(d.path, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := d.withRoot(func(*os.Root) error { return nil }); err != nil {
		return errors.Join(err, os.Remove(d.path))
	}
	return nil
}

func (d privateDir) withRoot(use func(*os.Root) error) error {
	nfs.Refresh(filepath.Dir(d.path))
	// Lstat, because a link could lead to another of the user's private folders.
	named, err := os.Lstat(d.path)
	if err != nil {
		return err
	}
	if err := d.checkPrivate(named); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer root.Close()
	opened, err := root.Stat(".")
	if err != nil {
		return err
	}
	if !os.SameFile(named, opened) {
		return fmt.Errorf("%q was replaced: %w", d.path, fs.ErrNotExist)
	}
	return use(root)
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) }

// read takes a file that does not decode for a stale one, which is as good as none.
func read[T any](d privateDir, name string) (value T, found bool, err error) {
	err = d.withRoot(func(root *os.Root) error {
		data, err := root.ReadFile(name)
		found = err == nil && json.Unmarshal(data, &value) == nil
		return err
	})
	if gone(err) {
		err = nil
	}
	return value, found, err
}

func (d privateDir) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return d.withRoot(func(root *os.Root) error {
		if err := root.WriteFile(name+".part", data, 0o600); err != nil {
			return err
		}
		return root.Rename(name+".part", name)
	})
}

func (d privateDir) removeFile(name string) error {
	if err := d.withRoot(func(root *os.Root) error { return root.Remove(name) }); !gone(err) {
		return err
	}
	return nil
}

func (d privateDir) removeAll() error {
	return onceClosed(func() error {
		return d.withRoot(func(*os.Root) error { return os.RemoveAll(d.path) })
	})
}

// onceClosed repeats a removal that failed because another rank was reading. NFS does not remove a file
// that is open on the same host, but renames it until it is closed. A folder that stays for longer than
// a moment is no failure: the next round uses it again.
func onceClosed(remove func() error) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), reportTime, errLate)
	defer cancel()
	err := poll(ctx, filePause, func() (bool, error) {
		err := remove()
		if errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, syscall.EBUSY) {
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, errLate) || gone(err) {
		return nil
	}
	return err
}
