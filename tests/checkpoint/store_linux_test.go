package checkpoint_test

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
)

// script follows the words in DO, and prints what came of each.
var script = newRole(func(r rank) {
	c, err := r.OpenCheckpoints(r.ctx, os.Getenv("FOLDER"))
	if err != nil {
		fmt.Println(err)
		return
	}
	for word := range strings.FieldsSeq(os.Getenv("DO")) {
		if err := r.obey(c, word); err != nil {
			fmt.Println(err)
		}
	}
})

func (s site) do(words string, settings ...string) output {
	s.Helper()
	return s.run(script, append(settings, "DO="+words)...)
}

func (r rank) obey(c *job.Checkpoints, word string) error {
	verb, label, _ := strings.Cut(word, ":")
	padding := strings.Repeat(fmt.Sprint(r.Rank()), 5000)
	last := r.Rank() == r.Size()-1
	switch verb {
	case "save":
		return c.Save(r.ctx, func(w io.Writer) error { return errorOf(io.WriteString(w, label+padding)) })
	case "restore":
		found, err := c.Restore(r.ctx, func(from io.Reader) error {
			return errorOf(fmt.Printf("state %q\n", strings.TrimSuffix(string(must(io.ReadAll(from))), padding)))
		})
		if !found && err == nil {
			fmt.Println("fresh start")
		}
		return err
	case "overflow":
		var limit syscall.Rlimit
		r.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		if last {
			r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: limit.Max}))
			defer func() { r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
		}
		return c.Save(r.ctx, func(w io.Writer) error {
			_, _ = io.WriteString(w, large) // a careless program
			return nil
		})
	case "count":
		return c.Save(r.ctx, func(io.Writer) error {
			return errorOf(fmt.Println(len(must(filepath.Glob(os.Getenv("FOLDER")+"/mca-checkpoint-*"))), "on the disk"))
		})
	case "starve":
		var limit syscall.Rlimit
		r.must(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		if label == fmt.Sprint(r.Rank()) {
			r.must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
			defer func() { r.must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
		}
		return errorOf(c.Restore(r.ctx, ignoreState))
	case "rot":
		if path := filepath.Join(os.Getenv("FOLDER"), label); last {
			r.must(flip(-1)(path))
			return os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)) // a file's clock is coarse
		}
	case "hang":
		return c.Save(r.ctx, func(io.Writer) error {
			fmt.Println("hanging")
			return errorOf(io.Copy(io.Discard, os.Stdin))
		})
	}
	return nil
}

// flip changes one bit of the byte at an offset, from the end if that is negative.
func flip(offset int) func(string) error {
	return func(path string) error {
		data := must(os.ReadFile(path))
		data[(offset+len(data))%len(data)] ^= 1
		return os.WriteFile(path, data, 0o600)
	}
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func TestTheLastFewAreKept(t *testing.T) {
	s := newSite(t, 2)
	s.do("restore save:a save:b save:c save:d").all("fresh start")
	s.holds(2, 3, 4)
	s.do("restore save:e", "crcp_base_keep=4").all(`state "d"`).has(1, "WRN").has(1, "now=4 rank=0 saved=3 setting=crcp_base_keep")
	s.holds(2, 3, 4, 5)
	s.do("save:f", "crcp_base_keep=1")
	s.holds(6)
}

func TestAFullDiskOnOneRank(t *testing.T) {
	s := newSite(t, 3)
	s.do("save:a overflow", "crcp_base_keep=1").all("Save: on rank 2: .*file too large")
	s.holds(1)
	s.do("restore overflow save:b", "crcp_base_keep=1").all(`state "a"`)
	s.holds(2)
}

func TestDamageMakesAllRanksFallBack(t *testing.T) {
	intact := newSite(t, 3)
	intact.do("save:a save:b")
	for name, damage := range map[string]func(string) error{
		"first byte": flip(0), "a middle byte": flip(40), "last byte": flip(-1), "missing": os.Remove,
		"empty":  func(path string) error { return os.Truncate(path, 0) },
		"longer": func(path string) error { return os.Truncate(path, 6000) },
		"another's": func(path string) error {
			return os.WriteFile(path, must(os.ReadFile(intact.path(1, "rank-1"))), 0o600)
		},
	} {
		for _, file := range []string{"rank-1", "manifest"} {
			t.Run(file+" "+name, func(t *testing.T) {
				s := newSite(t, 3)
				s.check(os.CopyFS(s.folder, os.DirFS(intact.folder)))
				s.check(damage(s.path(2, file)))
				s.do("restore").all("state").all(`state "a"`).has(1, "WRN falling back.*00000002/"+file)
				s.check(os.RemoveAll(s.path(1, "")))
				s.do("restore").has(0, "state|fresh start").all("no checkpoint in .* is usable").all("00000002/" + file)
			})
		}
	}
}

func TestADamagedCheckpointDoesNotCountAsKept(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a save:b", "crcp_base_keep=2")
	s.check(flip(-1)(s.path(2, "rank-1")))
	s.do("save:c", "crcp_base_keep=2")
	s.holds(1, 3)
	s.do("save:d rot:mca-checkpoint-00000004/rank-1 save:e", "crcp_base_keep=2")
	s.holds(3, 5)
}

func TestSaveNeedsRoomForOnlyOneMoreThanItKeeps(t *testing.T) {
	s := newSite(t, 2)
	// One too many, as after a kill between a commit and its pruning.
	s.do("save:a save:b save:c", "crcp_base_keep=3")
	s.check(flip(0)(s.path(3, "rank-1")))
	s.do("restore count count count", "crcp_base_keep=2").all(`state "b"`).has(6, "3 on the disk")
	s.holds(5, 6)
}

func TestTooManyOpenFilesAreNotDamage(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a save:b")
	s.do("starve:1 starve:0 restore").has(4, "Restore: .*too many open files").has(0, "usable|falling back").all(`state "b"`)
}

func TestANewerFormatIsRefusedAndStays(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a save:b")
	s.check(os.WriteFile(s.path(1, "manifest"), []byte("mca checkpoint manifest 3\nwho knows"), 0o600))
	s.do("restore save:c", "crcp_base_keep=1").all("newer format, version 3").has(0, "state")
	s.holds(1, 2)
}

func TestForeignFilesAreLeftAlone(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a save:b save:c")
	elsewhere := filepath.Join(t.TempDir(), "archive")
	s.check(os.Rename(s.path(3, ""), elsewhere))
	s.check(os.Symlink(elsewhere, s.path(3, "")))
	foreign := []string{
		"notes.txt", "manifest", "rank-0", "draft.tmp", "mca-checkpoint-1/rank-0", "mca-checkpoint-00000001.bak/manifest",
		"mca-checkpoint-00000001/notes.txt", "mca-checkpoint-00000002/rank-7", "mca-checkpoint-00000004",
		"mca-checkpoint-00000009.AAAAAAAAAAAAAAAA.tmp/notes.txt",
	}
	for _, name := range foreign {
		s.check(os.MkdirAll(filepath.Dir(filepath.Join(s.folder, name)), 0o700))
		s.check(os.WriteFile(filepath.Join(s.folder, name), []byte("mine"), 0o600))
	}
	s.do("save:d save:e restore", "crcp_base_keep=1").all(`state "e"`).has(0, "WRN")
	for _, name := range append(foreign, "mca-checkpoint-00000003/manifest") {
		s.check(errorOf(os.Stat(filepath.Join(s.folder, name))))
	}
	if _, err := os.Stat(s.path(5, "")); err == nil {
		t.Error("an old checkpoint of our own stayed")
	}
}

func TestTheLockLastsAsLongAsTheJob(t *testing.T) {
	s := newSite(t, 1)
	first := exec.CommandContext(s.bounded(), must(os.Executable()))
	first.Env = s.job(script, nil, "DO=hang").Env
	defer must(first.StdinPipe()).Close()
	said := bufio.NewReader(must(first.StdoutPipe()))
	s.check(first.Start())
	defer first.Wait() //nolint:errcheck // it is killed
	if line, err := said.ReadString('\n'); line != "hanging\n" {
		t.Fatal(line, err)
	}
	s.do("save:a", "crcp_base_lock_wait=30ms").all("a running job is using .*saved.*30ms")

	// The second job gets the folder although it is still held when that asks for it.
	second := exec.CommandContext(s.bounded(), must(os.Executable()))
	second.Env = s.job(script, nil, "DO=restore save:b", "crcp_bkmrk_verbose=1").Env
	var text bytes.Buffer
	second.Stdout = &text
	log := bufio.NewScanner(must(second.StderrPipe()))
	s.check(second.Start())
	for log.Scan() {
		if strings.Contains(log.Text(), "for=open") {
			s.check(first.Process.Kill())
		}
	}
	s.check(second.Wait())
	output{s, text.String()}.all("fresh start") // the first left only an unfinished checkpoint
	s.holds(1)
}

var leaveAndWait = newRole(func(r rank) {
	r.open()
	r.must(r.Leave(r.ctx))
	next := exec.Command(must(os.Executable()))
	next.Env, next.Stdout = append(os.Environ(), "ROLE="+string(script), "DO=restore"), os.Stdout
	r.must(next.Run())
})

func TestLeavingUnlocks(t *testing.T) {
	newSite(t, 1).run(leaveAndWait, "crcp_base_lock_wait=0s").all("fresh start")
}

var streams = newRole(func(r rank) {
	c := r.open()
	state, text := make([]byte, 8<<20), strings.Repeat("x", 8<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.must(c.Save(r.ctx, func(w io.Writer) error { return cmp.Or(errorOf(w.Write(state)), errorOf(io.WriteString(w, text))) }))
	must(c.Restore(r.ctx, func(from io.Reader) error { return errorOf(io.ReadFull(from, state)) }))
	runtime.ReadMemStats(&after)
	r.expect(after.TotalAlloc-before.TotalAlloc < 2<<20, "allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
})

func TestTheStateIsNotCopied(t *testing.T) { newSite(t, 1).run(streams) }
