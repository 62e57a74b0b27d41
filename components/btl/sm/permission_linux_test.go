package sm

import (
	"os"
	"testing"
)

// The kernel does not tell who may trace a process, so this watches the calls.
func TestAccessToMemoryEndsWithTheLastLinkThatNeedsIt(t *testing.T) {
	tracer, original := 0, siblingAccess
	siblingAccess = &permission{setTracer: func(pid int) { tracer = pid }}
	defer func() { siblingAccess = original }()
	wantTracer := func(want int, when string) {
		t.Helper()
		if tracer != want {
			t.Errorf("%s the tracer is %d, want %d", when, tracer, want)
		}
	}

	_, first, firstEnd := linked(t)
	_, second, secondEnd := linked(t)
	_, _, inProcess := linked(t)
	wantTracer(0, "with no rank in another process")
	first.withdrawAccess, second.withdrawAccess = siblingAccess.grant(), siblingAccess.grant()
	inProcess.Close()
	wantTracer(os.Getppid(), "after the close of a link that had no need of it")
	first.withdrawAccess()
	firstEnd.Close()
	wantTracer(os.Getppid(), "with one link left")
	secondEnd.Close()
	wantTracer(0, "after both links")
}
