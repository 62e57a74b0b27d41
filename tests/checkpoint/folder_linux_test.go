package checkpoint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// losesItsLock plays the user who deletes the lock's file, and the job that then comes in.
var losesItsLock = newRole(func(r rank) {
	c, folder := r.open(), os.Getenv("FOLDER")
	path := filepath.Join(folder, "mca-checkpoint.lock")
	intrude := func() (*os.File, error) {
		f := must(os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600))
		return f, syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}
	r.must(os.Remove(path))
	r.must(c.Save(r.ctx, noState))
	r.expect(errorOf(intrude()) != nil, "the folder was not locked again")

	r.must(os.Remove(path))
	other := must(intrude())
	draft := filepath.Join(folder, "mca-checkpoint-00000002.AAAAAAAAAAAAAAAA.tmp")
	r.must(os.Mkdir(draft, 0o700))
	fmt.Println(c.Save(r.ctx, noState))
	must(os.Stat(draft))
	r.must(other.Close())
	r.must(c.Save(r.ctx, noState))
})

func TestADeletedLockIsTakenAgain(t *testing.T) {
	s := newSite(t, 1)
	s.run(losesItsLock, "crcp_base_lock_wait=0s").all("Save: .*a running job is using")
	s.holds(1, 2)
}

func TestWhatIsNoFolderIsNamed(t *testing.T) {
	s := newSite(t, 2)
	s.folder = filepath.Join(t.TempDir(), "link")
	s.check(os.Symlink("target", s.folder))
	s.do("save:a").all(`link" is a link to "target", which is missing`)
	s.check(os.WriteFile(s.folder, nil, 0o600))
	s.do("save:a").all(`link" is not a folder`)
}

func TestOneCheckpointIsNotTakenForAnEmptyFolder(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a")
	s.folder = s.path(1, "")
	s.do("restore save:b").all(`00000001" is one checkpoint; give the folder that holds it`)
	if items := must(os.ReadDir(s.folder)); len(items) != 3 {
		t.Errorf("the checkpoint now holds %v", items)
	}
}
