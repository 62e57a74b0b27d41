package sm

import (
	"context"
	"os"
	"testing"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

// firstOfTwo is rank 0 of a job whose other rank says whatever this one does.
type firstOfTwo struct{}

func (firstOfTwo) Rank() int             { return 0 }
func (firstOfTwo) Size() int             { return 2 }
func (firstOfTwo) Lost() <-chan struct{} { return nil }

func (firstOfTwo) Exchange(_ context.Context, mine []byte) ([][]byte, error) {
	return [][]byte{mine, mine}, nil
}

func listening(t *testing.T) (rt *framework.Runtime, opened btl.Transport, address []byte) {
	rt = frameworktest.Open(t, framework.Options{}, nil, Component)
	must(t, btl.Framework.Use(rt, func(all []btl.Transport) error { opened = all[0]; return nil }))
	roster, err := rte.NewRoster(t.Context(), firstOfTwo{})
	must(t, err)
	address, err = opened.Listen(t.Context(), roster)
	must(t, err)
	return rt, opened, address
}

// The kernel does not tell who may trace a process, so this watches the calls.
func TestAccessToMemoryEndsWithTheLastJobThatNeedsIt(t *testing.T) {
	tracer, original := 0, siblingAccess
	siblingAccess = &permission{setTracer: func(pid int) { tracer = pid }}
	defer func() { siblingAccess = original }()
	wantTracer := func(want int, when string) {
		t.Helper()
		if tracer != want {
			t.Errorf("%s the tracer is %d, want %d", when, tracer, want)
		}
	}

	first, _, _ := listening(t)
	second, _, _ := listening(t)
	must(t, first.Close(t.Context()))
	wantTracer(os.Getppid(), "with one job left")
	must(t, second.Close(t.Context()))
	wantTracer(0, "after both jobs")

	rt, inProcess, address := listening(t)
	inProcess.Dial(t.Context(), [][]byte{address, address})
	wantTracer(0, "with no rank in another process")
	listening(t)
	must(t, rt.Close(t.Context()))
	wantTracer(os.Getppid(), "after the close of a job that had no need of it")
}
