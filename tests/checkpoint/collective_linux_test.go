package checkpoint_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/pml"
)

const collectiveTag = -2

// interrupted saves on its way out, as a program does after a signal, with the start of a collective in transit.
var interrupted = newRole(func(r rank) {
	c := r.open()
	if !must(c.Restore(r.ctx, ignoreState)) {
		r.post(1-r.Rank(), 0, "kept")
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		if r.Rank() == 0 {
			go func() { r.receives(1, 1, "stop"); cancel() }()
			r.expect(r.Barrier(ctx) != nil, "the barrier was passed alone")
		} else {
			r.must(crcp.Framework.Use(r.Runtime(), func(c crcp.Coordinator) error {
				_, _, err := c.Messenger().Probe(ctx, pml.Envelope{Tag: collectiveTag}, true)
				return err
			}))
			r.send(0, 1, "stop")
		}
		r.must(c.Save(r.ctx, noState))
		return
	}
	word := []byte(fmt.Sprint("from rank ", r.Rank()))
	r.must(r.Broadcast(r.ctx, 0, word))
	fmt.Printf("%q\n", word)
	r.receives(1-r.Rank(), 0, "kept")
	r.nothingWaits()
})

func TestAnInterruptedCollectiveIsNotResumed(t *testing.T) {
	s := newSite(t, 2)
	s.run(interrupted)
	s.run(interrupted).all("from rank 0")
}

var collectiveInside = newRole(func(r rank) {
	c := r.open()
	fmt.Println(c.Save(r.ctx, func(io.Writer) error { return r.Barrier(r.ctx) }))
	r.must(c.Save(r.ctx, noState))
	fmt.Println(c.Restore(r.ctx, func(io.Reader) error { return errorOf(job.Alloc[byte](r.ctx, r.Job, 1)) }))
	child := must(r.Split(r.ctx, 0, 0))
	grandchild := must(child.Split(r.ctx, 0, 0))
	fmt.Println(c.Save(r.ctx, func(io.Writer) error { return child.Broadcast(r.ctx, 0, nil) }))
	fmt.Println(c.Restore(r.ctx, func(io.Reader) error { return errorOf(grandchild.Split(r.ctx, 0, 0)) }))
	r.must(child.Barrier(r.ctx))
	r.must(grandchild.Barrier(r.ctx))
	r.nothingWaits()
})

func TestACollectiveInsideACheckpointIsRefused(t *testing.T) {
	newSite(t, 2).run(collectiveInside).all("Save: .*Barrier: .*before or after").all("Restore: .*Alloc: .*before or after").
		all("Save: .*Broadcast: .*before or after").all("Restore: .*Split: .*before or after")
}
