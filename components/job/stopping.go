package job

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mca/mca/components/rte"
)

// Stopping is a collective of the whole job that reports whether any rank has been told to stop: by SIGTERM,
// by SIGINT, or by the end of ctx. All ranks get the same answer, which once true stays true.
//
// From the first call until the rank leaves, those signals do not end the process, except for a second
// SIGINT to a job of one rank. If ctx has ended, the call waits for the others for up to rte_base_grace.
func (j *Job) Stopping(ctx context.Context) (bool, error) {
	j.stop.listen(j.Size() == 1)
	if ctx.Err() != nil {
		j.stop.told.Store(true)
	}
	told := []uint8{0}
	if j.stop.told.Load() {
		told[0] = 1
	}
	patient, cancel := outlast(ctx, max(rte.Grace.Get(j.runtime.Snapshot()), leaveTimeout))
	defer cancel()
	if err := AllReduce(patient, j.Group, told, told, Max[uint8]); err != nil {
		return false, fmt.Errorf("Stopping: %w", err)
	}
	return told[0] == 1, nil
}

// outlast returns a context that ends some time after ctx.
func outlast(ctx context.Context, by time.Duration) (context.Context, func()) {
	if ctx.Done() == nil {
		return ctx, func() {}
	}
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	waited := make(chan struct{})
	neverRuns := context.AfterFunc(ctx, func() {
		defer close(waited)
		select {
		case <-later.Done():
		case <-time.After(by):
			cancel()
		}
	})
	return later, func() {
		cancel()
		if !neverRuns() {
			<-waited
		}
	}
}

// A stopListener catches the signals that ask a rank to stop.
type stopListener struct {
	told      atomic.Bool
	starting  sync.Once
	cancel    context.CancelFunc
	listening sync.WaitGroup
}

// listen goes on after the first signal, because a scheduler may signal both the ranks and the launcher, which passes it on.
func (l *stopListener) listen(alone bool) {
	l.starting.Do(func() {
		terminate, interrupt := make(chan os.Signal, 1), make(chan os.Signal, 1)
		signal.Notify(terminate, syscall.SIGTERM)
		if !signal.Ignored(os.Interrupt) { // as in a script's background job
			signal.Notify(interrupt, os.Interrupt)
		}
		ctx, cancel := context.WithCancel(context.Background())
		l.cancel = cancel
		l.listening.Go(func() {
			defer signal.Stop(terminate)
			defer signal.Stop(interrupt)
			select {
			case <-terminate:
			case <-interrupt:
			case <-ctx.Done():
			}
			// There may be no launcher to act on a second Ctrl-C.
			if alone {
				signal.Stop(interrupt)
			}
			l.told.Store(true)
			<-ctx.Done()
		})
	})
}

func (l *stopListener) close() {
	l.starting.Do(func() {})
	if l.cancel != nil {
		l.cancel()
	}
	l.listening.Wait()
}
