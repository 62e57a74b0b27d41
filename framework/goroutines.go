package framework

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"time"
)

// A failure is why a running module cannot serve any more.
type failure struct {
	cause error
	time  time.Time
}

// fail keeps only the first cause, and nothing once the module is closing.
func (m *module) fail(cause error) {
	if m.closed.Load() {
		return
	}
	isFirst := m.failure.CompareAndSwap(nil, &failure{cause, time.Now()})
	if isFirst {
		signal(m.host.rt.supervisor.failed)
	}
}

// moduleGoroutines are those that a module has started with [Host.Go].
type moduleGoroutines struct {
	mu      sync.Mutex
	ctx     context.Context // nil until the first starts
	cancel  context.CancelFunc
	stopped bool
	errs    []error // of those that ended after they were told to

	waiting sync.Once
	ended   chan struct{}
	running sync.WaitGroup
}

func (m *module) startGoroutine(run func(context.Context) error) {
	g, rt := &m.goroutines, m.host.rt
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped || rt.dryRun {
		return
	}
	if g.ctx == nil {
		g.ctx, g.cancel = context.WithCancel(context.Background())
		m.host.OnClose(m.awaitGoroutines)
	}
	g.running.Go(func() {
		defer rt.awaited.join()()
		err := m.guard(func() error { return run(g.ctx) })
		switch {
		case err == nil:
		case g.ctx.Err() == nil:
			m.fail(err)
		case !errors.Is(err, context.Canceled) && !errors.Is(err, net.ErrClosed) && !errors.Is(err, fs.ErrClosed):
			g.mu.Lock()
			defer g.mu.Unlock()
			g.errs = append(g.errs, err)
		}
	})
}

// cancelGoroutines also keeps new ones from starting.
func (m *module) cancelGoroutines() {
	g := &m.goroutines
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopped = true
	if g.cancel != nil {
		g.cancel()
	}
}

// goroutinesEnded returns a channel that is closed when they have, after cancelGoroutines.
func (m *module) goroutinesEnded() <-chan struct{} {
	m.goroutines.waiting.Do(func() {
		m.goroutines.ended = make(chan struct{})
		m.host.rt.retirement.workers.Go(func() {
			m.goroutines.running.Wait()
			close(m.goroutines.ended)
		})
	})
	return m.goroutines.ended
}

// awaitGoroutines is a closing step. It does not wait long, since a later step may be what ends them.
func (m *module) awaitGoroutines(ctx context.Context) error {
	select {
	case <-m.goroutinesEnded():
	case <-ctx.Done():
	case <-time.After(m.host.rt.drainTimeout):
		m.limited(m.host.log.Warn(), "goroutine").Msgf(
			"a goroutine still runs %s after its context ended, and closing goes on; if a closing step ends it, call OnClose after Go", m.host.rt.drainTimeout)
	}
	return nil
}

// finishGoroutines is the end of closing.
func (m *module) finishGoroutines(ctx context.Context) error {
	g := &m.goroutines
	if g.ctx == nil {
		return nil
	}
	select {
	case <-m.goroutinesEnded():
		return errors.Join(g.errs...)
	case <-ctx.Done():
		return fmt.Errorf("a goroutine has not ended: %w", ctx.Err())
	}
}
