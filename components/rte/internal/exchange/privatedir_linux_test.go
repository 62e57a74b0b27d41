package exchange

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/mca/mca/tests/need"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// With another file system user, root's files get the owner that root_squash gives them.
func TestFolderOfASquashedUser(t *testing.T) {
	need.Root(t)
	shared, err := os.MkdirTemp("", "shared")
	must(t, err)
	defer os.RemoveAll(shared)
	must(t, os.Chmod(shared, 0o777))
	runtime.LockOSThread() // for good, so that the thread ends with the test
	must(t, syscall.Setfsuid(65534))
	defer func() { must(t, syscall.Setfsuid(0)) }()

	d := newPrivateDir(filepath.Join(shared, "job"), false)
	must(t, d.create())
	must(t, d.write("round", "first"))
	if got, _, err := read[string](d, "round"); got != "first" {
		t.Errorf("read %q, %v", got, err)
	}
	must(t, d.removeAll())
	if left, _ := os.ReadDir(shared); len(left) > 0 {
		t.Errorf("%v stays behind", left)
	}
}

func TestFileSystemWithFixedModes(t *testing.T) {
	for _, c := range []struct {
		fixed, found fs.FileMode
		sealed       bool
		want         string
	}{
		{fixed: 0o755, found: 0o755},
		{fixed: 0o777, found: 0o777, sealed: true},
		{fixed: 0o777, found: 0o777, want: "set rte_base_meeting_secret"},
		{fixed: 0o700, found: 0o755, want: "is in the way"},
	} {
		d := privateDir{t.TempDir(), c.sealed, func() (ownership, error) { return ownership{os.Geteuid(), c.fixed}, nil }}
		must(t, os.Chmod(d.path, c.found))
		err := d.write("round", "first")
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestRemovalWaitsForFilesThatAreOpen(t *testing.T) {
	outcomes := []error{&fs.PathError{Err: syscall.ENOTEMPTY}, &fs.PathError{Err: syscall.EBUSY}, nil}
	must(t, onceClosed(func() (err error) {
		err, outcomes = outcomes[0], outcomes[1:]
		return err
	}))
	if len(outcomes) > 0 {
		t.Error("it gave up")
	}
	if onceClosed(func() error { return syscall.EIO }) == nil {
		t.Error("another failure was passed over")
	}
}
