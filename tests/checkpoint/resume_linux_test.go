package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestArraysAreResumed(t *testing.T) {
	s := newSite(t, 2)
	s.run(sample)
	s.run(sample).all("true").all(`rank 0 has \[7 0\]|rank 1 has \[7 1\]`).has(0, "WRN")
}

// sizedByState learns the length of its array from the checkpoint.
var sizedByState = newRole(func(r rank) {
	c, length := r.open(), 3
	read := func(from io.Reader) error { return errorOf(fmt.Fscan(from, &length)) }
	_, err := c.Restore(r.ctx, read)
	a := must(job.Alloc[int32](r.ctx, r.Job, length))
	if errors.Is(err, job.ErrArraysDiffer) {
		must(c.Restore(r.ctx, read))
		fmt.Println(must(a.Local()))
		return
	}
	r.must(err)
	a = must(a.Realloc(r.ctx, 4))
	must(a.Local())[3] = 9
	r.must(c.Save(r.ctx, func(w io.Writer) error { return errorOf(fmt.Fprint(w, 4)) }))
})

func TestArraysCanBeAllocatedBetweenTwoRestores(t *testing.T) {
	s := newSite(t, 2)
	s.run(sizedByState)
	s.run(sizedByState).all(`\[0 0 0 9\]`)
}

func TestAnotherProgramsFolderIsRefusedAndStays(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a save:b", "crcp_base_program=other")
	s.do("restore save:c", "crcp_base_keep=1").all(`this is ".*/tests/checkpoint.test".* set crcp_base_program = "other"`).has(0, "state")
	s.holds(1, 2)
	s.do("restore", "crcp_base_program=other").all(`state "b"`)
}

func TestChangedSettingsAreLoggedWithoutSecrets(t *testing.T) {
	s := newSite(t, 1)
	run := func(step int, token string) string {
		var log strings.Builder
		logger := zerolog.New(&log)
		opts := framework.Options{
			Logger:  &logger,
			Params:  []config.Descriptor{config.New("step", step, ""), config.New("token", "", "").Secret()},
			Sources: []config.Source{config.Values(map[string]string{"crcp": "bkmrk", "btl": "self", "token": token})},
		}
		s.check(job.RunInProcess(t.Context(), 1, opts, func(ctx context.Context, j *job.Job) error {
			c := must(j.OpenCheckpoints(ctx, s.folder))
			must(c.Restore(ctx, ignoreState))
			return c.Save(ctx, noState)
		}))
		return log.String()
	}
	run(1, "hunter2-first")
	output{s, run(2, "hunter2-second")}.has(1, "differs").has(1, `"setting":"step","saved":"1","now":"2"`).has(0, "hunter2")
	output{s, string(must(os.ReadFile(s.path(1, "manifest"))))}.has(0, "hunter2")
}

// overwritten has the last rank's file change after its check, beyond what has been read ahead.
var overwritten = newRole(func(r rank) {
	c := r.open()
	r.must(c.Save(r.ctx, func(w io.Writer) error { return errorOf(w.Write(make([]byte, 1<<20))) }))
	path := site{folder: os.Getenv("FOLDER")}.path(1, "rank-1")
	fmt.Println(c.Restore(r.ctx, func(from io.Reader) error {
		if r.Rank() == 1 {
			r.must(changes[os.Getenv("HOW")](path))
		}
		_, _ = io.CopyN(io.Discard, from, 1<<20) // a careless program, which also stops short of the end
		return nil
	}))
})

var changes = map[string]func(path string) error{
	"shorter": func(path string) error { return os.Truncate(path, 1<<19) },
	"longer":  func(path string) error { return os.Truncate(path, 1<<21) },
	"flipped": flip(-1),
}

func TestAFileThatChangesDuringRestoreIsAnError(t *testing.T) {
	for how := range changes {
		newSite(t, 2).run(overwritten, "HOW="+how).all(`false Restore: on rank 1: .*rank-1" is damaged`)
	}
}

// forgetsItsGroup saves with a message in a group that it does not make when it resumes.
var forgetsItsGroup = newRole(func(r rank) {
	c := r.open()
	if !must(c.Restore(r.ctx, ignoreState)) {
		group := must(r.Split(r.ctx, 0, 0))
		r.must(group.Send(r.ctx, 0, 5, []byte("in a group")))
		r.must(c.Save(r.ctx, noState))
		must(group.Recv(r.ctx, 0, 5, make([]byte, 20)))
		return
	}
	if os.Getenv("SAVE") != "" {
		r.must(c.Save(r.ctx, noState))
	}
	fmt.Println("lost:", errors.Is(r.Leave(r.ctx), job.ErrUnreceived))
	os.Exit(0) // Run would return the error again
})

func TestTheMessageOfAGroupThatIsNotMadeAgainIsReported(t *testing.T) {
	s := newSite(t, 1)
	s.run(forgetsItsGroup)
	s.run(forgetsItsGroup, "SAVE=1").all("lost: false").all("WRN .*tag 5")
	s.run(forgetsItsGroup).all("lost: true")
}
