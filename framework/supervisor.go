package framework

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/mca/mca/internal/settings/resolve"
)

// A supervisor reconciles when a module has failed, and when a retry is due. Each has a goroutine of its
// own, so that a slow retry does not keep a failed module in service.
type supervisor struct {
	rt              *Runtime
	failed, planned chan struct{}
	stop            context.CancelFunc
	running         sync.WaitGroup

	mu       sync.Mutex
	backoffs map[*componentEntry]backoff
}

// A backoff is the wait before a component's next retry.
type backoff struct {
	delay time.Duration
	// due is zero while the component has a module, which opened at openedAt.
	due, openedAt time.Time
}

func newSupervisor(rt *Runtime) *supervisor {
	return &supervisor{rt: rt, failed: make(chan struct{}, 1), planned: make(chan struct{}, 1)}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (s *supervisor) start(ctx context.Context) {
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() { s.removeFailed(ctx) })
	s.running.Go(func() { s.retry(ctx) })
}

func (s *supervisor) close() {
	s.stop()
	s.running.Wait()
}

func (s *supervisor) reconcile(req request) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := s.rt.reconcile(ctx, req)
		return err
	}
}

func (s *supervisor) removeFailed(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.failed:
			_ = s.rt.settings.Locked(ctx, s.reconcile(request{afterFailure: true})) // it fails only if the runtime closes
		}
	}
}

func (s *supervisor) retry(ctx context.Context) {
	for {
		var due <-chan time.Time
		if next := s.next(); !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-s.planned:
		case <-due:
			err := s.rt.settings.LockedUntilNeeded(ctx, s.reconcile(request{retryDue: true}))
			if errors.Is(err, ErrClosed) {
				return
			}
			// One that only gave way to another change is not worth a line.
			if err != nil && !errors.Is(err, context.Canceled) {
				s.rt.logLimit.admit(s.rt.log.Warn(), "retry").Err(err).Msg("a retry was undone, and comes again")
			}
		}
	}
}

// schedule plans a retry of each component of st that waits for one. Those that were tried, or were
// due, wait longer than last time.
func (s *supervisor) schedule(st *state, tried, wereDue map[*componentEntry]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer signal(s.planned)
	old, now := s.backoffs, time.Now()
	s.backoffs = map[*componentEntry]backoff{}
	pinned := s.rt.registry.pinned(st)
	for index, selected := range st.selections {
		for _, c := range selected.entries {
			if !c.retries() || pinned[index] || s.rt.dryRun {
				continue
			}
			b := old[c]
			refused, didRefuse := selected.refusals[c]
			waits := didRefuse && !refused.needIsDown
			first := resolve.Value[time.Duration](resolved(st.snapshot), c.retryFirst)
			most := max(first, resolve.Value[time.Duration](resolved(st.snapshot), c.retryMost))
			switch {
			// A wait that is longer than the settings allow was planned under earlier ones.
			case waits && (tried[c] || wereDue[c] || b.due.IsZero() || b.due.Sub(now) > most):
				b = b.next(now, first, most)
			case !waits && !b.due.IsZero():
				b.due, b.openedAt = time.Time{}, now
			}
			s.backoffs[c] = b
		}
	}
}

// next doubles the wait. It starts anew only after a module has lasted, so one that keeps failing soon
// after it opens is tried ever more rarely.
func (b backoff) next(now time.Time, first, most time.Duration) backoff {
	if b.due.IsZero() && now.Sub(b.openedAt) > most {
		b.delay = 0
	}
	b.delay = max(first, b.delay+min(b.delay, most-b.delay))
	// Jitter keeps the copies of a program from all coming back at one moment.
	shortest, longest := max(first, b.delay-b.delay/4), b.delay+min(b.delay/4, most-b.delay)
	b.due = now.Add(shortest + rand.N(longest-shortest+1))
	return b
}

func (s *supervisor) next() (earliest time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.backoffs {
		if !b.due.IsZero() && (earliest.IsZero() || b.due.Before(earliest)) {
			earliest = b.due
		}
	}
	return earliest
}

func (s *supervisor) due() map[*componentEntry]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := map[*componentEntry]bool{}
	for c, b := range s.backoffs {
		if !b.due.IsZero() && !b.due.After(time.Now()) {
			due[c] = true
		}
	}
	return due
}

func (s *supervisor) dueOf(c *componentEntry) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backoffs[c].due
}
