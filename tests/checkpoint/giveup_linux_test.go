package checkpoint_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/mca/mca/components/job"
)

// givesUp has rank 1 drop out of a checkpoint and stay in the job, so that only its word can free the others.
var givesUp = newRole(func(r rank) {
	c := r.open()
	r.must(c.Save(r.ctx, noState))
	r.post((r.Rank()+1)%r.Size(), 0, "kept")
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	write := noState
	switch how := os.Getenv("HOW"); {
	case r.Rank() != 1 && how == "waiting":
		r.receives(1, 1, "too late")
	case r.Rank() != 1:
	case how == "waiting":
		// This send is done only once the checkpoint has begun to drain.
		own := must(r.StartSend(r.ctx, 1, 2, nil, job.Synchronous))
		go func() { must(own.Wait(r.ctx)); cancel() }()
	case how == "writing":
		write = func(io.Writer) error { cancel(); return nil }
	case how == "panic":
		write = func(io.Writer) error { panic("oops") }
	}
	func() {
		defer func() { _ = recover() }()
		fmt.Println("first:", c.Save(ctx, write))
	}()
	if r.Rank() == 1 && os.Getenv("HOW") == "waiting" {
		r.post(0, 1, "too late")
		r.post(2, 1, "too late")
		r.receives(1, 2, "")
	}
	r.must(c.Save(r.ctx, noState))
	r.receives((r.Rank()+r.Size()-1)%r.Size(), 0, "kept")
	r.must(r.Barrier(r.ctx))
})

func TestARankThatGivesUpFreesTheOthersAndSavesAgain(t *testing.T) {
	for _, how := range []string{"waiting", "writing", "panic"} {
		t.Run(how, func(t *testing.T) {
			onEveryPath(t, 3, func(s site, setting string) {
				s.run(givesUp, setting, "HOW="+how).has(2, "first: .*rank 1 gave up")
				if newest, _ := s.progress(); newest != 2 {
					s.Errorf("the newest checkpoint is %d", newest)
				}
			})
		})
	}
}

// leavesEarly has rank 1 leave when rank 2 is in a checkpoint, and before rank 0 begins it.
var leavesEarly = newRole(func(r rank) {
	c := r.open()
	switch r.Rank() {
	case 0:
		r.expect(errorOf(r.Recv(r.ctx, 1, 0, nil)) != nil, "rank 1 has not left")
	case 1:
		r.must(r.SendMode(r.ctx, 2, 0, nil, job.Synchronous))
		return
	}
	fmt.Println(c.Save(r.ctx, noState))
	if r.Rank() == 2 {
		r.receives(1, 0, "")
	}
	must(r.SendRecv(r.ctx, 2-r.Rank(), 1, nil, 2-r.Rank(), 1, nil))
})

func TestARankThatLeavesFreesTheOthers(t *testing.T) {
	newSite(t, 3).run(leavesEarly).has(2, "Save: rank 1 has left|Save: rank 0 gave up")
}
