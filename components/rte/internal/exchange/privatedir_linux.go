package exchange

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// A privateDir is the path of a job's private folder. Every use opens and checks it afresh: it comes and
// goes, and opening a folder makes an NFS client forget what it knew of it.
type privateDir string

func (d privateDir) withRoot(use func(*os.Root) error) error {
	notPrivate := fmt.Errorf("%q is in the way: it is not a folder of this user's with mode 0700", string(d))
	// Lstat, because a link could lead to another of the user's private folders.
	named, err := os.Lstat(string(d))
	if err != nil {
		return err
	}
	if !named.IsDir() || named.Mode().Perm() != 0o700 || int(named.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return notPrivate
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return err
	}
	defer root.Close()
	opened, err := root.Stat(".")
	if err != nil {
		return err
	}
	if !os.SameFile(named, opened) {
		return fmt.Errorf("%q was replaced: %w", string(d), fs.ErrNotExist)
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
	return d.withRoot(func(*os.Root) error { return os.RemoveAll(string(d)) })
}
