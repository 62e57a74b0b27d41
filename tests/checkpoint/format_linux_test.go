package checkpoint_test

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/mca/mca/components/job"
)

// sample wrote the folders in testdata, which later releases must go on opening. Version 1 has no arrays.
var sample = newRole(func(r rank) {
	group, c, other := must(r.Split(r.ctx, 7, -r.Rank())), r.open(), 1-r.Rank()
	counts := must(job.Alloc[int64](r.ctx, r.Job, 2))
	state := fmt.Sprint("the state of rank ", r.Rank())
	found := must(c.Restore(r.ctx, func(from io.Reader) error { return errorOf(fmt.Println(string(must(io.ReadAll(from))) == state)) }))
	if !found {
		r.must(counts.Put(other, 0, []int64{7, int64(other)}))
		r.must(group.Send(r.ctx, 1-group.Rank(), 5, []byte("in a group")))
		r.send(other, 5, "first")
		r.send(other, job.MaxTag, "")
		r.send(r.Rank(), 6, "to itself")
		r.must(c.Save(r.ctx, func(w io.Writer) error { return errorOf(io.WriteString(w, state)) }))
	}
	fmt.Println("rank", r.Rank(), "has", must(counts.Local()))
	r.receives(other, job.AnyTag, "first")
	r.receives(other, job.MaxTag, "")
	r.receives(r.Rank(), 6, "to itself")
	r.expect(must(group.Recv(r.ctx, job.AnySource, 5, make([]byte, 20))).Size == len("in a group"), "wrong message")
	r.nothingWaits()
})

func TestVersion1StillOpens(t *testing.T) {
	s := newSite(t, 2)
	s.check(os.CopyFS(s.folder, os.DirFS("testdata/version1")))
	s.run(sample).all("true").has(1, "WRN .*version 1.* no arrays")
	s.do("save:a restore", "crcp_base_keep=1").all(`state "a"`)
	s.holds(2)
}

func TestVersion2StillOpens(t *testing.T) {
	s := newSite(t, 2)
	s.check(os.CopyFS(s.folder, os.DirFS("testdata/version2")))
	s.run(sample, "crcp_base_program=sample").all("true").all(`rank 0 has \[7 0\]|rank 1 has \[7 1\]`)
}
