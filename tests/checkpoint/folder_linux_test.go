package checkpoint_test

import (
	"fmt"
	"io"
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

func TestAHalfCopiedCheckpointIsNotTakenForAnEmptyFolder(t *testing.T) {
	s := newSite(t, 1)
	for name, files := range map[string]map[string]string{
		"mca-checkpoint-00000007": nil,
		"without-manifest":        {"rank-0": "mca checkpoint rank 2\n"},
		"cut-short":               {"manifest": "mca che"},
	} {
		s.folder = filepath.Join(t.TempDir(), name)
		s.check(os.Mkdir(s.folder, 0o700))
		for file, text := range files {
			s.check(os.WriteFile(filepath.Join(s.folder, file), []byte(text), 0o600))
		}
		s.do("restore").all("is one checkpoint")
	}
}

// overtaken loses its lock halfway through a Save, to a job that is still running or has finished.
var overtaken = newRole(func(r rank) {
	c, s := r.open(), site{folder: os.Getenv("FOLDER")}
	r.must(c.Save(r.ctx, noState))
	path := filepath.Join(s.folder, "mca-checkpoint.lock")
	var other *os.File
	fmt.Println(c.Save(r.ctx, func(io.Writer) error {
		r.must(os.Remove(path))
		other = must(os.Create(path))
		return syscall.Flock(int(other.Fd()), syscall.LOCK_EX)
	}))
	r.must(os.CopyFS(s.path(2, ""), os.DirFS(s.path(1, ""))))
	r.must(other.Close())
	fmt.Println(c.Save(r.ctx, noState))
	fmt.Println(c.Save(r.ctx, noState))
})

func TestAJobThatLostTheLockRemovesNothing(t *testing.T) {
	s := newSite(t, 1)
	s.run(overtaken, "crcp_base_lock_wait=0s", "crcp_base_keep=1").has(1, "a running job is using").has(2, "another job has saved")
	s.holds(1, 2)
}

var opensTwice = newRole(func(r rank) {
	first, second := r.open(), r.open()
	r.must(first.Save(r.ctx, noState))
	fmt.Println(second.Restore(r.ctx, ignoreState))
})

func TestAJobCanOpenItsFolderTwice(t *testing.T) {
	newSite(t, 2).run(opensTwice, "crcp_base_lock_wait=0s").all("true <nil>")
}

func TestAllThatIsMadeIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	s := newSite(t, 2)
	s.do("save:a")
	s.holds(1)
	s.check(filepath.Walk(filepath.Dir(s.folder), func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}
