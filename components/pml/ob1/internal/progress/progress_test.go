package progress

import (
	"context"
	"errors"
	"math/big"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A mailbox is work that takes in one number at each poll.
type mailbox struct {
	numbers chan int
	wake    atomic.Pointer[func()]
	slept   chan struct{}

	taken   [100]bool
	signals [100]Signal
}

func start(t *testing.T, spinTime time.Duration) (*Loop, *mailbox) {
	l, m := New(), &mailbox{numbers: make(chan int, 100), slept: make(chan struct{}, 1)}
	l.Lock()
	defer l.Unlock()
	l.SpinTime = spinTime
	l.Start(m, WaitPolicy{})
	t.Cleanup(l.Stop)
	return l, m
}

func (m *mailbox) post(n int) {
	m.numbers <- n
	if wake := m.wake.Swap(nil); wake != nil {
		(*wake)()
	}
}

func (m *mailbox) Poll() bool {
	if len(m.numbers) == 0 {
		return false
	}
	n := <-m.numbers
	m.taken[n] = true
	m.signals[n].Notify()
	return true
}

func (m *mailbox) PollAll(time.Duration) bool { return m.Poll() }
func (m *mailbox) HasOutput() bool            { return false }

func (m *mailbox) Sleep(wake func()) {
	m.wake.Store(&wake)
	if len(m.numbers) > 0 {
		wake()
	}
	trySend(m.slept)
}

func (m *mailbox) await(ctx context.Context, l *Loop, n int) error {
	l.Lock()
	defer l.Unlock()
	return l.Await(ctx, &m.signals[n], func() bool { return m.taken[n] })
}

func TestEveryWaitingCallIsServed(t *testing.T) {
	for _, spinTime := range []time.Duration{0, 50 * time.Microsecond, time.Minute} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		l, m := start(t, spinTime)
		var calls sync.WaitGroup
		// Each call's number is posted only when another has returned, so the polling keeps changing hands.
		for n := range len(m.taken) {
			calls.Go(func() {
				if err := m.await(ctx, l, n); err != nil {
					t.Errorf("spinning for %v, call %d: %v", spinTime, n, err)
				} else if n > 0 {
					m.post(n - 1)
				}
			})
		}
		m.post(len(m.taken) - 1)
		calls.Wait()
	}
}

func TestTheBackgroundPollsWhenNoCallDoes(t *testing.T) {
	_, m := start(t, 0)
	for n := range 3 {
		m.post(n)
		for len(m.numbers) > 0 {
			<-m.slept
		}
	}
}

func TestAContextEndsASpinningCallAndASleepingOne(t *testing.T) {
	for _, spinTime := range []time.Duration{0, time.Minute} {
		l, m := start(t, spinTime)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := m.await(ctx, l, 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("spinning for %v gave %v", spinTime, err)
		}
	}
}

func TestAStoppedLoopLeavesItsWorkAlone(t *testing.T) {
	l, m := start(t, 0)
	l.Stop()
	m.post(0)
	l.Lock()
	defer l.Unlock()
	l.TryAwait(func() bool { return false })
	if m.taken[0] {
		t.Error("it polled")
	}
}

func TestWaitPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		mine                  int64
		others                []int64
		alone, oversubscribed bool
	}{
		"a CPU each":       {0b01, []int64{0b10}, true, false},
		"two share two":    {0b11, []int64{0b11}, false, false},
		"three share two":  {0b11, []int64{0b11, 0b11}, false, true},
		"the CPUs unknown": {0, nil, false, true},
		"others share one": {0b01, []int64{0b10, 0b10}, true, true},
	} {
		var others []Placement
		for _, cpus := range c.others {
			others = append(others, Placement{CPUs: big.NewInt(cpus)})
		}
		if p := NewWaitPolicy(Placement{CPUs: big.NewInt(c.mine)}, others); p.alone != c.alone || p.oversubscribed != c.oversubscribed {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestAQuotaCountsAsCPUs(t *testing.T) {
	for name, c := range map[string]struct {
		mine, theirs Quota
		overQuota    bool
	}{
		"no quota":         {Quota{}, Quota{}, false},
		"enough for both":  {Quota{1, 2}, Quota{1, 2}, false},
		"too little":       {Quota{1, 1.5}, Quota{1, 1.5}, true},
		"a container each": {Quota{1, 1}, Quota{2, 1}, false},
	} {
		l := New()
		l.SpinTime = time.Millisecond
		l.policy = NewWaitPolicy(Placement{CPUs: big.NewInt(0b0011), Quota: c.mine}, []Placement{{CPUs: big.NewInt(0b1100), Quota: c.theirs}})
		if l.Oversubscribed() != c.overQuota || (l.spinTime() < l.SpinTime) != c.overQuota {
			t.Errorf("%s: got %+v, which spins for %v", name, l.policy, l.spinTime())
		}
	}
}
