package checkpoint_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/components/rte/launch"
)

// stopper waits to be stopped, and then saves as HOW says.
var stopper = newRole(func(r rank) {
	c, how := r.open(), os.Getenv("HOW")
	r.expect(!must(r.Stopping(r.ctx)), "stopping before any signal")
	r.must(r.Barrier(r.ctx))
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	switch last := r.Rank() == r.Size()-1; {
	case last && how == "signal":
		r.must(syscall.Kill(os.Getpid(), syscall.SIGTERM))
	case last && how == "context":
		cancel()
	case last:
		fmt.Println("ready")
	}
	for !must(r.Stopping(ctx)) {
		time.Sleep(time.Millisecond)
	}
	for again := true; again; again = how == "endless" {
		r.must(c.Save(r.ctx, func(w io.Writer) error {
			for i := 0; r.Rank() == 1 && i < map[string]int{"slow": 40, "endless": 4}[how]; i++ {
				time.Sleep(50 * time.Millisecond)
				must(io.WriteString(w, "a little"))
			}
			if how == "stuck" {
				time.Sleep(time.Hour)
			}
			return nil
		}))
	}
	fmt.Println("saved")
})

func TestOneRankStopsAll(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"signal", "context"} {
		s := newSite(t, 3)
		s.run(stopper, "HOW="+how).all("saved")
		s.holds(1)
	}
}

// A stopAtReady is a job's output, and ends its context.
type stopAtReady struct {
	bytes.Buffer
	stop func()
}

func (w *stopAtReady) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte("ready")) {
		w.stop()
	}
	return w.Buffer.Write(text)
}

func TestOnlyProgressOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	for how, finishes := range map[string]int{"slow": 2, "stuck": 0, "endless": 0} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 2)
			ctx, cancel := context.WithCancel(s.bounded())
			defer cancel()
			out := &stopAtReady{stop: cancel}
			stopped := s.job(stopper, out, "HOW="+how)
			stopped.Grace = 800 * time.Millisecond
			if err := launch.Run(ctx, stopped); !errors.Is(err, context.Canceled) || strings.Count(out.String(), "saved\n") != finishes {
				t.Errorf("the job ended with %v:\n%s", err, out)
			}
			if how == "slow" {
				s.holds(1)
			}
		})
	}
}
