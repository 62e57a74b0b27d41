package meeting

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// A room is the path of a job's private folder. Every use opens and checks it afresh: it comes and
// goes, and opening a folder makes an NFS client forget what it knew of it.
type room string

func (r room) enter(use func(*os.Root) error) error {
	notPrivate := fmt.Errorf("%q is in the way: it is not a folder of this user's with mode 0700", string(r))
	// Lstat, because a link could lead to another of the user's private folders.
	named, err := os.Lstat(string(r))
	if err != nil {
		return err
	}
	if !named.IsDir() || named.Mode().Perm() != 0o700 || int(named.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return notPrivate
	}
	root, err := os.OpenRoot(string(r))
	if err != nil {
		return err
	}
	defer root.Close()
	opened, err := root.Stat(".")
	if err != nil {
		return err
	}
	if !os.SameFile(named, opened) {
		return fmt.Errorf("%q was replaced: %w", string(r), fs.ErrNotExist)
	}
	return use(root)
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) }

// read takes a file that does not decode for a stale one, which is as good as none.
func read[T any](r room, name string) (value T, found bool, err error) {
	err = r.enter(func(root *os.Root) error {
		data, err := root.ReadFile(name)
		found = err == nil && json.Unmarshal(data, &value) == nil
		return err
	})
	if gone(err) {
		err = nil
	}
	return value, found, err
}

func (r room) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return r.enter(func(root *os.Root) error {
		if err := root.WriteFile(name+".part", data, 0o600); err != nil {
			return err
		}
		return root.Rename(name+".part", name)
	})
}

func (r room) erase(name string) error {
	if err := r.enter(func(root *os.Root) error { return root.Remove(name) }); !gone(err) {
		return err
	}
	return nil
}

func (r room) remove() error {
	return r.enter(func(*os.Root) error { return os.RemoveAll(string(r)) })
}
