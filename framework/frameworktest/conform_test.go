package frameworktest_test

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

func opening(open func(*framework.Host) error) *framework.Component {
	return greeters.Component("tested", 1, func(_ context.Context, h *framework.Host) (string, error) { return "tested", open(h) })
}

var stuck = opening(func(h *framework.Host) error {
	h.OnClose(func(context.Context) error { return errors.New("jammed") })
	return nil
})

func wantNonconforming(t *testing.T, component *framework.Component, says ...string) {
	t.Helper()
	wantFailure(t, func(t testing.TB) { frameworktest.Conform(t, nil, nil, component) }, append(says, component.String())...)
}

func TestATidyComponentConforms(t *testing.T) {
	server := opening(func(h *framework.Host) error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		var accepting sync.WaitGroup
		accepting.Go(func() { _, _ = listener.Accept() })
		h.OnClose(func(context.Context) error {
			defer accepting.Wait()
			return listener.Close()
		})
		return nil
	})
	uses := 0
	frameworktest.Conform(t, nil, func(rt *framework.Runtime) error {
		uses++
		wantGreeting(t, rt, "tested") // though plain has the higher priority
		return nil
	}, server, plain)
	if uses != 2 {
		t.Errorf("used %d times, want 2", uses)
	}
}

func TestConformCatchesAGoroutine(t *testing.T) {
	var leaked sync.WaitGroup
	t.Cleanup(leaked.Wait)
	leak := func() { leaked.Go(func() { <-t.Context().Done() }) }
	wantNonconforming(t, opening(func(*framework.Host) error { leak(); return nil }), "goroutine", t.Name())
	wantFailure(t, func(t testing.TB) {
		frameworktest.Conform(t, nil, func(*framework.Runtime) error { leak(); return nil }, plain)
	}, "goroutine")
}

func TestConformCatchesADescriptor(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("descriptors are not counted on Windows")
	}
	var garbage []byte
	wantNonconforming(t, opening(func(*framework.Host) error {
		_, err := os.Open(os.DevNull)
		for range 64 { // enough for a collection, which would close the file
			garbage = make([]byte, 1<<20+len(garbage)%2)
		}
		return err
	}), "descriptor")
	wantNonconforming(t, opening(func(*framework.Host) error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			t.Cleanup(func() { listener.Close() })
		}
		return err
	}), "descriptor")
}

func TestConformCatchesAFailureToReopen(t *testing.T) {
	for _, refusal := range []error{errors.New("still locked"), framework.ErrUnavailable} {
		var next error
		wantNonconforming(t, opening(func(*framework.Host) (err error) {
			err, next = next, refusal
			return err
		}), "when opened again", refusal.Error())
	}
}

func TestConformCatchesAFailureToOpenWorkOrClose(t *testing.T) {
	wantNonconforming(t, opening(func(*framework.Host) error { panic("broken") }), "when first opened", "broken")
	wantNonconforming(t, stuck, "jammed")
	absent := framework.NewOne[int]("extra", "may be missing").Optional().
		Component("absent", 1, func(context.Context, *framework.Host) (int, error) { return 0, framework.ErrUnavailable })
	wantNonconforming(t, absent, "declined")
	wantFailure(t, func(t testing.TB) {
		frameworktest.Conform(t, nil, func(*framework.Runtime) error { return errors.New("wrong answer") }, plain)
	}, "wrong answer")
}

func TestConformRefusesAParallelTest(t *testing.T) {
	t.Parallel()
	t.Run("child", func(t *testing.T) { wantNonconforming(t, plain, "t.Parallel") })
}
